import type { Proportion } from './intervals.ts';

/** One case, run as often on one release as on the other. `baseline` and `candidate` count the passes. */
export interface CaseRuns {
  id: string;
  runs: number;
  baseline: number;
  candidate: number;
  /** The weight of each run, so that a case that is run more often counts no more than the others. */
  weight: number;
}

/** The weighted totals of some cases. The cases are fixed, so the only randomness is in how each run comes out. */
export interface PairedTotals {
  baseline: Proportion;
  candidate: Proportion;
  /** How many fewer passes the candidate has. */
  lost: number;
  /** The variance of `lost` if the releases are alike. It is hypergeometric for each case (Mantel and Haenszel, 1959). */
  varianceIfAlike: number;
  /** The variance of `lost`, estimated from each release's own runs. A case that really broke adds nothing to it. */
  varianceSeen: number;
  /** The largest weight of a run, and the largest among the cases whose runs disagree. */
  maxWeight: number;
  maxVaryingWeight: number;
}

export function pairedTotals(cases: CaseRuns[]): PairedTotals {
  let [all, before, after, varianceIfAlike, varianceSeen, maxWeight, maxVaryingWeight] = [0, 0, 0, 0, 0, 0, 0];
  for (const { runs, baseline, candidate, weight } of cases) {
    all += weight * runs;
    before += weight * baseline;
    after += weight * candidate;
    maxWeight = Math.max(maxWeight, weight);
    const pooled = varianceOf(baseline + candidate, 2 * runs);
    if (pooled === 0) continue;
    varianceIfAlike += weight ** 2 * pooled;
    // A single run gives no estimate of variance, so use the pooled one.
    varianceSeen += weight ** 2 * (runs === 1 ? pooled : varianceOf(baseline, runs) + varianceOf(candidate, runs));
    maxVaryingWeight = Math.max(maxVaryingWeight, weight);
  }
  return {
    baseline: { passed: before, runs: all },
    candidate: { passed: after, runs: all },
    lost: before - after,
    varianceIfAlike,
    varianceSeen,
    maxWeight,
    maxVaryingWeight,
  };
}

function varianceOf(passed: number, runs: number): number {
  return (passed * (runs - passed)) / (runs - 1);
}

/**
 * Whether the candidate lost more passes than chance explains if the releases are alike, with a continuity correction.
 */
export function lostBeyondChance({ lost, varianceIfAlike, maxVaryingWeight }: PairedTotals, z: number): boolean {
  return lost - maxVaryingWeight > z * Math.sqrt(varianceIfAlike);
}

/**
 * Whether the runs rule out that the candidate's true count of passes is `distance` away from the observed one. As in a
 * score test, it adds the variance that those differing runs would bring. Otherwise a handful of runs that all passed
 * would rule out anything.
 */
export function rulesOut({ varianceIfAlike, maxWeight }: PairedTotals, distance: number, z: number): boolean {
  return distance > 0 && distance >= z * Math.sqrt(varianceIfAlike + distance * maxWeight);
}

/** Adds up each case's runs over several rounds, unweighted. */
export function sumByCase(rounds: CaseRuns[][]): Map<string, CaseRuns> {
  const sums = new Map<string, CaseRuns>();
  for (const round of rounds) {
    for (const { id, runs, baseline, candidate } of round) {
      const sum = sums.get(id);
      if (!sum) sums.set(id, { id, runs, baseline, candidate, weight: 1 });
      else
        [sum.runs, sum.baseline, sum.candidate] = [sum.runs + runs, sum.baseline + baseline, sum.candidate + candidate];
    }
  }
  return sums;
}
