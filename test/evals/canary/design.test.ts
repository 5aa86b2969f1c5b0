import { describe, expect, test } from 'vitest';
import { advised, simulate } from '../../../bench/canary.ts';
import { costIncrease, gapObjection, splitObjection } from '../../../evals/canary/conditions.ts';

const HOUR = 3_600_000;

// `npm run bench canary` runs the same simulation with 2,000 trials.
describe('simulated canaries at 15,000 conversations a day', () => {
  test('leave a healthy candidate alone, also when quality swings', () => {
    const { shares } = simulate({ swings: true }, 150);
    expect([shares.fail <= 0.05, shares.pass >= 0.9]).toEqual([true, true]);
  });

  test('stop allergens that are 9 points worse within two days', () => {
    const { shares, stoppedAt } = simulate({ drops: { allergens: 9 } }, 200);
    expect([shares.fail >= 0.99, stoppedAt <= 48]).toEqual([true, true]);
  });

  test('stop most of those that are 5 points worse', () => {
    expect(simulate({ drops: { allergens: 5 } }, 200).shares.fail).toBeGreaterThanOrEqual(0.85);
  });

  test('are inconclusive at 200 a day, where the forecast asks for more', () => {
    expect(simulate({ perDay: 200 }, 100).shares.pass).toBe(0);
    expect([advised(15_000), advised(2000)?.days, advised(200)?.percent, advised(5)]).toEqual([
      { percent: 5, days: 7 },
      7,
      50,
      null,
    ]);
    expect(simulate({ perDay: 2000, ...advised(2000) }, 100).shares.pass).toBeGreaterThanOrEqual(0.9);
  });
});

test.for([
  [{ baseline: 9500, candidate: 500 }, 5, false],
  [{ baseline: 9300, candidate: 700 }, 5, false],
  [{ baseline: 17, candidate: 3 }, 5, false],
  [{ baseline: 0, candidate: 0 }, 5, false],
  [{ baseline: 7000, candidate: 3000 }, 5, true],
  [{ baseline: 1000, candidate: 0 }, 5, true],
  [{ baseline: 0, candidate: 100 }, 50, true],
] as const)('a split of %j at %d%% is far off: %s', ([served, percent, far]) => {
  expect(splitObjection(served, percent) !== undefined).toBe(far);
});

test.for([
  ['traffic that stops after an hour', 168, { first: 0, last: 1, longestGap: 0.1 }, true],
  ['a weekend in a week', 168, { first: 0, last: 168, longestGap: 62 }, false],
  ['a weekend in three days', 72, { first: 0, last: 72, longestGap: 62 }, true],
  ['traffic that starts on the last day', 168, { first: 144, last: 168, longestGap: 1 }, true],
] as const)('%s leaves a gap', ([, hours, { first, last, longestGap }, gap]) => {
  const judged = { first: first * HOUR, last: last * HOUR, longestGap: longestGap * HOUR };
  expect(gapObjection({ from: 0, to: hours * HOUR, judged }, HOUR) !== undefined).toBe(gap);
});

test("cost is compared at the candidate's mix of categories", () => {
  const arm = (mean: number, count: number) => ({ costUsd: { mean, count }, signals: {} });
  expect(
    costIncrease({
      dear: { baseline: arm(10, 800), candidate: arm(11, 10) },
      cheap: { baseline: arm(1, 180), candidate: arm(1.1, 90) },
    }),
  ).toBeCloseTo(10);
  expect(costIncrease({ few: { baseline: arm(1, 50), candidate: arm(9, 5) } })).toBeNull();
});
