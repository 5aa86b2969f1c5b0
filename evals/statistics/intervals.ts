import { z } from 'zod';
export interface Proportion {
  passed: number;
  runs: number;
}

/** The low end, then the high end. */
export const Interval = z.tuple([z.number(), z.number()]);
export type Interval = z.infer<typeof Interval>;

/** Quantiles of the normal distribution. */
export const Z = { oneSided80: 0.841621, oneSided95: 1.644854, twoSided95: 1.959964, oneSided99: 2.326348 };

/** Wilson's score interval. */
export function wilsonInterval({ passed, runs }: Proportion, zScore: number): Interval {
  const middle = (passed + zScore ** 2 / 2) / (runs + zScore ** 2);
  const half =
    runs === 0 ? 0.5 : (zScore * Math.sqrt((passed * (runs - passed)) / runs + zScore ** 2 / 4)) / (runs + zScore ** 2);
  return [Math.max(0, middle - half), Math.min(1, middle + half)];
}

/** The largest drop in points that the counts do not rule out. Newcombe (1998), the hybrid score interval. */
export function largestDrop(baseline: Proportion, candidate: Proportion, zScore: number): number {
  if (baseline.runs === 0 || candidate.runs === 0) return 100;
  const [before, after] = [baseline.passed / baseline.runs, candidate.passed / candidate.runs];
  const margin = Math.hypot(wilsonInterval(baseline, zScore)[1] - before, after - wilsonInterval(candidate, zScore)[0]);
  return 100 * (before - after + margin);
}

/** The smallest drop in points that a one-sided 5% test of `after` runs against `before` would find 4 times in 5. */
export function detectableDrop(before: Proportion, after: number): number | null {
  // The rate is pulled toward one half, since a perfect score would imply that any drop is detectable.
  const rate = (before.passed + 1) / (before.runs + 2);
  const spread = (share: number, runs: number): number => (share * (1 - share)) / runs;
  for (let drop = 0.001; drop < rate && after > 0; drop += 0.001) {
    const pooled = rate - (drop * after) / (before.runs + after);
    const ifSteady = Math.sqrt(spread(pooled, before.runs) + spread(pooled, after));
    const ifFallen = Math.sqrt(spread(rate, before.runs) + spread(rate - drop, after));
    if (drop >= Z.oneSided95 * ifSteady + Z.oneSided80 * ifFallen) return Math.round(1000 * drop) / 10;
  }
  return null;
}

/**
 * A 95% interval for the mean of differences between -1 and 1, one for each case, so that a case's runs count as one
 * cluster. Half a broken and half a fixed case are added, after Agresti and Min (2005): without them, a few cases that
 * all agree would give an interval of no width.
 */
export function pairedInterval(differences: number[], zScore = Z.twoSided95): Interval {
  const count = differences.length + 2;
  const mean = differences.reduce((sum, difference) => sum + difference, 0) / count;
  const meanSquare = differences.reduce((sum, difference) => sum + difference ** 2, 1) / count;
  const half = zScore * Math.sqrt((meanSquare - mean ** 2) / count);
  return [Math.max(-1, mean - half), Math.min(1, mean + half)];
}
