import { ToolName } from '../../project/schema/config.ts';
import { pluralize } from '../../util/wording.ts';
import type { Objection } from '../gates/gate.ts';
import { countTallies, type Tally } from '../gates/tally.ts';
import { exactTest } from '../statistics/contingency-tables.ts';
import { signTest } from '../statistics/sign-test.ts';
import type { WriteDifference } from './recording.ts';

// No write runs in a shadow, but each would in the canary. The baseline does not repeat its own recording exactly either,
// so its replay sets the level that is usual.

/** Shared among the kinds of write, in each of the two tests. */
const CHANCE = 0.01;

/** So many against none count whatever the chance. Where the baseline never wavers on a tool, one extra call does. */
const ENOUGH = 3;

/** The control grows until it would hold so many such writes, if the baseline made them as often as the candidate. */
const EXPECTED_IN_CONTROL = 5;

const [EXTRA, CHANGED, LEFT_OUT] = ['called', 'gave other arguments to', 'left out'];

/** Each tool is counted alone, or a refund could hide among notes whose wording always differs. */
export function writeKinds(writes: WriteDifference[]): string[] {
  const how = ({ candidate, baseline }: WriteDifference): string =>
    candidate === undefined ? LEFT_OUT : baseline === undefined ? EXTRA : CHANGED;
  // A model can write anything as a name, and these go into evidence, which holds no free text.
  const tool = ({ name }: WriteDifference): string => ToolName.safeParse(name).data ?? 'an_unknown_tool';
  return [...new Set(writes.map((write) => `${how(write)} ${tool(write)}`))].sort();
}

const isUnasked = (kind: string): boolean => !kind.startsWith(LEFT_OUT);

const toolOf = (kind: string): string => kind.slice(kind.lastIndexOf(' ') + 1);

const kindsIn = (tallies: Tally[]): string[] => [...new Set(tallies.flatMap(({ writes }) => writes ?? []))].sort();

const having = (tallies: Tally[], side: 'writes' | 'controlWrites', kind: string): number =>
  countTallies(tallies.filter((tally) => tally[side]?.includes(kind)));

/** How many writes of a kind it takes to block, when the baseline's replay has none. */
function fewest(tallies: Tally[], kind: string): number {
  if (!isUnasked(kind)) return Infinity;
  // A write that is in the recording and that a replay leaves out shows a baseline that makes it by chance.
  const leftOut = `${LEFT_OUT} ${toolOf(kind)}`;
  const wavers = having(tallies, 'writes', leftOut) + having(tallies, 'controlWrites', leftOut) > 0;
  return kind.startsWith(EXTRA) && !wavers ? 1 : ENOUGH;
}

/** How many of a category's conversations the baseline must replay, for its writes to be set beside the candidate's. */
export function controlSizeForWrites(tallies: Tally[]): number {
  const unexplained = kindsIn(tallies).flatMap((kind) => {
    const [ours, theirs] = [having(tallies, 'writes', kind), having(tallies, 'controlWrites', kind)];
    const couldBeMore = ours > EXPECTED_IN_CONTROL && theirs < EXPECTED_IN_CONTROL;
    return couldBeMore || (theirs === 0 && isUnasked(kind)) ? ours : [];
  });
  const rarest = Math.min(...unexplained);
  return Math.ceil((EXPECTED_IN_CONTROL * countTallies(tallies)) / rarest);
}

/** `categories` holds each one's tallies. Whether a write was right is for a person to say, so this never fails the step. */
export function writesObjection(categories: Tally[][]): Objection | undefined {
  const all = categories.flat();
  const kinds = kindsIn(all);
  const chance = CHANCE / kinds.length;
  const found = kinds.flatMap((kind) =>
    [beyondControl(categories, kind, chance) ?? [], disliked(all, kind, chance) ?? []].flat(),
  );
  if (found.length === 0) return undefined;
  const message = `${found.join(' ')} Read the writes before any can run.`;
  return { topic: 'writes', verdict: 'inconclusive', cause: 'worse', mustPass: false, message };
}

function beyondControl(categories: Tally[][], kind: string, chance: number): string | undefined {
  const tables = categories.map((own) => {
    const counts = (side: 'writes' | 'controlWrites'): { passed: number; runs: number } => {
      const runs = countTallies(own.filter((tally) => tally[side] !== null));
      return { passed: runs - having(own, side, kind), runs };
    };
    return { baseline: counts('controlWrites'), candidate: counts('writes') };
  });
  const all = categories.flat();
  const [ours, theirs] = [having(all, 'writes', kind), having(all, 'controlWrites', kind)];
  if (!(theirs === 0 && ours >= fewest(all, kind)) && exactTest(tables) >= chance) return undefined;
  const of = (arm: 'baseline' | 'candidate'): number => tables.reduce((sum, table) => sum + table[arm].runs, 0);
  return `Unlike the recording, the candidate ${kind} in ${ours} of ${pluralize(of('candidate'), 'conversation')}, and the baseline's replay in ${theirs} of ${of('baseline')}.`;
}

function disliked(tallies: Tally[], kind: string, chance: number): string | undefined {
  const withKind = (test: (one: string) => boolean): Tally[] => tallies.filter(({ writes }) => writes?.some(test));
  const lost = countTallies(
    withKind((one) => one === kind),
    'loss',
  );
  // An equal candidate wins as often by differing on the same tool.
  const won = countTallies(
    withKind((one) => toolOf(one) === toolOf(kind)),
    'win',
  );
  const least = having(tallies, 'controlWrites', kind) > 0 ? ENOUGH : fewest(tallies, kind);
  if (!isUnasked(kind) || (!(won === 0 && lost >= least) && signTest(won, lost) >= chance)) return undefined;
  return `The judge preferred the answer without the candidate's ${toolOf(kind)} in ${pluralize(lost, 'conversation')}.`;
}
