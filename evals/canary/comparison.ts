import { atBest, type Objection } from '../gates/gate.ts';
import type { ArmCounts } from '../gates/suite.ts';
import { evidenceOfDrop, exactTest, stratifiedLargestDrop } from '../statistics/contingency-tables.ts';
import { coarseTables, periodsOf, type Series, seriesTotal } from './series.ts';

/** How one look holds the candidate against the baseline on one question. */
export interface TestSettings {
  /** The evidence at which the test at every look fails it. */
  threshold: number;
  /** How many looks the canary is planned to have. */
  horizon: number;
  /** The chance below which the closing test fails it. Zero at any other look. */
  closingChance: number;
  /** The drop to rule out, in points, and with what confidence. */
  limit: number;
  z: number;
}

const tablesOf = (series: Series): ArmCounts[] => [...series.values()].flatMap(coarseTables);

/** Unscored conversations are all taken as passes in one arm, and as failures in the other. */
function favouring(arm: keyof ArmCounts, series: Series): Series {
  const { baseline, candidate } = seriesTotal(series);
  if (baseline.unscored + candidate.unscored === 0) return series;
  return new Map(
    [...series].map(([name, looks]) => [name, looks.map((look) => ({ ...look, [arm]: atBest(look[arm]) }))]),
  );
}

function fails(series: Series, { threshold, horizon, closingChance }: TestSettings): boolean {
  return (
    evidenceOfDrop(periodsOf(series), horizon) >= threshold ||
    (closingChance > 0 && exactTest(tablesOf(series)) < closingChance)
  );
}

/** Whether the candidate does worse beyond chance, however the unscored conversations turn out. */
export function isWorse(series: Series, test: TestSettings): boolean {
  return fails(favouring('candidate', series), test);
}

/** Whether it would count as worse at the usual 5%, were this the only look. */
export function leansWorse(series: Series): boolean {
  return exactTest(tablesOf(series)) < 0.05;
}

/** In points. */
export function largestDropIn(series: Series, z: number): number {
  return stratifiedLargestDrop(tablesOf(series), z);
}

export function describePassCounts({ baseline, candidate }: ArmCounts): string {
  return `${candidate.passed} of ${candidate.runs} against the baseline's ${baseline.passed} of ${baseline.runs}`;
}

/** Fails a drop that is beyond chance, and passes only once a drop of the limit is ruled out. */
export function compareArms(series: Series, test: TestSettings): { objection?: Objection; largestDrop: number } {
  const sides = seriesTotal(series);
  const unscored = sides.baseline.unscored + sides.candidate.unscored;
  const worst = favouring('baseline', series);
  const largestDrop = largestDropIn(worst, test.z);
  const found = (objection: Objection): ReturnType<typeof compareArms> => ({ largestDrop, objection });

  if (isWorse(series, test))
    return found({
      verdict: 'fail',
      cause: 'worse',
      message: `passed ${describePassCounts(sides)}, too far apart to be chance`,
    });
  const couldPass = (): boolean =>
    largestDrop > test.limit && largestDropIn(favouring('candidate', series), test.z) <= test.limit;
  if (unscored > 0 && (couldPass() || fails(worst, test))) {
    const message = `${unscored} unscored conversations could decide it either way`;
    return found({ verdict: 'inconclusive', cause: 'broken', message });
  }
  if (largestDrop <= test.limit) return { largestDrop };
  const message = `${describePassCounts(sides)} does not rule out a drop of ${test.limit} points`;
  return found({ verdict: 'inconclusive', cause: 'thin', message });
}
