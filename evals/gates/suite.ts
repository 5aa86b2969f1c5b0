import type { GateRules } from '../config.ts';
import type { Result } from '../results.ts';
import type { Proportion } from '../statistics/intervals.ts';
import {
  atBest,
  type Counts,
  commonReasons,
  countsOf,
  fellByMore,
  floorOf,
  type Gate,
  gateOf,
  groupBy,
  type Objection,
  reaches,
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
  nameOf = (id: string): string => id,
): SuiteGate {
  const before = groupBy(baseline, ({ category }) => category);
  const after = groupBy(candidate, ({ category }) => category);
  const names = new Set([...before.keys(), ...after.keys(), ...Object.keys(rules.must_pass), ...expected]);
  const gate = gateOf<Sides>(
    rules,
    [...names].map((name) => {
      const [was, is] = [before.get(name) ?? [], after.get(name) ?? []];
      const sides = sidesOf(was, is);
      return [name, sides, objectionTo(was, is, sides, limitsOf(rules, name), nameOf)];
    }),
    baseline.length === 0
      ? [
          {
            verdict: 'inconclusive',
            cause: 'broken',
            permanent: true,
            message: 'The baseline has no runs to compare with. Give it cases to answer.',
          },
        ]
      : [],
  );
  const unscored = [...baseline, ...candidate].filter(({ pass }) => pass === null);
  return { ...gate, unscoredBecause: commonReasons(unscored.flatMap(({ reasons }) => reasons ?? [])) };
}

export function sidesOf(was: Result[], is: Result[]): Sides {
  return { baseline: countsOf(was.map(({ pass }) => pass)), candidate: countsOf(is.map(({ pass }) => pass)) };
}

export interface Limits {
  floor: number | undefined;
  maxDrop: number;
}

export function limitsOf(rules: GateRules, category: string): Limits {
  return { floor: floorOf(rules, category), maxDrop: rules.max_drop };
}

function objectionTo(
  was: Result[],
  is: Result[],
  sides: Sides,
  limits: Limits,
  nameOf: (id: string) => string,
): Objection | undefined {
  if (was.length + is.length === 0) {
    const message = 'has no cases. Add some, or take it out of the suite';
    return { verdict: 'inconclusive', cause: 'thin', permanent: true, message };
  }

  const before = groupBy(was, ({ caseId }) => caseId);
  const after = groupBy(is, ({ caseId }) => caseId);
  const missing = [...before.keys()].filter((id) => !after.has(id));
  if (missing.length > 0) {
    const message =
      is.length === 0
        ? 'is missing from the candidate'
        : `the candidate lacks ${missing.length} of the baseline's cases: ${someOf(missing.map(nameOf))}`;
    return { verdict: 'fail', cause: 'broken', permanent: true, message };
  }
  const given = boundedObjection(sides, limits);
  if (given?.verdict === 'fail') return given;

  // A run that only one side has could have gone either way on the other, so added easy cases cannot hide a drop.
  const runs = [...after].reduce((sum, [id, { length }]) => sum + Math.max(length, before.get(id)?.length ?? 0), 0);
  const padded = (counts: Counts): Counts =>
    counts.runs === 0 ? counts : { ...counts, runs, unscored: counts.unscored + runs - counts.runs };
  return boundedObjection({ baseline: padded(sides.baseline), candidate: padded(sides.candidate) }, limits);
}

/** A category passes or fails only if it would however its unscored runs turned out. */
export function boundedObjection({ baseline, candidate }: Sides, limits: Limits): Objection | undefined {
  const certain = breach(baseline, atBest(candidate), limits);
  const open = baseline.unscored + candidate.unscored;
  if (certain) return { verdict: 'fail', cause: 'worse', message: open > 0 ? `even at best, ${certain}` : certain };
  if (!breach(atBest(baseline), candidate, limits)) return undefined;
  return {
    verdict: 'inconclusive',
    cause: 'broken',
    message: `${open} unscored or missing runs could decide it either way`,
  };
}

export function breach(baseline: Proportion, candidate: Proportion, { floor, maxDrop }: Limits): string | undefined {
  const now = `${candidate.passed} of ${candidate.runs}`;
  if (floor !== undefined && !reaches(candidate, floor)) return `${now} is below the floor of ${floor}%`;
  if (!fellByMore(baseline, candidate, floor === undefined ? maxDrop : 0)) return undefined;
  const limit = floor === undefined ? `more than ${maxDrop} points` : 'and a must-pass category may not drop';
  return `fell from ${baseline.passed} of ${baseline.runs} to ${now}, ${limit}`;
}

export function someOf(ids: string[]): string {
  return `${ids.slice(0, 5).join(', ')}${ids.length > 5 ? `, and ${ids.length - 5} more` : ''}`;
}
