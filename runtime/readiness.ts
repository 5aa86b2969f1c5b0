import { setTimeout as sleep } from 'node:timers/promises';

/** Under the few seconds that a probe usually waits. */
const CHECK_MS = 2000;

export interface ReadinessReport {
  ready: boolean;
  stopping: boolean;
  /** The names of what it lacks. No error's text, since anyone may ask. */
  waitingFor: string[];
}

/** What a process needs in order to do its work, by name. One that is lacking gives false or throws. */
export type ReadinessChecks = Record<string, () => unknown>;

// A signal to stop is for the whole process, and so is this.
let stopping = false;

export function beginStopping(): void {
  stopping = true;
}

export async function checkReadiness(needs: ReadinessChecks): Promise<ReadinessReport> {
  const lacking = await Promise.all(
    Object.entries(needs).map(async ([name, check]) => ((await met(check)) ? [] : [name])),
  );
  const waitingFor = lacking.flat();
  return { ready: !stopping && waitingFor.length === 0, stopping, waitingFor };
}

async function met(check: () => unknown): Promise<boolean> {
  try {
    return (await Promise.race([check(), sleep(CHECK_MS, false, { ref: false })])) !== false;
  } catch {
    return false;
  }
}
