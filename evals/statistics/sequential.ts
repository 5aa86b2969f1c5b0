import type { Proportion } from './intervals.ts';

/** How many times the candidate's odds of failing might exceed the baseline's. */
const ODDS_RATIOS = [1.5, 2.5, 4, 8];

/**
 * Evidence that the candidate fails more often, from one pair of counts per look. If it does not, the chance that this
 * ever reaches 1/a is at most a, however often it is read (Ville's inequality). Each look is conditioned on its own
 * total of failures, so a bad hour in both arms is no evidence.
 */
export function evidenceOfDrop(looks: { baseline: Proportion; candidate: Proportion }[]): number {
  const ratios = ODDS_RATIOS.map((odds) =>
    Math.exp(looks.reduce((sum, { baseline, candidate }) => sum + logLikelihoodRatio(baseline, candidate, odds), 0)),
  );
  return ratios.reduce((sum, ratio) => sum + ratio, 0) / ratios.length;
}

/** Fisher's noncentral hypergeometric distribution against the central one, at the candidate's count of failures. */
function logLikelihoodRatio(baseline: Proportion, candidate: Proportion, odds: number): number {
  const observed = candidate.runs - candidate.passed;
  const failures = observed + baseline.runs - baseline.passed;
  const most = Math.min(failures, candidate.runs);
  let [logWeight, central, tilted] = [0, -Infinity, -Infinity];
  for (let k = Math.max(0, failures - baseline.runs); k <= most; k++) {
    central = logAdd(central, logWeight);
    tilted = logAdd(tilted, logWeight + (k - observed) * Math.log(odds));
    logWeight += Math.log(((candidate.runs - k) * (failures - k)) / ((k + 1) * (baseline.runs - failures + k + 1)));
  }
  return central - tilted;
}

function logAdd(a: number, b: number): number {
  return Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
}
