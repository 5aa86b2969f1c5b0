import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 20;

/** One for the thread, so that many short lists yield as one long one does. */
let resumedAt = 0;

/** Maps in order, and lets other requests in between items: an abort must not wait for an import. */
export async function cooperativeMap<T, R>(items: Iterable<T>, work: (item: T) => R | Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (const item of items) {
    if (performance.now() - resumedAt > SLICE_MS) {
      await setImmediate();
      resumedAt = performance.now();
    }
    results.push(await work(item));
  }
  return results;
}
