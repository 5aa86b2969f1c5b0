import { groupBy } from '../gates/gate.ts';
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

/** Where a category stands, with the runs that show it. */
export interface Assessment {
  /** `unscored`: runs that have no result stand in the way of a decision. */
  decision: NoiseDecision | { outcome: 'unscored' };
  first: CategoryRuns;
  fresh: CategoryRuns[];
}

/** Applies `decide` to runs of which some may be unscored. A break must hold at best, and unscored fresh runs never pass. */
export function assessCategory(first: CategoryRuns, fresh: CategoryRuns[], terms: NoiseTestLimits): Assessment {
  const atBest = (runs: CategoryRuns): CaseRuns[] => caseRunsOf(runs, 'candidate');
  const decision = decideNoiseOrBreak(atBest(first), fresh.map(atBest), terms);
  const stands =
    decision.outcome === 'break' ||
    [first, ...fresh].every(isScored) ||
    (fresh.length === 0 && passesAnyway(first, terms));
  if (!stands) return { decision: { outcome: 'unscored' }, first, fresh };
  return { decision: decision.outcome === 'break' || isScored(first) ? decision : { outcome: 'pass' }, first, fresh };
}

function isScored({ baseline, candidate }: CategoryRuns): boolean {
  return [baseline, candidate].every((results) => results.every(({ pass }) => pass !== null));
}

/** The rule holds however the unscored runs turn out, they can hide no broken must-pass case, and the rest raise no doubt. */
function passesAnyway(first: CategoryRuns, terms: NoiseTestLimits): boolean {
  return (
    !boundedObjection(countArms(first.baseline, first.candidate), terms) &&
    (terms.floor === undefined || !caseRunsOf(first, 'baseline').some(stoppedPassing)) &&
    decideNoiseOrBreak(caseRunsOf(first), [], terms).outcome === 'pass'
  );
}

/** An unscored run goes the way of the `favoured` release. With none, it is left out, and so is its opposite number. */
export function caseRunsOf(
  { baseline, candidate, plan = [] }: CategoryRuns,
  favoured?: 'baseline' | 'candidate',
): CaseRuns[] {
  const weights = new Map(plan.map(({ id, weight }) => [id, weight]));
  const pairs = candidate.flatMap(({ caseId, pass }, at) => {
    const before = baseline[at]?.pass ?? null;
    if (!favoured && (before === null || pass === null)) return [];
    return { caseId, was: before ?? favoured === 'baseline', is: pass ?? favoured === 'candidate' };
  });
  return Array.from(
    groupBy(pairs, ({ caseId }) => caseId),
    ([id, runs]) => ({
      id,
      runs: runs.length,
      baseline: runs.filter(({ was }) => was).length,
      candidate: runs.filter(({ is }) => is).length,
      weight: weights.get(id) ?? 1,
    }),
  );
}
