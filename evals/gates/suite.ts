import type { GateRules } from '../config.ts';
import type { Result } from '../results.ts';
import {
  atBest,
  type Counts,
  commonReasons,
  countsOf,
  floorOf,
  type Gate,
  gateOf,
  groupBy,
  type Objection,
} from './gate.ts';

export interface Sides {
  baseline: Counts;
  candidate: Counts;
}

export type SuiteGate = Gate<Sides>;

/** `expected` names categories that must have runs even though neither side has any. */
export function suiteGate(
  baseline: Result[],
  candidate: Result[],
  rules: GateRules,
  expected: string[] = [],
): SuiteGate {
  const before = groupBy(baseline, ({ category }) => category);
  const after = groupBy(candidate, ({ category }) => category);
  const names = new Set([...before.keys(), ...after.keys(), ...Object.keys(rules.must_pass), ...expected]);
  const gate = gateOf<Sides>(
    rules,
    [...names].map((name) => {
      const [was, is] = [before.get(name) ?? [], after.get(name) ?? []];
      const sides = {
        baseline: countsOf(was.map(({ pass }) => pass)),
        candidate: countsOf(is.map(({ pass }) => pass)),
      };
      return [name, sides, objectionTo(was, is, sides, { floor: floorOf(rules, name), maxDrop: rules.max_drop })];
    }),
    baseline.length === 0
      ? [{ verdict: 'inconclusive', cause: 'broken', message: 'The baseline has no runs to compare with.' }]
      : [],
  );
  const unscored = [...baseline, ...candidate].filter(({ pass }) => pass === null);
  return { ...gate, unscoredBecause: commonReasons(unscored.flatMap(({ reasons }) => reasons ?? [])) };
}

interface Limits {
  floor: number | undefined;
  maxDrop: number;
}

function objectionTo(
  was: Result[],
  is: Result[],
  { baseline, candidate }: Sides,
  limits: Limits,
): Objection | undefined {
  if (was.length + is.length === 0) return { verdict: 'inconclusive', cause: 'thin', message: 'has no cases' };

  const before = groupBy(was, ({ caseId }) => caseId);
  const after = groupBy(is, ({ caseId }) => caseId);
  const missing = [...before.keys()].filter((id) => !after.has(id));
  if (missing.length > 0) {
    const named = `${missing.slice(0, 5).join(', ')}${missing.length > 5 ? ', ...' : ''}`;
    const message =
      is.length === 0
        ? 'is missing from the candidate'
        : `the candidate lacks ${missing.length} of the baseline's cases: ${named}`;
    return { verdict: 'fail', cause: 'broken', message };
  }

  const certain = breach(baseline, atBest(candidate), limits);
  if (certain) return { verdict: 'fail', cause: 'worse', message: certain };

  // A run that only one side has could have gone either way on the other, so added easy cases cannot hide a drop.
  const runs = [...after].reduce((sum, [id, { length }]) => sum + Math.max(length, before.get(id)?.length ?? 0), 0);
  const padded = (counts: Counts): Counts => ({ ...counts, runs, unscored: counts.unscored + runs - counts.runs });
  const [wholeBaseline, wholeCandidate] = [was.length > 0 ? padded(baseline) : baseline, padded(candidate)];
  if (!breach(atBest(wholeBaseline), wholeCandidate, limits)) return undefined;
  const open = wholeBaseline.unscored + wholeCandidate.unscored;
  return {
    verdict: 'inconclusive',
    cause: 'broken',
    message: `${open} unscored or missing runs could decide it either way`,
  };
}

/** Compares integers: a rate that is rounded, or held in a float, can land on the wrong side of a limit. */
function breach(baseline: Counts, candidate: Counts, { floor, maxDrop }: Limits): string | undefined {
  const MILLIONTHS = 1_000_000;
  const share = (points: number): bigint => BigInt(Math.round(points * MILLIONTHS));
  const whole = share(100);
  const [b, bRuns, c, cRuns] = [baseline.passed, baseline.runs, candidate.passed, candidate.runs].map(BigInt) as [
    bigint,
    bigint,
    bigint,
    bigint,
  ];

  if (floor !== undefined && c * whole < share(floor) * cRuns) {
    return `${c} of ${cRuns} is below the floor of ${floor}%`;
  }
  const allowed = floor === undefined ? maxDrop : 0;
  if ((b * cRuns - c * bRuns) * whole > share(allowed) * bRuns * cRuns) {
    const limit = floor === undefined ? `more than ${maxDrop} points` : 'and a must-pass category may not drop';
    return `fell from ${b} of ${bRuns} to ${c} of ${cRuns}, ${limit}`;
  }
  return undefined;
}
