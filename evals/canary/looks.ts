import { type Counts, type Gate, groupBy, type Reach } from '../gates/gate.ts';
import { partlyReached, reachOf, uses } from '../gates/reach.ts';
import type { Sides } from '../gates/suite.ts';
import { byCategory, type Tally, total } from '../gates/tally.ts';

/** A canary's judged conversations, look by look. */
export interface Looks {
  categories: [name: string, looks: Sides[]][];
  /** Here a conversation passes unless a request of it ended in an error. One that got no answer is in no category. */
  answered: Sides[];
  reach: Reach[];
  /** For each changed part that only some conversations used, those alone. */
  reached: [part: string, looks: Sides[]][];
}

export function looksOf(tallies: Tally[], categories: string[], changed: string[] = []): Looks {
  const inOrder = tallies.toSorted((a, b) => a.look - b.look);
  const byLook = (own: Tally[]): Sides[] => [...groupBy(own, ({ look }) => String(look)).values()].map(sidesOf);
  const graded = inOrder.filter(({ outcome }) => outcome !== 'error');
  const reach = reachOf(
    changed,
    graded.filter(({ arm, outcome }) => arm === 'candidate' && outcome !== 'unscored'),
  );
  return {
    reach,
    reached: partlyReached(reach).map((part) => [part, byLook(graded.filter((tally) => uses(tally, part)))]),
    categories: byCategory(graded, categories).map(([name, own]) => [name, byLook(own)]),
    answered: byLook(
      inOrder.map((tally) => ({ ...tally, outcome: tally.outcome === 'error' || tally.faulted ? 'fail' : 'pass' })),
    ),
  };
}

function sidesOf(tallies: Tally[]): Sides {
  const counts = (side: string): Counts => {
    const own = tallies.filter(({ arm }) => arm === side);
    return { passed: total(own, 'pass'), runs: total(own), unscored: total(own, 'unscored') };
  };
  return { baseline: counts('baseline'), candidate: counts('candidate') };
}

const NOTHING: Sides = {
  baseline: { passed: 0, runs: 0, unscored: 0 },
  candidate: { passed: 0, runs: 0, unscored: 0 },
};

function plus(a: Sides, b: Sides): Sides {
  const add = (x: Counts, y: Counts): Counts => ({
    passed: x.passed + y.passed,
    runs: x.runs + y.runs,
    unscored: x.unscored + y.unscored,
  });
  return a === NOTHING ? b : { baseline: add(a.baseline, b.baseline), candidate: add(a.candidate, b.candidate) };
}

export function sumOf(looks: Sides[]): Sides {
  return looks.reduce(plus, NOTHING);
}

/** Joins each look to those that follow until both arms have `least` conversations. `rest` is what is left at the end. */
export function joined(looks: Sides[], least: number): { tables: Sides[]; rest: Sides } {
  const tables: Sides[] = [];
  let rest = NOTHING;
  for (const look of looks) {
    rest = plus(rest, look);
    if (rest.baseline.runs < least || rest.candidate.runs < least) continue;
    tables.push(rest);
    rest = NOTHING;
  }
  return { tables, rest };
}

/** Fewer, larger tables that hold every conversation, for the tests that are not read at every look. */
export function coarse(looks: Sides[]): Sides[] {
  const { tables, rest } = joined(looks, 10);
  const last = plus(tables.pop() ?? NOTHING, rest);
  return last.baseline.runs > 0 && last.candidate.runs > 0 ? [...tables, last] : [];
}

/** What was gathered under a wrong split is no evidence, and an extension starts afresh. */
export function countedTallies(tallies: Tally[], verdicts: { look: number; gate: Gate }[]): Tally[] {
  const spoilt = verdicts.findLast(({ gate }) => gate.findings.some(({ topic }) => topic === 'split'))?.look ?? 0;
  return tallies.filter(({ look }) => look > spoilt);
}
