import { z } from 'zod';
import { groupBy } from '../../util/lists.ts';
import { countTallies, type Tally, talliesByPrompt } from '../gates/tally.ts';
import { signTest } from '../statistics/sign-test.ts';
import { controlSizeForWrites } from './writes.ts';

// A replay can itself cause losses, since it is redacted and holds another provider's ids. So the baseline is replayed
// too, as a control. Conversations are taken in a random order that is fixed before any judging, and the results affect
// only how many are taken.

/** Every category replays at least this many conversations as a control, whatever the candidate's results. */
const MIN_CONTROL_SIZE = 20;
const ALPHA = 0.05;
/**
 * The control is sized so that, if the replay caused the candidate's losses, it shows them at this many standard
 * errors.
 */
const CONTROL_Z = 3;

export const WinCounts = z.object({ wins: z.number(), ties: z.number(), losses: z.number() });
export type WinCounts = z.infer<typeof WinCounts>;

/** How the baseline's replay did against its own recording, in one category. */
export const ControlState = WinCounts.extend({
  /** How many of the category's conversations should have a control replay. */
  wanted: z.number(),
  /** Whether that many have one. */
  complete: z.boolean(),
  /** Whether the candidate must be compared with the baseline's replay instead of the recording. */
  againstReplay: z.boolean(),
});
export type ControlState = z.infer<typeof ControlState>;

interface SignTestResult {
  won: number;
  lost: number;
  chance: number;
}

/** Of the sign tests by which the gate could fail these conversations, returns the one with the smallest p-value. */
function worstSignTest(tallies: Tally[]): SignTestResult {
  const faults = (arm: string): number => countTallies(tallies.filter(({ faulted }) => faulted === arm));
  const pools = [tallies, ...talliesByPrompt(tallies).map(([, group]) => group)];
  const counts = [
    ...pools.map((group) => [countTallies(group, 'win'), countTallies(group, 'loss')]),
    [faults('baseline'), faults('candidate')],
  ];
  const results = counts.map(([won = 0, lost = 0]) => ({ won, lost, chance: signTest(won, lost) }));
  return results.reduce((worst, result) => (result.chance < worst.chance ? result : worst));
}

/** By category. */
export function controlStates(tallies: Tally[]): Map<string, ControlState> {
  const scored = tallies.filter((tally) => tally.category && (tally.outcome !== 'unscored' || tally.againstReplay));
  const losingOverall = worstSignTest(scored).chance < ALPHA;
  const categories = [...groupBy(scored, ({ category }) => category ?? '')];
  return new Map(categories.map(([name, group]) => [name, stateOf(group, losingOverall)]));
}

/** `losingOverall` says that the candidate is losing over all categories together. */
function stateOf(tallies: Tally[], losingOverall: boolean): ControlState {
  const { won, lost, chance } = worstSignTest(tallies);
  const suspect = chance < ALPHA || (losingOverall && lost > won);
  const size = countTallies(tallies);
  const needed = suspect ? Math.ceil((CONTROL_Z ** 2 * size * (lost + won)) / (lost - won) ** 2) : 0;

  const count = (outcome: string): number => countTallies(tallies.filter(({ control }) => control === outcome));
  const [wins, ties, losses] = [count('win'), count('tie'), count('loss')];
  const lopsided = Math.min(signTest(wins, losses), signTest(losses, wins)) < ALPHA;
  const againstReplay = tallies.some((tally) => tally.againstReplay) || lopsided || (suspect && losses > wins);
  const wanted = Math.min(
    size,
    Math.max(againstReplay ? 0 : Math.max(MIN_CONTROL_SIZE, needed), controlSizeForWrites(tallies)),
  );
  const complete = countTallies(tallies.filter(({ control }) => control !== null)) >= wanted;
  return { wins, ties, losses, wanted, complete, againstReplay };
}

/** Tells the approver of each category in which the candidate was compared with the baseline's replay. */
export function controlNotes(states: Map<string, ControlState>): string[] {
  return [...states].flatMap(([name, { wins, ties, losses, againstReplay }]) =>
    againstReplay
      ? `${name}: replayed, the baseline lost to its own recording in ${losses} of ${wins + ties + losses} conversations and won ${wins}, so the candidate was compared with the baseline's replay. Where a replay trips both up, they tie and only the canary can tell them apart. If redaction is the cause, see traffic.redact.keep.`
      : [],
  );
}
