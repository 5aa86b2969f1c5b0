import type { Verdict } from '../evals/gates/result.ts';

export const EXIT = { done: 0, refused: 1, badInput: 2, inconclusive: 3 } as const;

export const EXIT_BY_VERDICT: Record<Verdict, number> = {
  pass: EXIT.done,
  fail: EXIT.refused,
  inconclusive: EXIT.inconclusive,
};

/** A command's result: `json` is printed with --json, and `text` otherwise. */
export interface CommandOutput {
  json: unknown;
  text: string;
  exit?: number;
}

/** The server understood the request and refused it, which exits with 1 and not 2. */
export class RefusedError extends Error {}

/** Prints progress or a remark to stderr, so that stdout holds only the result. */
export function printStderr(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** Aborts on Ctrl-C or a request to terminate, so that the command can clean up. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => controller.abort());
  return controller.signal;
}

export function whenAborted(signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(undefined);
    signal.addEventListener('abort', () => resolve(undefined));
  });
}

export function toJsonLines(rows: object[]): string {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join('');
}
