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
const ALPHA = 0.01;

/** This many differing writes against none in the control always block, whatever the p-value. */
const ALWAYS_BLOCKS_AT = 3;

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

const isExtraOrChanged = (kind: string): boolean => !kind.startsWith(LEFT_OUT);

const toolOf = (kind: string): string => kind.slice(kind.lastIndexOf(' ') + 1);

const kindsIn = (tallies: Tally[]): string[] => [...new Set(tallies.flatMap(({ writes }) => writes ?? []))].sort();

const countWithKind = (tallies: Tally[], field: 'writes' | 'controlWrites', kind: string): number =>
  countTallies(tallies.filter((tally) => tally[field]?.includes(kind)));

/**
 * How many writes of a kind it takes to block, when the control has none. A single extra call is enough if the baseline
 * is consistent about that tool.
 */
function blockingCount(tallies: Tally[], kind: string): number {
  if (!isExtraOrChanged(kind)) return Infinity;
  // If a replay ever omits a recorded call to this tool, the baseline may be making that call by chance.
  const leftOut = `${LEFT_OUT} ${toolOf(kind)}`;
  const inconsistent = countWithKind(tallies, 'writes', leftOut) + countWithKind(tallies, 'controlWrites', leftOut) > 0;
  return kind.startsWith(EXTRA) && !inconsistent ? 1 : ALWAYS_BLOCKS_AT;
}

/**
 * How many of a category's conversations the baseline must replay, so that its writes can be compared with the
 * candidate's.
 */
export function controlSizeForWrites(tallies: Tally[]): number {
  const unexplained = kindsIn(tallies).flatMap((kind) => {
    const [candidateCount, controlCount] = [
      countWithKind(tallies, 'writes', kind),
      countWithKind(tallies, 'controlWrites', kind),
    ];
    const couldBeMore = candidateCount > EXPECTED_IN_CONTROL && controlCount < EXPECTED_IN_CONTROL;
    return couldBeMore || (controlCount === 0 && isExtraOrChanged(kind)) ? candidateCount : [];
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
  const alpha = ALPHA / kinds.length;
  const found = kinds.flatMap((kind) =>
    [describeIfOverControl(categories, kind, alpha) ?? [], describeIfJudgedWorse(all, kind, alpha) ?? []].flat(),
  );
  if (found.length === 0) return undefined;
  const message = `${found.join(' ')} Read the writes before any can run.`;
  return { topic: 'writes', verdict: 'inconclusive', cause: 'worse', mustPass: false, message };
}

function describeIfOverControl(categories: Tally[][], kind: string, alpha: number): string | undefined {
  const tables = categories.map((tallies) => {
    const counts = (field: 'writes' | 'controlWrites'): { passed: number; runs: number } => {
      const runs = countTallies(tallies.filter((tally) => tally[field] !== null));
      return { passed: runs - countWithKind(tallies, field, kind), runs };
    };
    return { baseline: counts('controlWrites'), candidate: counts('writes') };
  });
  const all = categories.flat();
  const [candidateCount, controlCount] = [
    countWithKind(all, 'writes', kind),
    countWithKind(all, 'controlWrites', kind),
  ];
  if (!(controlCount === 0 && candidateCount >= blockingCount(all, kind)) && exactTest(tables) >= alpha)
    return undefined;
  const runsOf = (arm: 'baseline' | 'candidate'): number => tables.reduce((sum, table) => sum + table[arm].runs, 0);
  return `Unlike the recording, the candidate ${kind} in ${candidateCount} of ${pluralize(runsOf('candidate'), 'conversation')}, and the baseline's replay in ${controlCount} of ${runsOf('baseline')}.`;
}

function describeIfJudgedWorse(tallies: Tally[], kind: string, alpha: number): string | undefined {
  const withKind = (test: (other: string) => boolean): Tally[] => tallies.filter(({ writes }) => writes?.some(test));
  const lost = countTallies(
    withKind((other) => other === kind),
    'loss',
  );
  // Count wins on any difference in this tool, since an equally good candidate wins by those as often as it loses.
  const won = countTallies(
    withKind((other) => toolOf(other) === toolOf(kind)),
    'win',
  );
  const threshold = countWithKind(tallies, 'controlWrites', kind) > 0 ? ALWAYS_BLOCKS_AT : blockingCount(tallies, kind);
  if (!isExtraOrChanged(kind) || (!(won === 0 && lost >= threshold) && signTest(won, lost) >= alpha)) return undefined;
  return `The judge preferred the answer without the candidate's ${toolOf(kind)} in ${pluralize(lost, 'conversation')}.`;
}
