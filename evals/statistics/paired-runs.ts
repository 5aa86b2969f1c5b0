import type { Proportion } from './intervals.ts';

/** One case, run as often on one release as on the other. `baseline` and `candidate` count the passes. */
export interface CaseRuns {
  id: string;
  runs: number;
  baseline: number;
  candidate: number;
  /** What each run counts for. A case that is run more often than the rest counts for no more than they do. */
  weight: number;
}

/** Weighted runs, added up. The cases are taken as given, so the only chance is in how each run comes out. */
export interface PairedTotals {
  baseline: Proportion;
  candidate: Proportion;
  /** How many fewer passes the candidate has. */
  lost: number;
  /** The variance of `lost` if the releases are alike. It is hypergeometric for each case (Mantel and Haenszel, 1959). */
  varianceIfAlike: number;
  /** The variance of `lost` that each release's own runs show. A case that really broke adds nothing to it. */
  varianceSeen: number;
  /** The largest weight of a run, and the largest among the cases whose runs disagree. */
  heaviest: number;
  heaviestVarying: number;
}

export function pairedTotals(cases: CaseRuns[]): PairedTotals {
  let [all, before, after, varianceIfAlike, varianceSeen, heaviest, heaviestVarying] = [0, 0, 0, 0, 0, 0, 0];
  for (const { runs, baseline, candidate, weight } of cases) {
    all += weight * runs;
    before += weight * baseline;
    after += weight * candidate;
    heaviest = Math.max(heaviest, weight);
    const pooled = spread(baseline + candidate, 2 * runs);
    if (pooled === 0) continue;
    varianceIfAlike += weight ** 2 * pooled;
    // One run cannot disagree with itself, so any difference between the releases may be chance.
    varianceSeen += weight ** 2 * (runs === 1 ? pooled : spread(baseline, runs) + spread(candidate, runs));
    heaviestVarying = Math.max(heaviestVarying, weight);
  }
  return {
    baseline: { passed: before, runs: all },
    candidate: { passed: after, runs: all },
    lost: before - after,
    varianceIfAlike,
    varianceSeen,
    heaviest,
    heaviestVarying,
  };
}

function spread(passed: number, runs: number): number {
  return (passed * (runs - passed)) / (runs - 1);
}

/** Whether the candidate lost too much for two releases that are alike, with a correction for continuity. */
export function lostBeyondChance({ lost, varianceIfAlike, heaviestVarying }: PairedTotals, z: number): boolean {
  return lost - heaviestVarying > z * Math.sqrt(varianceIfAlike);
}

/**
 * Whether the runs rule out that the candidate's true count is `off` from the one that it showed. Those runs would bring
 * variance of their own, as in a score test. Without it, a handful of runs that all passed would rule out anything.
 */
export function rulesOut({ varianceIfAlike, heaviest }: PairedTotals, off: number, z: number): boolean {
  return off > 0 && off >= z * Math.sqrt(varianceIfAlike + off * heaviest);
}

/** Each case's runs of several rounds together, unweighted. */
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
