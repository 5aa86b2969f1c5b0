import { type CaseRuns, sumByCase } from '../statistics/paired-runs.ts';

// The plan depends only on the earlier runs, which are stored. So running a gate again asks for the same fresh runs.

/** Roughly how many runs each round gives a category, on each release. Every round runs every case at least once. */
const ROUND_SIZES = [0, 150, 80, 80, 120, 200, 400, 1200, 3600];
export const MAX_ROUNDS = ROUND_SIZES.length;
/**
 * After a must-pass break no other category can change the verdict. They still get this many rounds, so that the report
 * shows their clear breaks.
 */
export const ROUNDS_ONCE_REJECTED = 3;

/**
 * A case whose runs disagree is run up to this many times as often as the rest. A power of two keeps the weights whole.
 */
const MAX_MULTIPLIER = 8;
/** The limit for one case in one round. A tiny category that would need more should have its flaky case fixed. */
const MAX_RUNS_PER_ROUND = 256;

export type PlannedRuns = Pick<CaseRuns, 'id' | 'runs' | 'weight'>;

/** Plans a category's next round. It treats both releases' results alike, so it favours neither. */
export function nextRound(first: CaseRuns[], fresh: CaseRuns[][]): PlannedRuns[] {
  const cases = Array.from(sumByCase([first, ...fresh]).values(), (soFar) => ({
    id: soFar.id,
    multiplier: multiplierFor(soFar),
  }));
  const total = cases.reduce((sum, { multiplier }) => sum + multiplier, 0);
  const largest = cases.reduce((max, { multiplier }) => Math.max(max, multiplier), 1);
  const baseRuns = Math.max(
    1,
    Math.min(Math.round((ROUND_SIZES[fresh.length] ?? 0) / total), MAX_RUNS_PER_ROUND / largest),
  );
  return cases.map(({ id, multiplier }) => ({ id, runs: baseRuns * multiplier, weight: MAX_MULTIPLIER / multiplier }));
}

/** Allocates runs in proportion to a case's standard deviation (Neyman, 1934), and the most to a case that flipped. */
function multiplierFor({ runs, baseline, candidate }: CaseRuns): number {
  if (Math.abs(baseline - candidate) > runs / 2) return MAX_MULTIPLIER;
  const rate = (baseline + candidate) / (2 * runs);
  const deviation = Math.sqrt(rate * (1 - rate));
  return deviation >= 1 / 3 ? 4 : deviation >= 1 / 6 ? 2 : 1;
}
