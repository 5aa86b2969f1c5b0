import binomialCdf from '@stdlib/stats-base-dists-binomial-cdf';
import normalQuantile from '@stdlib/stats-base-dists-normal-quantile';
import { beyondChance, byCase, type CaseRuns, rulesOut, type Totals, totalsOf } from '../statistics/paired-runs.ts';
import { exactTest } from '../statistics/tables.ts';
import { MOST_ROUNDS } from '../suite/fresh-plan.ts';
import { fellByMore, reaches } from './gate.ts';
import { breach, type Limits } from './suite.ts';

// Tells noise from a break in one category of the golden set. docs/statistics.md gives the method and its error rates.

/** A pass on fresh runs must rule out a drop of this many points more than the rule allows. */
export const MARGIN = 2;

/** The chance of failing an equal candidate. Each category takes an equal share, and so does each look at it. */
const FALSE_FAILURES = 0.05;
/** How a must-pass category divides its share. Any other is tested only for a drop. */
const SHARES: Record<Break, number> = { drop: 0.6, floor: 0.2, case: 0.2 };

/** Standard errors by which fresh runs must clear the margin. Over all the rounds, that is about 95% confidence. */
const Z_FRESH_PASS = 1.8;
/** First runs that keep the rule are looked at again unless they clear the margin by this much. */
const Z_FIRST_PASS = 1;

/** `drop`: the category fell. `floor`: it is below its floor. `case`: a must-pass case broke, and nothing made up for it. */
export type Break = 'drop' | 'floor' | 'case';

/** `open` asks for another round of fresh runs, and `undecided` is the same after the last one. */
export type Decision = { outcome: 'pass' | 'open' | 'undecided' } | { outcome: 'break'; by: Break };

export interface Terms extends Limits {
  /** How many categories the suite has. */
  categories: number;
}

/** The first runs raised the doubt, so they are a selected sample, and have no part in what fresh runs measure. */
export function decide(first: CaseRuns[], fresh: CaseRuns[][], terms: Terms): Decision {
  return fresh.length === 0 ? onFirstRuns(first, terms) : onFreshRuns(first, fresh, terms);
}

function onFirstRuns(cases: CaseRuns[], terms: Terms): Decision {
  const totals = totalsOf(cases);
  if (breach(totals.baseline, totals.candidate, terms)) {
    const by = fell(totals, terms) ? 'drop' : belowFloorAtFirst(totals, terms) ? 'floor' : undefined;
    return by ? { outcome: 'break', by } : { outcome: 'open' };
  }
  if (terms.floor !== undefined && cases.some(stoppedPassing)) return { outcome: 'open' };
  const nothingLost = cases.every(({ runs, baseline, candidate }) => candidate === runs || baseline + candidate === 0);
  const settled = nothingLost || totals.varianceSeen === 0 || clearsMargin(totals, terms, Z_FIRST_PASS);
  return { outcome: settled ? 'pass' : 'open' };
}

export function stoppedPassing({ baseline, candidate }: CaseRuns): boolean {
  return baseline > 0 && candidate === 0;
}

/** Whether one release both passed and failed the case. */
export function isFlaky({ runs, baseline, candidate }: CaseRuns): boolean {
  return [baseline, candidate].some((passed) => passed > 0 && passed < runs);
}

function onFreshRuns(first: CaseRuns[], fresh: CaseRuns[][], terms: Terms): Decision {
  const totals = totalsOf(fresh.flat());
  const last = fresh.length >= MOST_ROUNDS;
  const error = Math.sqrt(totals.varianceIfAlike);
  if (fell(totals, terms, last)) return { outcome: 'break', by: 'drop' };

  // One case of a thousand is far inside the margin, so the cases that the first runs point to are tested by themselves.
  const { broken, fixed } = flippedCases(first, fresh, terms);
  const madeUpFor = -totals.lost > zOf(chanceAllowed('case', terms)) * error;
  const unmatched = last ? broken.sure > fixed.sure && !madeUpFor : broken.sure > fixed.possible && totals.lost > 0;
  if (unmatched) return { outcome: 'break', by: 'case' };
  if (belowFloorAfresh(totals, terms, [...byCase([first, ...fresh]).values()]))
    return { outcome: 'break', by: 'floor' };

  // While rounds remain, runs that point to a drop are not passed merely because the drop would be small.
  const leansWorse = totals.lost > 2 * error && fellByMore(totals.baseline, totals.candidate, allowedDrop(terms));
  const waits = !last && (leansWorse || (broken.possible > fixed.sure && !madeUpFor));
  if (!waits && clearsMargin(totals, terms, Z_FRESH_PASS)) return { outcome: 'pass' };
  return { outcome: last ? 'undecided' : 'open' };
}

