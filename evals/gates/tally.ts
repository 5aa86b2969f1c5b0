import type { Arm } from '../../models/route.ts';
import type { Replay } from '../shadow/replay.ts';

/** What became of a sampled conversation: a shadow's outcomes, or a canary's. */
export type Outcome = Replay['outcome'] | 'pass' | 'fail' | 'error' | 'unscored';

/** How many sampled conversations are alike in all the other fields. */
export interface Tally {
  look: number;
  arm: Arm;
  /** Null while the judge has yet to classify them. */
  category: string | null;
  outcome: Outcome;
  /** Which release failed to answer, when only one of the two did. */
  faulted: Arm | null;
  /** The parts of the candidate that they used, or would have. Null if that was not recorded. */
  reached: string[] | null;
  /** In a shadow: how their side calls came out, and how the baseline's replay did against its own recording. */
  side: Outcome | null;
  control: Outcome | null;
  againstReplay: boolean;
  count: number;
}

export function total(tallies: Tally[], outcome?: Outcome): number {
  return tallies.reduce(
    (sum, tally) => sum + (outcome === undefined || tally.outcome === outcome ? tally.count : 0),
    0,
  );
}

/** A conversation that is not classified yet might belong to any category, so each counts it as unscored. */
export function byCategory(tallies: Tally[], categories: string[]): [name: string, tallies: Tally[]][] {
  const names = new Set([...categories, ...tallies.flatMap(({ category }) => category ?? [])]);
  return [...names].map((name) => [name, tallies.filter(({ category }) => category === name || category === null)]);
}
