import { type CaseRuns, sumByCase } from '../statistics/paired-runs.ts';

// The plan depends only on the earlier runs, which are stored. So running a gate again asks for the same fresh runs.

/** Roughly how many runs each round gives a category, on each release. Every round runs every case at least once. */
const ROUNDS = [0, 150, 80, 80, 120, 200, 400, 1200, 3600];
export const MAX_ROUNDS = ROUNDS.length;
/**
 * After a must-pass break no other category can change the verdict. They still get this many rounds, so that the report
 * shows their clear breaks.
 */
export const ROUNDS_ONCE_REJECTED = 3;

/**
 * A case whose runs disagree is run up to this many times as often as the rest. A power of two keeps the weights whole.
 */
const MOST_TIMES = 8;
/** The limit for one case in one round. A tiny category that would need more should have its flaky case fixed. */
const MOST_RUNS = 256;

export type PlannedRuns = Pick<CaseRuns, 'id' | 'runs' | 'weight'>;

/** Plans a category's next round. It treats both releases' results alike, so it favours neither. */
export function nextRound(first: CaseRuns[], fresh: CaseRuns[][]): PlannedRuns[] {
  const cases = Array.from(sumByCase([first, ...fresh]).values(), (sofar) => ({
    id: sofar.id,
    times: timesFor(sofar),
  }));
  const total = cases.reduce((sum, { times }) => sum + times, 0);
  const most = cases.reduce((max, { times }) => Math.max(max, times), 1);
  const each = Math.max(1, Math.min(Math.round((ROUNDS[fresh.length] ?? 0) / total), MOST_RUNS / most));
  return cases.map(({ id, times }) => ({ id, runs: each * times, weight: MOST_TIMES / times }));
}

/** Allocates runs in proportion to a case's standard deviation (Neyman, 1934), and the most to a case that flipped. */
function timesFor({ runs, baseline, candidate }: CaseRuns): number {
  if (Math.abs(baseline - candidate) > runs / 2) return MOST_TIMES;
  const rate = (baseline + candidate) / (2 * runs);
  const deviation = Math.sqrt(rate * (1 - rate));
  return deviation >= 1 / 3 ? 4 : deviation >= 1 / 6 ? 2 : 1;
}
