import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 20;

/** Shared by all calls on the thread, so that many short lists yield as often as one long list. */
let resumedAt = 0;

/** Maps in order, and yields to the event loop between items, so that an abort never has to wait for a large import. */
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
