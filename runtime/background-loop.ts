import { log } from '../telemetry/log.ts';
import { errorMessage } from '../util/errors.ts';

export interface BackgroundLoop {
  /** Resolves once a round that began after this call has ended. Never rejects. */
  runNow(): Promise<void>;
  stop(): Promise<void>;
}

/** Whether the last round of each kind of work failed, for the metrics. */
export const failingLoops = new Map<string, boolean>();

/**
 * Runs background work one round at a time. An outage is logged when it begins and when it ends, not at every round.
 */
export function startLoop(what: string, everyMs: number, work: () => Promise<void>): BackgroundLoop {
  let current: Promise<void> = Promise.resolve();
  let next: Promise<void> | undefined;
  let failed = false;

  const round = async (): Promise<void> => {
    next = undefined;
    try {
      await work();
      if (failed) log.info(`can ${what} again`);
      failed = false;
    } catch (error) {
      if (!failed) log.warn({ error: errorMessage(error) }, `cannot ${what}, and will keep trying`);
      failed = true;
    }
    failingLoops.set(what, failed);
  };
  const now = (): Promise<void> => {
    next ??= current.then(round);
    current = next;
    return next;
  };
  const timer = setInterval(() => void now(), everyMs);
  return {
    runNow: now,
    stop() {
      clearInterval(timer);
      return current;
    },
  };
}
