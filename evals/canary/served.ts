import type { Arm } from '../../models/route.ts';
import { plainCategory } from '../../traffic/names.ts';
import type { Counts, Objection } from '../gates/gate.ts';
import type { Sides } from '../gates/suite.ts';
import { unseenObjection } from '../gates/unseen.ts';
import { NO_CATEGORY } from '../online/judging.ts';
import { exactTest } from '../statistics/tables.ts';
import { badCounts } from './measures.ts';

// A canary's sample is drawn by category, so these questions are asked of all that was served.

/** Conversations that are alike in the other fields, drawn or not. */
export interface Served {
  arm: Arm;
  /** By its plain name. */
  category: string | null;
  /** The judge gave it its category, and not the app or a tool's rule. It does so for a random part of the rest. */
  classified: boolean;
  textLost: boolean;
  count: number;
}

/** These only block, so they count only at the look that ends the step, and at the switch. */
const CHANCE = 0.01;
const MOST_SHRINKING = 1.25;

export const countOf = (served: Served[]): number => served.reduce((sum, { count }) => sum + count, 0);

function sidesOf(served: Served[], passes: (one: Served) => boolean): Sides {
  const counts = (arm: Arm): Counts => {
    const own = served.filter((one) => one.arm === arm);
    return { passed: countOf(own.filter(passes)), runs: countOf(own), unscored: 0 };
  };
  return { baseline: counts('baseline'), candidate: counts('candidate') };
}

export function lostTextObjection(served: Served[]): Objection | undefined {
  const sides = sidesOf(served, ({ textLost }) => !textLost);
  if (exactTest([sides]) >= CHANCE) return undefined;
  const message = `Some of the candidate's text could not be stored in ${badCounts(sides)}. See \`changeover traffic stats\`, and check traffic.redact.patterns.`;
  return { ...unseenObjection(sides.candidate, message), topic: 'lost text' };
}

/** A candidate that skips the tool which marks a category is judged by another rubric there, or by none. */
export function shrinkingObjection(served: Served[], categories: string[]): Objection | undefined {
  const tables = categories.flatMap((name) => {
    const isIn = ({ category }: Served): boolean => category === plainCategory(name);
    const labelled = sidesOf(served, (one) => isIn(one) && !one.classified);
    const judged = served.filter(({ classified }) => classified);
    return [labelled, sidesOf(judged, isIn)].map((sides) => ({ name, sides }));
  });
  const rate = ({ passed, runs }: Counts): number => passed / runs;
  const shrunk = tables.find(
    ({ sides }) =>
      rate(sides.baseline) > MOST_SHRINKING * rate(sides.candidate) && exactTest([sides]) < CHANCE / tables.length,
  );
  if (!shrunk) return undefined;
  const { baseline, candidate } = shrunk.sides;
  const message = `${shrunk.name} has ${candidate.passed} of the candidate's ${candidate.runs} conversations, and ${baseline.passed} of the baseline's ${baseline.runs}. The rest escape its rubric. Check whether the candidate still calls the tools that mark it.`;
  const size = 1 - rate(candidate) / rate(baseline);
  return { topic: 'shrinking', size, verdict: 'inconclusive', cause: 'unseen', message };
}

/** Each category's share of the candidate's traffic. Empty while that cannot be told. */
export function mixOf(served: Served[], categories: string[]): Map<string, number> {
  const names = [...categories, NO_CATEGORY];
  const own = served.filter(({ arm }) => arm === 'candidate');
  const known = own.filter(({ category }) => names.some((name) => plainCategory(name) === category));
  const [classified, unknown] = [countOf(known.filter((one) => one.classified)), countOf(own) - countOf(known)];
  if (known.length === 0 || (unknown > 0 && classified === 0)) return new Map();
  const weighted = known.map((one) => ({ ...one, count: one.count * (one.classified ? 1 + unknown / classified : 1) }));
  return new Map(
    names.map((name) => [
      name,
      countOf(weighted.filter(({ category }) => category === plainCategory(name))) / countOf(own),
    ]),
  );
}
