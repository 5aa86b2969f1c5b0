import { expect, test } from 'vitest';
import { fixedWindow, tokenBucket } from '../../bench/provider.ts';
import { Pace } from '../../models/pace.ts';

/** Ten minutes of 64 lanes against a limit, on a simulated clock, with replies that take 2 s. */
function simulate(limit: (now: number) => number) {
  const pace = new Pace();
  const freeAt = Array<number>(64).fill(1);
  let [now, admitted, throttled] = [1, 0, 0];
  while (now < 600_000) {
    const lane = freeAt.indexOf(Math.min(...freeAt));
    now = Math.max(now, freeAt[lane]);
    for (let wait = pace.claim(now); wait > 0; wait = pace.claim(now)) now += Math.max(1, wait);
    const retryAfter = limit(now);
    if (retryAfter > 0) pace.throttled(now + 1);
    [admitted, throttled] = retryAfter > 0 ? [admitted, throttled + 1] : [admitted + 1, throttled];
    freeAt[lane] = now + (retryAfter > 0 ? 1000 * retryAfter : 2000);
  }
  return { perSecond: admitted / 600, admitted, throttled };
}

test.for([
  ['a bucket of 10 a second', () => tokenBucket(10, 10), 10],
  ['a bucket with almost no burst', () => tokenBucket(10, 2), 10],
  ['a slow bucket', () => tokenBucket(0.5, 3), 0.5],
  ['a window of a second', () => fixedWindow(20, 1), 20],
  ['a window of a minute', () => fixedWindow(600, 60), 10],
] as const)('settles at the limit of %s, with few refusals', ([, limit, perSecond]) => {
  const result = simulate(limit());
  expect(result.perSecond / perSecond).toBeGreaterThan(0.95);
  // Every lane may be refused once before there is a pace to keep.
  expect(result.throttled).toBeLessThan(64 + 0.25 * result.admitted);
});

test('gets back to full speed after a single 429', () => {
  let calls = 0;
  expect(simulate(() => Number(++calls === 3)).perSecond).toBeGreaterThan(31.5);
});
