import type { Result } from '../results.ts';
import type { CaseRuns } from '../statistics/paired-runs.ts';
import type { PlannedRuns } from '../suite/fresh-plan.ts';
import { type Decision, decide, stoppedPassing, type Terms } from './confirm.ts';
import { groupBy } from './gate.ts';
import { boundedObjection, sidesOf } from './suite.ts';

/** Both releases' runs of one category, in the same order. */
export interface Runs {
  baseline: Result[];
  candidate: Result[];
  /** Absent for the first runs. */
  plan?: PlannedRuns[];
}

/** Where a category stands, with the runs that show it. */
export interface Assessment {
  /** `unscored`: runs that have no result stand in the way of a decision. */
  decision: Decision | { outcome: 'unscored' };
  first: Runs;
  fresh: Runs[];
}

/** Applies `decide` to runs of which some may be unscored. A break must hold at best, and unscored fresh runs never pass. */
export function assess(first: Runs, fresh: Runs[], terms: Terms): Assessment {
  const atBest = (runs: Runs): CaseRuns[] => casesOf(runs, 'candidate');
  const decision = decide(atBest(first), fresh.map(atBest), terms);
  const stands =
    decision.outcome === 'break' ||
    [first, ...fresh].every(isScored) ||
    (fresh.length === 0 && passesAnyway(first, terms));
  if (!stands) return { decision: { outcome: 'unscored' }, first, fresh };
  return { decision: decision.outcome === 'break' || isScored(first) ? decision : { outcome: 'pass' }, first, fresh };
}

function isScored({ baseline, candidate }: Runs): boolean {
  return [baseline, candidate].every((results) => results.every(({ pass }) => pass !== null));
}

/** The rule holds however the unscored runs turn out, they can hide no broken must-pass case, and the rest raise no doubt. */
function passesAnyway(first: Runs, terms: Terms): boolean {
  return (
    !boundedObjection(sidesOf(first.baseline, first.candidate), terms) &&
    (terms.floor === undefined || !casesOf(first, 'baseline').some(stoppedPassing)) &&
    decide(casesOf(first), [], terms).outcome === 'pass'
  );
}

/** An unscored run goes the way of the `favoured` release. With none, it is left out, and so is its opposite number. */
export function casesOf({ baseline, candidate, plan = [] }: Runs, favoured?: 'baseline' | 'candidate'): CaseRuns[] {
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
