import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { InputError } from '../../../util/errors.ts';
import type { Lock } from './lock.ts';

export interface ProgramSpec {
  argv: string[];
  env: NodeJS.ProcessEnv;
  /** Takes all output, replacing that of the last run. */
  log: string;
  /** Stays held for as long as the program or any of its children lives. */
  lock: Lock;
  account?: { uid: number; gid: number };
  /** An open folder, which the program finds at `INHERITED_FOLDER`. */
  folderFd?: number;
}

export interface SupervisedProgram {
  /** Resolves with the exit status, in words. */
  ended: Promise<string>;
  stop(): Promise<void>;
}

export const INHERITED_FOLDER = '/proc/self/fd/4';

const SUCCESS = 'status 0';

// Standard input is a pipe from us, so it closes on stop() and also when we are killed. The watcher then interrupts
// the program for ten seconds and kills it after that. Signals go only to the wrapper's own process group, never to a
// stored pid. Once the program has ended, TERM dismisses the watcher.
const WRAPPER = `
exec 9<&0 </dev/null
trap : INT
(
  trap '' INT
  exec 3<&- 4<&- 2>/dev/null
  read -r _ <&9
  trap exit TERM
  tries=0
  while [ $((tries += 1)) -le 100 ]; do kill -s INT 0; command -p sleep 0.1; done
  kill -s KILL 0
) &
"$@" 9<&-
status=$?
trap '' INT TERM
kill -s TERM 0
wait
exit $status
`;

/** Starts a program that cannot outlive this process for long, and that Ctrl-C in the terminal does not reach. */
export function supervise({ argv, env, log, lock, account, folderFd }: ProgramSpec): SupervisedProgram {
  const output = openSync(log, 'w', 0o600);
  try {
    const wrapper = spawn('/bin/sh', ['-c', WRAPPER, 'changeover', ...argv], {
      ...account,
      env,
      cwd: '/',
      detached: true,
      stdio: ['pipe', output, output, lock.fd, folderFd ?? 'ignore'],
    });
    const ended = once(wrapper, 'exit').then(
      () => wrapper.signalCode ?? `status ${wrapper.exitCode}`,
      (error: Error) => error.message,
    );
    return {
      ended,
      async stop() {
        wrapper.stdin?.destroy();
        await ended;
      },
    };
  } finally {
    closeSync(output);
  }
}

/** Runs a program to its end. `failure` opens the error message. */
export async function runToEnd(command: ProgramSpec, failure: string, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const program = supervise(command);
  const stop = (): void => void program.stop();
  signal?.addEventListener('abort', stop);
  const status = await program.ended;
  signal?.removeEventListener('abort', stop);
  signal?.throwIfAborted();
  if (status !== SUCCESS) throw new InputError(`${failure} ${await quoteLog(command.log)}`);
}

export async function quoteLog(log: string): Promise<string> {
  const text = await readFile(log, 'utf8').catch(() => '');
  const lines = text.trimEnd().split('\n').slice(-12);
  return [`The end of ${log}:`, ...lines.map((line) => `  ${line.slice(0, 400)}`)].join('\n');
}
