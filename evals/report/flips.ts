import { type Counts, countsOf, groupBy } from '../gates/gate.ts';
import { breach, type Limits, type Sides } from '../gates/suite.ts';
import type { Result } from '../results.ts';
import { type Interval, pairedInterval } from '../statistics/intervals.ts';

/** The scored runs of one case on both sides. */
export interface Paired extends Sides {
  id: string;
}

export interface Flips {
  /** Passed every run on the baseline, and none on the candidate. */
  broken: string[];
  fixed: string[];
  /** Changed by less than that. */
  flaky: string[];
}

export function pairUp(was: Result[], is: Result[]): Paired[] {
  const scored = (results: Result[]): Map<string, Result[]> =>
    groupBy(
      results.filter(({ pass }) => pass !== null),
      ({ caseId }) => caseId,
    );
  const counts = (runs: Result[]): Counts => countsOf(runs.map(({ pass }) => pass));
  const after = scored(is);
  return [...scored(was)].flatMap(([id, runs]) => {
    const again = after.get(id);
    return again ? { id, baseline: counts(runs), candidate: counts(again) } : [];
  });
}

function difference({ baseline, candidate }: Sides): number {
  return candidate.passed / candidate.runs - baseline.passed / baseline.runs;
}

export function flipsOf(pairs: Paired[]): Flips {
  const ids = (test: (change: number) => boolean): string[] =>
    pairs.filter((pair) => test(difference(pair))).map(({ id }) => id);
  return {
    broken: ids((change) => change === -1),
    fixed: ids((change) => change === 1),
    flaky: ids((change) => change !== 0 && Math.abs(change) < 1),
  };
}

/** In points. */
export function intervalOf(pairs: Paired[]): Interval | null {
  if (pairs.length === 0) return null;
  const [low, high] = pairedInterval(pairs.map(difference));
  return [100 * low, 100 * high];
}

/**
 * The chance that this category would block the baseline if it were run against itself. The spread comes from cases
 * whose own runs disagree, so it takes two runs of a case, and a case that really broke adds nothing to it.
 */
export function noiseOf(pairs: Paired[], limits: Limits): number | null {
  if (!pairs.some(({ baseline }) => baseline.runs > 1)) return null;
  const spread = ({ passed, runs }: Counts): number => (runs > 1 ? (passed * (runs - passed)) / (runs - 1) : 0);
  const sum = (of: (pair: Paired) => number): number => pairs.reduce((total, pair) => total + of(pair), 0);
  const variance = sum(({ baseline, candidate }) => spread(baseline) + spread(candidate)) / 2;
  const [mean, runs] = [sum(({ baseline }) => baseline.passed), sum(({ baseline }) => baseline.runs)];

  // Each side's count of passes is taken as normal, on whole numbers.
  const reach = Math.ceil(5 * Math.sqrt(variance));
  const outcomes = Array.from({ length: 2 * reach + 1 }, (_, at) => mean - reach + at)
    .filter((passed) => passed >= 0 && passed <= runs)
    .map((passed) => ({
      passed,
      runs,
      weight: passed === mean ? 1 : Math.exp(-((passed - mean) ** 2) / (2 * variance)),
    }));
  let [blocked, all] = [0, 0];
  for (const first of outcomes) {
    for (const second of outcomes) {
      all += first.weight * second.weight;
      if (breach(first, second, limits)) blocked += first.weight * second.weight;
    }
  }
  return blocked / all;
}
