import { setMaxListeners } from 'node:events';
import { Context } from '@temporalio/activity';

const BEAT_MS = 1000;

/** How far an activity's current piece of work has come. Temporal's UI shows it on the pending activity. */
export interface WorkProgress {
  done: number;
  total: number;
}

export type ReportProgress = (done: number, total: number) => void;

/**
 * Heartbeats while `work` runs, with the latest progress that it reported. Heartbeats are also how an attempt that was
 * cancelled or has timed out learns, through the signal, that it must stop.
 */
export async function withHeartbeat<T>(
  work: (signal: AbortSignal, report: ReportProgress) => Promise<T>,
  onBeat?: () => void,
): Promise<T> {
  const context = Context.current();
  // Every call in flight listens to it.
  setMaxListeners(0, context.cancellationSignal);
  let progress: WorkProgress | undefined;
  const beat = setInterval(() => {
    context.heartbeat(progress);
    onBeat?.();
  }, BEAT_MS);
  try {
    return await work(context.cancellationSignal, (done, total) => {
      progress = { done, total };
    });
  } finally {
    clearInterval(beat);
  }
}
