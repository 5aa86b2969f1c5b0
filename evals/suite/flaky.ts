import { z } from 'zod';
import { groupBy } from '../../util/lists.ts';
import type { RunResult } from './results.ts';

/**
 * A case that the same release both passed and failed. The counts cover both releases. For a held-out case, `id` is
 * its handle.
 */
export const FlakyCase = z.object({ id: z.string(), failed: z.number(), runs: z.number() });
export type FlakyCase = z.infer<typeof FlakyCase>;

/** The cases with the highest failure rate come first. */
export function flakyCases(baseline: RunResult[], candidate: RunResult[], nameOf: (id: string) => string): FlakyCase[] {
  const [before, after] = [baseline, candidate].map((results) =>
    groupBy(
      results.filter(({ pass }) => pass !== null),
      ({ caseId }) => caseId,
    ),
  );
  const cases = [...(after ?? [])].flatMap(([id, candidateRuns]) => {
    const baselineRuns = before?.get(id) ?? [];
    if (![baselineRuns, candidateRuns].some((runs) => runs.some(({ pass }) => pass !== runs[0]?.pass))) return [];
    const both = [...baselineRuns, ...candidateRuns];
    return { id: nameOf(id), failed: both.filter(({ pass }) => !pass).length, runs: both.length };
  });
  return cases.sort((a, b) => b.failed / b.runs - a.failed / a.runs);
}
