import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 270_000;

/** Asks again until the answer is truthy, and ever more seldom: asking costs the cores that the work needs. */
export async function until<T>(ask: () => Promise<T>, describe = async () => 'It never happened.') {
  for (const began = Date.now(); ; ) {
    const answer = await ask();
    if (answer) return answer as Exclude<NonNullable<T>, false>;
    const waited = Date.now() - began;
    if (waited > PATIENCE_MS) throw new Error(await describe());
    await sleep(Math.min(1000, 40 + waited / 8));
  }
}
