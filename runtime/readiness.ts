import { setTimeout as sleep } from 'node:timers/promises';

/** This is shorter than the few seconds that a readiness probe usually waits. */
const CHECK_TIMEOUT_MS = 2000;

export interface ReadinessReport {
  ready: boolean;
  stopping: boolean;
  /** The names of the checks that failed. Error messages are left out, since anyone may call this endpoint. */
  waitingFor: string[];
}

/** Named checks of what a process needs to do its work. A check fails by returning false or throwing. */
export type ReadinessChecks = Record<string, () => unknown>;

// This is module state because a stop signal applies to the whole process.
let stopping = false;

export function beginStopping(): void {
  stopping = true;
}

export async function checkReadiness(checks: ReadinessChecks): Promise<ReadinessReport> {
  const failed = await Promise.all(
    Object.entries(checks).map(async ([name, check]) => ((await passes(check)) ? [] : [name])),
  );
  const waitingFor = failed.flat();
  return { ready: !stopping && waitingFor.length === 0, stopping, waitingFor };
}

async function passes(check: () => unknown): Promise<boolean> {
  try {
    return (await Promise.race([check(), sleep(CHECK_TIMEOUT_MS, false, { ref: false })])) !== false;
  } catch {
    return false;
  }
}
