import { atBest, type Objection } from '../gates/gate.ts';
import type { Sides } from '../gates/suite.ts';
import { evidenceOfDrop, exactTest, largestDropOver } from '../statistics/tables.ts';
import { coarse, periodsOf, type Series, totalOf } from './series.ts';

/** How one look holds the candidate against the baseline on one question. */
export interface Test {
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

const tablesOf = (series: Series): Sides[] => [...series.values()].flatMap(coarse);

/** Unscored conversations are all taken as passes in one arm, and as failures in the other. */
function favouring(arm: keyof Sides, series: Series): Series {
  const { baseline, candidate } = totalOf(series);
  if (baseline.unscored + candidate.unscored === 0) return series;
  return new Map(
    [...series].map(([name, looks]) => [name, looks.map((look) => ({ ...look, [arm]: atBest(look[arm]) }))]),
  );
}

function fails(series: Series, { threshold, horizon, closingChance }: Test): boolean {
  return (
    evidenceOfDrop(periodsOf(series), horizon) >= threshold ||
    (closingChance > 0 && exactTest(tablesOf(series)) < closingChance)
  );
}

/** Whether the candidate does worse beyond chance, however the unscored conversations turn out. */
export function isWorse(series: Series, test: Test): boolean {
  return fails(favouring('candidate', series), test);
}

/** Whether it would count as worse at the usual 5%, were this the only look. */
export function leansWorse(series: Series): boolean {
  return exactTest(tablesOf(series)) < 0.05;
}

/** In points. */
export function largestDropIn(series: Series, z: number): number {
  return largestDropOver(tablesOf(series), z);
}

export function countsText({ baseline, candidate }: Sides): string {
  return `${candidate.passed} of ${candidate.runs} against the baseline's ${baseline.passed} of ${baseline.runs}`;
}

/** Fails a drop that is beyond chance, and passes only once a drop of the limit is ruled out. */
export function compareArms(series: Series, test: Test): { objection?: Objection; largestDrop: number } {
  const sides = totalOf(series);
  const unscored = sides.baseline.unscored + sides.candidate.unscored;
  const worst = favouring('baseline', series);
  const largestDrop = largestDropIn(worst, test.z);
  const found = (objection: Objection): ReturnType<typeof compareArms> => ({ largestDrop, objection });

  if (isWorse(series, test))
    return found({
      verdict: 'fail',
      cause: 'worse',
      message: `passed ${countsText(sides)}, too far apart to be chance`,
    });
  const couldPass = (): boolean =>
    largestDrop > test.limit && largestDropIn(favouring('candidate', series), test.z) <= test.limit;
  if (unscored > 0 && (couldPass() || fails(worst, test))) {
    const message = `${unscored} unscored conversations could decide it either way`;
    return found({ verdict: 'inconclusive', cause: 'broken', message });
  }
  if (largestDrop <= test.limit) return { largestDrop };
  const message = `${countsText(sides)} does not rule out a drop of ${test.limit} points`;
  return found({ verdict: 'inconclusive', cause: 'thin', message });
}
