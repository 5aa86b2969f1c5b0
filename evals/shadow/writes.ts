import { ToolName } from '../../project/schema/config.ts';
import { pluralize } from '../../util/wording.ts';
import type { Objection } from '../gates/gate.ts';
import { countTallies, type Tally } from '../gates/tally.ts';
import { exactTest } from '../statistics/contingency-tables.ts';
import { signTest } from '../statistics/sign-test.ts';
import type { WriteDifference } from './recording.ts';

// No write runs in a shadow, but each one would run in the canary, so differing writes are shown to a person. The
// baseline does not repeat its own recording exactly either, so its replay sets the normal rate of differences.

/** The false-alarm chance of each of the two tests, split among the kinds of write. */
const CHANCE = 0.01;

/** This many differing writes against none in the control always block, whatever the p-value. */
const ENOUGH = 3;

/** The control is sized to expect this many writes of a kind, if the baseline made them as often as the candidate. */
const EXPECTED_IN_CONTROL = 5;

const [EXTRA, CHANGED, LEFT_OUT] = ['called', 'gave other arguments to', 'left out'];

/**
 * Names each kind of difference, such as "called refund". Tools are counted separately, or a rare refund could hide
 * among notes whose wording always differs.
 */
export function writeKinds(writes: WriteDifference[]): string[] {
  const how = ({ candidate, baseline }: WriteDifference): string =>
    candidate === undefined ? LEFT_OUT : baseline === undefined ? EXTRA : CHANGED;
  // A model can invent any tool name. These names go into evidence, which must hold no free text.
  const tool = ({ name }: WriteDifference): string => ToolName.safeParse(name).data ?? 'an_unknown_tool';
  return [...new Set(writes.map((write) => `${how(write)} ${tool(write)}`))].sort();
}

const isUnasked = (kind: string): boolean => !kind.startsWith(LEFT_OUT);

const toolOf = (kind: string): string => kind.slice(kind.lastIndexOf(' ') + 1);

const kindsIn = (tallies: Tally[]): string[] => [...new Set(tallies.flatMap(({ writes }) => writes ?? []))].sort();

const having = (tallies: Tally[], side: 'writes' | 'controlWrites', kind: string): number =>
  countTallies(tallies.filter((tally) => tally[side]?.includes(kind)));

/**
 * How many writes of a kind it takes to block, when the control has none. A single extra call is enough if the baseline
 * is consistent about that tool.
 */
function fewest(tallies: Tally[], kind: string): number {
  if (!isUnasked(kind)) return Infinity;
  // If a replay ever omits a recorded call to this tool, the baseline may be making that call by chance.
  const leftOut = `${LEFT_OUT} ${toolOf(kind)}`;
  const wavers = having(tallies, 'writes', leftOut) + having(tallies, 'controlWrites', leftOut) > 0;
  return kind.startsWith(EXTRA) && !wavers ? 1 : ENOUGH;
}

/**
 * How many of a category's conversations the baseline must replay, so that its writes can be compared with the
 * candidate's.
 */
export function controlSizeForWrites(tallies: Tally[]): number {
  const unexplained = kindsIn(tallies).flatMap((kind) => {
    const [ours, theirs] = [having(tallies, 'writes', kind), having(tallies, 'controlWrites', kind)];
    const couldBeMore = ours > EXPECTED_IN_CONTROL && theirs < EXPECTED_IN_CONTROL;
    return couldBeMore || (theirs === 0 && isUnasked(kind)) ? ours : [];
  });
  const rarest = Math.min(...unexplained);
  return Math.ceil((EXPECTED_IN_CONTROL * countTallies(tallies)) / rarest);
}

/**
 * `categories` holds each category's tallies. Only a person can say whether a write was right, so this blocks and never
 * fails.
 */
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
  // Count wins on any difference in this tool, since an equally good candidate wins by those as often as it loses.
  const won = countTallies(
    withKind((one) => toolOf(one) === toolOf(kind)),
    'win',
  );
  const least = having(tallies, 'controlWrites', kind) > 0 ? ENOUGH : fewest(tallies, kind);
  if (!isUnasked(kind) || (!(won === 0 && lost >= least) && signTest(won, lost) >= chance)) return undefined;
  return `The judge preferred the answer without the candidate's ${toolOf(kind)} in ${pluralize(lost, 'conversation')}.`;
}
