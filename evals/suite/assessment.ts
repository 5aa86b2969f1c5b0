import { groupBy } from '../../util/lists.ts';
import { boundedObjection, countArms } from '../gates/suite.ts';
import type { CaseRuns } from '../statistics/paired-runs.ts';
import type { PlannedRuns } from './fresh-plan.ts';
import { decideNoiseOrBreak, type NoiseDecision, type NoiseTestLimits, stoppedPassing } from './noise-test.ts';
import type { RunResult } from './results.ts';

/** Both releases' runs of one category, in the same order. */
export interface CategoryRuns {
  baseline: RunResult[];
  candidate: RunResult[];
  /** Absent for the first runs. */
  plan?: PlannedRuns[];
}

/** The decision on a category so far, with the runs behind it. */
export interface Assessment {
  /** `unscored` means that runs with no result prevent a decision. */
  decision: NoiseDecision | { outcome: 'unscored' };
  first: CategoryRuns;
  fresh: CategoryRuns[];
}

/**
 * Applies `decideNoiseOrBreak` to runs that may be unscored. A break must hold even if every unscored run favours the
 * candidate. A category with unscored fresh runs never passes.
 */
export function assessCategory(first: CategoryRuns, fresh: CategoryRuns[], limits: NoiseTestLimits): Assessment {
  const atBest = (runs: CategoryRuns): CaseRuns[] => caseRunsOf(runs, 'candidate');
  const decision = decideNoiseOrBreak(atBest(first), fresh.map(atBest), limits);
  const decidable =
    decision.outcome === 'break' ||
    [first, ...fresh].every(isScored) ||
    (fresh.length === 0 && passesAnyway(first, limits));
  if (!decidable) return { decision: { outcome: 'unscored' }, first, fresh };
  return { decision: decision.outcome === 'break' || isScored(first) ? decision : { outcome: 'pass' }, first, fresh };
}

function isScored({ baseline, candidate }: CategoryRuns): boolean {
  return [baseline, candidate].every((results) => results.every(({ pass }) => pass !== null));
}

/**
 * Whether the first runs pass despite unscored ones: the rule holds however those turn out, they cannot hide a broken
 * must-pass case, and the scored runs pass by themselves.
 */
function passesAnyway(first: CategoryRuns, limits: NoiseTestLimits): boolean {
  return (
    !boundedObjection(countArms(first.baseline, first.candidate), limits) &&
    (limits.floor === undefined || !caseRunsOf(first, 'baseline').some(stoppedPassing)) &&
    decideNoiseOrBreak(caseRunsOf(first), [], limits).outcome === 'pass'
  );
}

/**
 * Counts each case's passes. An unscored run passes for the `favoured` release and fails for the other. With no
 * `favoured`, it is left out, along with the other release's matching run.
 */
export function caseRunsOf(
  { baseline, candidate, plan = [] }: CategoryRuns,
  favoured?: 'baseline' | 'candidate',
): CaseRuns[] {
  const weights = new Map(plan.map(({ id, weight }) => [id, weight]));
  const pairs = candidate.flatMap(({ caseId, pass }, at) => {
    const before = baseline[at]?.pass ?? null;
    if (!favoured && (before === null || pass === null)) return [];
    return {
      caseId,
      baselinePassed: before ?? favoured === 'baseline',
      candidatePassed: pass ?? favoured === 'candidate',
    };
  });
  return Array.from(
    groupBy(pairs, ({ caseId }) => caseId),
    ([id, runs]) => ({
      id,
      runs: runs.length,
      baseline: runs.filter(({ baselinePassed }) => baselinePassed).length,
      candidate: runs.filter(({ candidatePassed }) => candidatePassed).length,
      weight: weights.get(id) ?? 1,
    }),
  );
}
