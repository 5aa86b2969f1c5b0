import { type CaseRuns, sumByCase } from '../statistics/paired-runs.ts';

// The plan depends on nothing but the runs before it, which are stored. So a gate that is run again asks for the same runs.

/** About how many runs each round gives a category, on each release. Every round runs every case at least once. */
const ROUNDS = [0, 150, 80, 80, 120, 200, 400, 1200, 3600];
export const MAX_ROUNDS = ROUNDS.length;
/** After a must-pass break no other category can change the verdict. These rounds still find the plain breaks, for the report. */
export const ROUNDS_ONCE_REJECTED = 3;

/** A case whose runs disagree is run up to so many times as often as the rest. A power of two keeps the weights whole. */
const MOST_TIMES = 8;
/** For one case in one round. A tiny category that needs more than this needs its flaky case mended. */
const MOST_RUNS = 256;

export type PlannedRuns = Pick<CaseRuns, 'id' | 'runs' | 'weight'>;

/** The next round of one category. Both releases count toward it alike, so it favours neither. */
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

/** Runs go where the chance is: in step with a case's standard deviation (Neyman, 1934), and most to one that flipped. */
function timesFor({ runs, baseline, candidate }: CaseRuns): number {
  if (Math.abs(baseline - candidate) > runs / 2) return MOST_TIMES;
  const rate = (baseline + candidate) / (2 * runs);
  const deviation = Math.sqrt(rate * (1 - rate));
  return deviation >= 1 / 3 ? 4 : deviation >= 1 / 6 ? 2 : 1;
}
