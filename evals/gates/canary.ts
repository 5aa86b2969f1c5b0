import { NO_CATEGORY } from '../online.ts';
import { largestDrop, Z } from '../statistics/intervals.ts';
import { evidenceOfDrop } from '../statistics/sequential.ts';
import { rubricFor, type Suite } from '../suite.ts';
import { atBest, type Counts, floorOf, type Gate, gateOf, groupBy, type Objection } from './gate.ts';
import type { Sides } from './suite.ts';
import { byCategory, type Tally, total } from './tally.ts';

/** The chance of ever stopping a healthy candidate. A must-pass category gets three shares of it to another's one. */
const FALSE_STOPS = 0.05;
const MUST_PASS_SHARES = 3;

/** An early pass is tried at every look, so each try is held to more than the closing one. */
const CONFIDENCE = { early: Z.oneSided99, final: Z.oneSided95 };

/** Conversations that fit no category have no rubric, so a canary with more of them than this has seen too little. */
const MOST_UNCATEGORISED = 0.2;

export interface CanaryCategory extends Sides {
  /** The largest drop in points that is not ruled out. Null with no rubric: then only a fault fails a conversation. */
  largestDrop: number | null;
}

/** In `answered`, a conversation passes if none of its requests ended in an error. Those that did are in no category. */
export type CanaryGate = Gate<CanaryCategory> & { answered: Sides };

interface Test {
  /** The evidence of a drop at which it fails. */
  threshold: number;
  limit: number;
  z: number;
}

/** `bar` picks the drop to rule out: `early` while the canary may go on, `final` once its time is up. */
export function canaryGate(
  tallies: Tally[],
  suite: Pick<Suite, 'config' | 'rubrics'>,
  bar: 'early' | 'final',
): CanaryGate {
  const { gate: rules, categories, rollout } = suite.config;
  const sharesOf = (name: string): number => (floorOf(rules, name) === undefined ? 1 : MUST_PASS_SHARES);
  // One share each for the errors and for the conversations that fit no category.
  const shares = categories.reduce((sum, name) => sum + sharesOf(name), 2);
  const testFor = (own: number): Test => ({
    threshold: shares / (FALSE_STOPS * own),
    limit: rollout.canary.rule_out[bar],
    z: CONFIDENCE[bar],
  });

  const graded = tallies.filter(({ outcome }) => outcome !== 'error');
  const answers = tallies.map((tally): Tally => ({ ...tally, outcome: tally.outcome === 'error' ? 'fail' : 'pass' }));
  const everyCandidate = sidesOf(graded).candidate.runs;

  const gate = gateOf<CanaryCategory>(
    rules,
    byCategory(graded, categories).map(([name, own]) => {
      const sides = sidesOf(own);
      const test = testFor(sharesOf(name));
      if (rubricFor(suite, name)) {
        const drop = largestDrop(atBest(sides.baseline), sides.candidate, test.z);
        return [name, { ...sides, largestDrop: drop }, regression(own, test) ?? doubt(own, test)];
      }
      const few =
        name === NO_CATEGORY &&
        sidesOf(own.filter(({ category }) => category)).candidate.runs <= MOST_UNCATEGORISED * everyCandidate;
      const message =
        name === NO_CATEGORY
          ? 'too many conversations fit no category, and none of those was judged'
          : 'has no rubric, so its live answers were not judged';
      // More traffic would not help, and a must-pass category cannot be overridden.
      const unjudged: Objection = { verdict: 'inconclusive', cause: sharesOf(name) > 1 ? 'broken' : 'thin', message };
      return [name, { ...sides, largestDrop: null }, regression(own, test) ?? (few ? undefined : unjudged)];
    }),
    errorObjections(answers, testFor(1)),
  );
  return { ...gate, answered: sidesOf(answers) };
}

function regression(tallies: Tally[], { threshold }: Test): Objection | undefined {
  if (evidenceOfDrop(strata(tallies).map((sides) => ({ ...sides, candidate: atBest(sides.candidate) }))) < threshold)
    return undefined;
  const { baseline, candidate } = sidesOf(tallies);
  const message = `passed ${candidate.passed} of ${candidate.runs} against the baseline's ${baseline.passed} of ${baseline.runs}, too far apart to be chance`;
  return { verdict: 'fail', cause: 'worse', message };
}

function doubt(tallies: Tally[], { threshold, limit, z }: Test): Objection | undefined {
  const { baseline, candidate } = sidesOf(tallies);
  const unscored = baseline.unscored + candidate.unscored;
  const ruledOut = largestDrop(atBest(baseline), candidate, z) <= limit;
  const couldFail =
    unscored > 0 &&
    evidenceOfDrop(strata(tallies).map((sides) => ({ ...sides, baseline: atBest(sides.baseline) }))) >= threshold;
  const couldPass = !ruledOut && largestDrop(baseline, atBest(candidate), z) <= limit;
  if (couldFail || couldPass) {
    return {
      verdict: 'inconclusive',
      cause: 'broken',
      message: `${unscored} unscored conversations could decide it either way`,
    };
  }
  const counts = `${candidate.passed} of ${candidate.runs} against the baseline's ${baseline.passed} of ${baseline.runs}`;
  return ruledOut
    ? undefined
    : { verdict: 'inconclusive', cause: 'thin', message: `${counts} does not rule out a drop of ${limit} points` };
}

function errorObjections(answers: Tally[], test: Test): Objection[] {
  const { baseline, candidate } = sidesOf(answers);
  const errors = ({ passed, runs }: Counts): string => `${runs - passed} of ${runs}`;
  const objection = candidate.passed < candidate.runs && (regression(answers, test) ?? doubt(answers, test));
  return objection
    ? [
        {
          ...objection,
          message: `The candidate had errors in ${errors(candidate)} conversations, against the baseline's ${errors(baseline)}.`,
        },
      ]
    : [];
}

/** A look with only one arm in it compares nothing, so it is joined to the looks that follow. */
function strata(tallies: Tally[]): Sides[] {
  const joined: Sides[] = [];
  let open: Tally[] = [];
  for (const look of groupBy(
    tallies.toSorted((a, b) => a.look - b.look),
    (tally) => String(tally.look),
  ).values()) {
    open.push(...look);
    const sides = sidesOf(open);
    if (sides.baseline.runs === 0 || sides.candidate.runs === 0) continue;
    joined.push(sides);
    open = [];
  }
  return joined;
}

function sidesOf(tallies: Tally[]): Sides {
  const counts = (side: string): Counts => {
    const own = tallies.filter(({ arm }) => arm === side);
    return { passed: total(own, 'pass'), runs: total(own), unscored: total(own, 'unscored') };
  };
  return { baseline: counts('baseline'), candidate: counts('candidate') };
}
