export const DEFAULT_CONCURRENCY = 64;

/** Works through items a few at a time. After an error it starts nothing new, and throws once the rest have ended. */
export async function eachInPool<T>(items: Iterable<T>, size: number, work: (item: T) => Promise<void>): Promise<void> {
  const queue = (function* () {
    yield* items;
  })();
  const lanes = Array.from({ length: size }, async () => {
    for (const item of queue) await work(item);
  });
  const failed = (await Promise.allSettled(lanes)).find((lane) => lane.status === 'rejected');
  if (failed) throw failed.reason;
}
