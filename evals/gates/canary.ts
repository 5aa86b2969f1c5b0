import { CONFIDENCE, falseStopsOf, SEQUENTIAL_PART } from '../canary/design.ts';
import { coarse, joined, type Looks, sumOf } from '../canary/looks.ts';
import { NO_CATEGORY } from '../online/judging.ts';
import { evidenceOfDrop, exactTest, largestDropOver } from '../statistics/tables.ts';
import { rubricFor, type Suite } from '../suite.ts';
import { atBest, type Counts, floorOf, type Gate, gateOf, type Objection } from './gate.ts';
import { LEAST_REACHED, reachNotes, reachObjection } from './reach.ts';
import type { Sides } from './suite.ts';

/** Conversations that fit no category have no rubric, so a canary with more of them than this has seen too little. */
const MOST_UNCATEGORISED = 0.2;

export interface CanaryCategory extends Sides {
  /** The largest drop in points that is not ruled out. Null with no rubric: then only a fault fails a conversation. */
  largestDrop: number | null;
}

export type CanaryGate = Gate<CanaryCategory> & { answered: Sides };

export interface Reading {
  /** The drop to rule out: `early` while the canary may go on, and `final` once its time has been up. */
  bar: 'early' | 'final';
  /** Set when its time is up, to the number of closing tests that it has already had. */
  closing?: number;
  /** What else stands against it, such as its cost. */
  objections?: Objection[];
}

interface Test {
  /** The evidence at which the test at every look fails it. */
  threshold: number;
  /** The chance below which the closing test fails it. Zero at any other look. */
  closingChance: number;
  limit: number;
  z: number;
}

export function canaryGate(
  looks: Looks,
  suite: Pick<Suite, 'config' | 'rubrics'>,
  { bar, closing, objections = [] }: Reading,
): CanaryGate {
  const { config } = suite;
  // An extension brings another closing test, and all of them together stay within the one budget.
  const closingPart = closing === undefined ? 0 : (1 - SEQUENTIAL_PART) * (closing === 0 ? 0.9 : 0.1 / 2 ** closing);
  const testFor = (name?: string): Test => {
    // The tests over all categories share one chance.
    const falseStops = falseStopsOf(config, name) / (name === undefined ? 1 + looks.reached.length : 1);
    return {
      threshold: 1 / (SEQUENTIAL_PART * falseStops),
      closingChance: closingPart * falseStops,
      limit: config.rollout.canary.rule_out[bar],
      z: CONFIDENCE[bar],
    };
  };
  const answered = sumOf(looks.answered);

  const rows = looks.categories.map(([name, own]): [string, CanaryCategory, Objection | undefined] => {
    const sides = sumOf(own);
    const { objection, largestDrop } = judge(own, sides, testFor(name));
    if (rubricFor(suite, name)) return [name, { ...sides, largestDrop }, objection];
    const few =
      name === NO_CATEGORY &&
      sides.candidate.runs - sides.candidate.unscored <= MOST_UNCATEGORISED * answered.candidate.passed;
    const message =
      name === NO_CATEGORY
        ? 'too many conversations fit no category, and none of those was judged'
        : 'has no rubric, so its live answers were not judged';
    // More traffic would not help, and a must-pass category cannot be overridden.
    const unjudged: Objection = {
      verdict: 'inconclusive',
      cause: floorOf(config.gate, name) === undefined ? 'thin' : 'broken',
      message,
    };
    return [
      name,
      { ...sides, largestDrop: null },
      objection?.verdict === 'fail' ? objection : few ? undefined : unjudged,
    ];
  });

  const errors =
    answered.candidate.passed < answered.candidate.runs && judge(looks.answered, answered, testFor()).objection;
  const count = ({ passed, runs }: Counts): string => `${runs - passed} of ${runs}`;
  const message = `The candidate had errors or gave no answer in ${count(answered.candidate)} conversations, against the baseline's ${count(answered.baseline)}.`;
  const reach = looks.reach.flatMap((one) => {
    const own = looks.reached.find(([part]) => part === one.part)?.[1];
    const found = own && judge(own, sumOf(own), testFor()).objection;
    const there = found && {
      ...found,
      topic: `reach of ${one.part}`,
      mustPass: false,
      message: `Where the candidate's ${one.part} came into it: ${found.message}.`,
    };
    return (there?.verdict === 'fail' ? there : (reachObjection(one, LEAST_REACHED, 'conversation') ?? there)) ?? [];
  });
  return {
    ...gateOf(config.gate, rows, [
      ...(errors ? [{ ...errors, topic: 'errors', message }] : []),
      ...reach,
      ...objections,
    ]),
    answered,
    reach: looks.reach,
    notes: reachNotes(looks.reach, 'conversation'),
  };
}

/** Unscored conversations are taken each way in turn: for the candidate when it might fail, and against it when it might pass. */
function judge(
  looks: Sides[],
  { baseline, candidate }: Sides,
  test: Test,
): { objection?: Objection; largestDrop: number } {
  const unscored = baseline.unscored + candidate.unscored;
  const favouring = (arm: keyof Sides): Sides[] =>
    unscored === 0 ? looks : looks.map((look) => ({ ...look, [arm]: atBest(look[arm]) }));
  const [best, worst] = [favouring('candidate'), favouring('baseline')];
  const largestDrop = largestDropOver(coarse(worst), test.z);
  const counts = `${candidate.passed} of ${candidate.runs} against the baseline's ${baseline.passed} of ${baseline.runs}`;

  if (fails(best, test))
    return {
      largestDrop,
      objection: { verdict: 'fail', cause: 'worse', message: `passed ${counts}, too far apart to be chance` },
    };
  const couldPass = unscored > 0 && largestDrop > test.limit && largestDropOver(coarse(best), test.z) <= test.limit;
  if (couldPass || (unscored > 0 && fails(worst, test))) {
    return {
      largestDrop,
      objection: {
        verdict: 'inconclusive',
        cause: 'broken',
        message: `${unscored} unscored conversations could decide it either way`,
      },
    };
  }
  if (largestDrop <= test.limit) return { largestDrop };
  return {
    largestDrop,
    objection: {
      verdict: 'inconclusive',
      cause: 'thin',
      message: `${counts} does not rule out a drop of ${test.limit} points`,
    },
  };
}

function fails(looks: Sides[], { threshold, closingChance }: Test): boolean {
  return (
    evidenceOfDrop(joined(looks, 1).tables) >= threshold ||
    (closingChance > 0 && exactTest(coarse(looks)) < closingChance)
  );
}
