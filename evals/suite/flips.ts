import { z } from 'zod';
import { groupBy } from '../../util/lists.ts';
import { countRuns } from '../gates/gate.ts';
import type { ArmCounts, RunCounts } from '../gates/result.ts';
import { type Interval, pairedInterval } from '../statistics/intervals.ts';
import type { RunResult } from './results.ts';

/** Both releases' scored runs of one case. */
export interface PairedCase extends ArmCounts {
  id: string;
}

/** The ids of the cases whose result differs between the releases. */
export const Flips = z.object({
  /** Passed every run on the baseline, and none on the candidate. */
  broken: z.array(z.string()),
  /** Passed no run on the baseline, and every run on the candidate. */
  fixed: z.array(z.string()),
  /** Changed in only some of its runs. */
  flaky: z.array(z.string()),
});
export type Flips = z.infer<typeof Flips>;

export function pairCases(baselineRuns: RunResult[], candidateRuns: RunResult[]): PairedCase[] {
  const scored = (results: RunResult[]): Map<string, RunResult[]> =>
    groupBy(
      results.filter(({ pass }) => pass !== null),
      ({ caseId }) => caseId,
    );
  const counts = (runs: RunResult[]): RunCounts => countRuns(runs.map(({ pass }) => pass));
  const after = scored(candidateRuns);
  return [...scored(baselineRuns)].flatMap(([id, runs]) => {
    const candidateCase = after.get(id);
    return candidateCase ? { id, baseline: counts(runs), candidate: counts(candidateCase) } : [];
  });
}

function difference({ baseline, candidate }: ArmCounts): number {
  return candidate.passed / candidate.runs - baseline.passed / baseline.runs;
}

export function flipsOf(pairs: PairedCase[]): Flips {
  const ids = (test: (change: number) => boolean): string[] =>
    pairs.filter((pair) => test(difference(pair))).map(({ id }) => id);
  return {
    broken: ids((change) => change === -1),
    fixed: ids((change) => change === 1),
    flaky: ids((change) => change !== 0 && Math.abs(change) < 1),
  };
}

/** The 95% interval of the change in pass rate, in points. */
export function changeInterval(pairs: PairedCase[]): Interval | null {
  if (pairs.length === 0) return null;
  const [low, high] = pairedInterval(pairs.map(difference));
  return [100 * low, 100 * high];
}
