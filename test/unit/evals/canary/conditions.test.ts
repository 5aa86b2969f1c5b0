import { expect, test } from 'vitest';
import { gapObjection, splitObjection } from '../../../../evals/canary/conditions.ts';

const HOUR = 3_600_000;

test.for([
  [{ baseline: 9500, candidate: 500 }, 5, false],
  [{ baseline: 9300, candidate: 700 }, 5, false],
  [{ baseline: 17, candidate: 3 }, 5, false],
  [{ baseline: 0, candidate: 0 }, 5, false],
  [{ baseline: 500, candidate: 270 }, 50, true],
  [{ baseline: 500, candidate: 450 }, 50, false],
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