export function allowedDrop({ floor, maxDrop }: Limits): number {
  return floor === undefined ? maxDrop : 0;
}

function chanceAllowed(test: Break, { categories, floor }: Terms): number {
  return ((floor === undefined ? 1 : SHARES[test]) * FALSE_FAILURES) / categories / (1 + MOST_ROUNDS);
}

function zOf(chance: number): number {
  return normalQuantile(1 - chance, 0, 1);
}

/** A real drop may still be one that the rule allows. Until the last round, it must be clearly past the limit. */
function fell(totals: Totals, terms: Terms, last = false): boolean {
  const { baseline, candidate, lost, varianceSeen } = totals;
  const excess = lost - (allowedDrop(terms) * baseline.runs) / 100;
  const z = zOf(chanceAllowed('drop', terms));
  return (
    fellByMore(baseline, candidate, allowedDrop(terms)) &&
    beyondChance(totals, z) &&
    (last || excess >= z * Math.sqrt(varianceSeen))
  );
}

/** However the failures are spread over the cases, their count varies no more than a binomial one (Hoeffding, 1956). */
function belowFloorAtFirst({ candidate, varianceIfAlike }: Totals, terms: Terms): boolean {
  const { floor = 0 } = terms;
  const chance = (): number => binomialCdf(candidate.passed, candidate.runs, floor / 100);
  return !reaches(candidate, floor) && (varianceIfAlike === 0 || chance() <= chanceAllowed('floor', terms));
}

function belowFloorAfresh(totals: Totals, terms: Terms, sofar: CaseRuns[]): boolean {
  const { candidate } = totals;
  const { floor = 0 } = terms;
  const short = (floor * candidate.runs) / 100 - candidate.passed;
  return (
    !reaches(candidate, floor) && (!sofar.some(isFlaky) || rulesOut(totals, short, zOf(chanceAllowed('floor', terms))))
  );
}

function clearsMargin(totals: Totals, terms: Terms, z: number): boolean {
  const { candidate, lost } = totals;
  const runsIn = (points: number): number => (points * candidate.runs) / 100;
  if (!rulesOut(totals, runsIn(allowedDrop(terms) + MARGIN) - lost, z)) return false;
  const { floor } = terms;
  return (
    floor === undefined || (reaches(candidate, floor) && rulesOut(totals, candidate.passed - runsIn(floor - MARGIN), z))
  );
}

interface Flipped {
  sure: number;
  /** Those too that the fresh runs have neither confirmed nor contradicted. */
  possible: number;
}

/** Counts the must-pass cases that only one release passed in the first runs, and that still differ on fresh runs. */
function flippedCases(first: CaseRuns[], fresh: CaseRuns[][], terms: Terms): Record<'broken' | 'fixed', Flipped> {
  const again = byCase(terms.floor === undefined ? [] : fresh);
  const count = (facing: (one: CaseRuns) => CaseRuns): Flipped => {
    const cases = first.flatMap((one) => (stoppedPassing(facing(one)) && again.get(one.id)) || []).map(facing);
    const isSure = (one: CaseRuns): boolean => chanceOfFall(one) <= chanceAllowed('case', terms) / cases.length;
    return {
      sure: cases.filter(isSure).length,
      possible: cases.filter((one) => stoppedPassing(one) || isSure(one)).length,
    };
  };
  return {
    broken: count((one) => one),
    fixed: count((one) => ({ ...one, baseline: one.candidate, candidate: one.baseline })),
  };
}

/** Fisher's exact test: the chance that one case would fall this far, or further, if the releases were alike. */
export function chanceOfFall({ runs, baseline, candidate }: CaseRuns): number {
  return exactTest([{ baseline: { passed: baseline, runs }, candidate: { passed: candidate, runs } }]);
}
