import binomialCdf from '@stdlib/stats-base-dists-binomial-cdf';
import normalQuantile from '@stdlib/stats-base-dists-normal-quantile';

export interface Proportion {
  passed: number;
  runs: number;
}

/** The chance of this many losses or more if wins and losses were equally likely: the exact sign test. */
export function signTest(wins: number, losses: number): number {
  return losses === 0 ? 1 : binomialCdf(wins, wins + losses, 0.5);
}

/** Wilson's score interval. `confidence` is for each end on its own. */
export function wilson({ passed, runs }: Proportion, confidence: number): [low: number, high: number] {
  const z = normalQuantile(confidence, 0, 1);
  const middle = (passed + z ** 2 / 2) / (runs + z ** 2);
  const half = runs === 0 ? 0.5 : (z * Math.sqrt((passed * (runs - passed)) / runs + z ** 2 / 4)) / (runs + z ** 2);
  return [Math.max(0, middle - half), Math.min(1, middle + half)];
}

/** The largest drop in points that the counts do not rule out. Newcombe (1998), the hybrid score interval. */
export function largestDrop(baseline: Proportion, candidate: Proportion, confidence: number): number {
  if (baseline.runs === 0 || candidate.runs === 0) return 100;
  const [before, after] = [baseline.passed / baseline.runs, candidate.passed / candidate.runs];
  const margin = Math.hypot(wilson(baseline, confidence)[1] - before, after - wilson(candidate, confidence)[0]);
  return 100 * (before - after + margin);
}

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
