import { setMaxListeners } from 'node:events';
import { Context } from '@temporalio/activity';

const BEAT_MS = 1000;

/** The heartbeat is also how an aborted or timed-out attempt hears, through the signal, that it must stop. */
export async function withHeartbeat<T>(work: (signal: AbortSignal) => Promise<T>, onBeat?: () => void): Promise<T> {
  const context = Context.current();
  // Every call in flight listens to it.
  setMaxListeners(0, context.cancellationSignal);
  const beat = setInterval(() => {
    context.heartbeat();
    onBeat?.();
  }, BEAT_MS);
  try {
    return await work(context.cancellationSignal);
  } finally {
    clearInterval(beat);
  }
}
