import type { Arm } from '../../traffic/route.ts';
import type { ConversationReplay } from '../shadow/replay.ts';
import { groupBy } from './gate.ts';

/** What became of a sampled conversation: a shadow's outcomes, or a canary's. */
export type SampleOutcome = ConversationReplay['outcome'] | 'pass' | 'fail' | 'error' | 'unseen' | 'unscored';

/** Why the judge did not see all that a canary's conversation was served. */
export type UnseenReason = 'abandoned' | 'timeout' | 'media' | 'text_lost' | 'too_long' | 'no_rubric' | 'choices';

/** How many sampled conversations are alike in all the other fields. */
export interface Tally {
  look: number;
  arm: Arm;
  /** Null while the judge has yet to classify them. */
  category: string | null;
  outcome: SampleOutcome;
  /** In a shadow, which release failed to answer when only one did. In a canary, their arm if a call ended in an error. */
  faulted: Arm | null;
  /** The parts of the candidate that they used, or would have. Null if that was not recorded. */
  reached: string[] | null;
  /** In a shadow: how their side calls came out, and how the baseline's replay did against its own recording. */
  side: SampleOutcome | null;
  control: SampleOutcome | null;
  /** Where they used several prompts, how each came out. */
  byPrompt: Record<string, SampleOutcome> | null;
  againstReplay: boolean;
  /** The kinds of write in which the candidate, and the baseline's replay, differed from the recording. */
  writes: string[] | null;
  controlWrites: string[] | null;
  /** In a canary. Where part of a conversation was seen, it also has that part's grade. */
  unseen: UnseenReason | null;
  count: number;
}

export function countTallies(tallies: Tally[], outcome?: SampleOutcome): number {
  return tallies.reduce(
    (sum, tally) => sum + (outcome === undefined || tally.outcome === outcome ? tally.count : 0),
    0,
  );
}

/** A conversation that is not classified yet might belong to any category, so each counts it as unscored. */
export function talliesByCategory(tallies: Tally[], categories: string[]): [name: string, tallies: Tally[]][] {
  const names = new Set([...categories, ...tallies.flatMap(({ category }) => category ?? [])]);
  return [...names].map((name) => [name, tallies.filter(({ category }) => category === name || category === null)]);
}

/** A prompt that decided fewer conversations than this could not fail, and would only use up the others' chance. */
const LEAST_DECIDED = 5;

/** The same conversations by each prompt alone, so that a better title cannot make up for a worse answer. */
export function talliesByPrompt(tallies: Tally[]): [prompt: string, tallies: Tally[]][] {
  const split = tallies.flatMap((tally) =>
    Object.entries(tally.byPrompt ?? {}).map(([prompt, outcome]) => ({ ...tally, prompt, outcome, faulted: null })),
  );
  const unscored = tallies.filter(({ outcome }) => outcome === 'unscored');
  return [...groupBy(split, ({ prompt }) => prompt)].flatMap(([prompt, own]): [string, Tally[]][] =>
    countTallies(own, 'win') + countTallies(own, 'loss') < LEAST_DECIDED ? [] : [[prompt, [...own, ...unscored]]],
  );
}
