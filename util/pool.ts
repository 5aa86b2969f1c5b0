import { setImmediate as nextTurn } from 'node:timers/promises';

export const DEFAULT_CONCURRENCY = 64;

const STARTS_PER_TURN = 16;

let starts = 0;
let latest: Promise<void> = Promise.resolve();

/**
 * All the pools of a process together start only a few items in each turn of the event loop. That costs nothing when
 * the loop is idle. When it is busy, turns stay short, so fifty suites cannot hold up a heartbeat, a query or a
 * rollback.
 */
function turnToStart(): Promise<void> {
  if (++starts % STARTS_PER_TURN === 0) latest = latest.then(() => nextTurn());
  return latest;
}

/**
 * Works on up to `size` items at a time. After an error it starts nothing new, and throws once the running ones have
 * ended.
 */
export async function eachInPool<T>(items: Iterable<T>, size: number, work: (item: T) => Promise<void>): Promise<void> {
  const queue = (function* () {
    yield* items;
  })();
  let broken = false;
  const lanes = Array.from({ length: size }, async () => {
    try {
      for (const item of queue) {
        await turnToStart();
        if (!broken) await work(item);
      }
    } catch (error) {
      broken = true;
      throw error;
    }
  });
  const failed = (await Promise.allSettled(lanes)).find((lane) => lane.status === 'rejected');
  if (failed) throw failed.reason;
}
