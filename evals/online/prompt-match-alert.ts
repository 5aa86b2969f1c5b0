import { formatPercent, pluralize } from '../../util/wording.ts';
import { MatchEvidence, MatchStats } from './alert-evidence.ts';
import type { AlertCondition } from './alerts.ts';

export const MIN_CONVERSATIONS = { recent: 30, usual: 50 };
/** The alert opens when the share has fallen both by `relative` of its usual value, and by `absolute` of all calls. */
const MIN_FALL = { relative: 0.2, absolute: 0.05 };
/**
 * The standard errors needed to open and to clear the alert. It is tested every minute, so chance must almost never
 * reach them.
 */
const Z_NEEDED = { opening: 5, clearing: 3 };
/** When misses are rare, standard errors understate chance. So the fall must also amount to this many conversations. */
const MIN_LOST_CONVERSATIONS = 12;

export interface MatchWindows {
  recent: MatchStats;
  /** How many recent conversations were stored while the suite had no prompt. */
  uncompared: number;
  /** The stats of the preceding days, and of this hour on each of those days. */
  usual: MatchStats;
  sameHour: MatchStats;
}

export const NO_MATCH_STATS: MatchStats = { conversations: 0, sum: 0, squares: 0 };

export function poolMatchStats(all: MatchStats[]): MatchStats {
  const total = (key: keyof MatchStats): number => all.reduce((sum, one) => sum + one[key], 0);
  return { conversations: total('conversations'), sum: total('sum'), squares: total('squares') };
}

const mean = ({ conversations, sum }: MatchStats): number => sum / conversations;
const variance = (stats: MatchStats): number => Math.max(0, stats.squares / stats.conversations - mean(stats) ** 2);

function isWellBelow(recent: MatchStats, usual: MatchStats): boolean {
  return mean(usual) - mean(recent) > Math.max(MIN_FALL.absolute, MIN_FALL.relative * mean(usual));
}

function hasFallen({ recent, usual, sameHour }: MatchWindows): boolean {
  if (usual.conversations < MIN_CONVERSATIONS.usual || !isWellBelow(recent, usual)) return false;
  if (recent.conversations * (1 - mean(recent) / mean(usual)) < MIN_LOST_CONVERSATIONS) return false;
  // Ignore a dip that comes at the same hour every day, as from a nightly job with its own instructions.
  if (sameHour.conversations >= MIN_CONVERSATIONS.recent && !isWellBelow(recent, sameHour)) return false;
  const error = Math.sqrt(
    variance(poolMatchStats([recent, usual])) * (1 / recent.conversations + 1 / usual.conversations),
  );
  return mean(usual) - mean(recent) > Z_NEEDED.opening * error;
}

function hasRecovered({ recent, usual }: MatchWindows): boolean {
  const atLeast = mean(recent) - Z_NEEDED.clearing * Math.sqrt(variance(recent) / recent.conversations);
  return mean(recent) >= (1 - MIN_FALL.relative / 2) * mean(usual) && atLeast >= (1 - MIN_FALL.relative) * mean(usual);
}

/**
 * The alert on the share of calls that use the suite's prompts. Too little traffic neither opens nor closes it. While
 * it is open, `usual` must be the figure that it opened against.
 */
export function promptMatchCondition(windows: MatchWindows, isOpen: boolean, day: string): AlertCondition[] {
  const { recent, usual, uncompared } = windows;
  const common = { kind: 'prompt_match', day, evidence: { recent, usual } satisfies MatchEvidence } as const;
  if (recent.conversations === 0 && uncompared >= MIN_CONVERSATIONS.recent)
    return [{ ...common, holds: false, text: 'The suite has no prompt to recognise any more.' }];
  if (recent.conversations < MIN_CONVERSATIONS.recent) return [];
  const holds = isOpen ? !hasRecovered(windows) : hasFallen(windows);
  if (!holds && !isOpen) return [];
  const figures = `${formatPercent(mean(recent), 0)} of the calls in ${pluralize(recent.conversations, 'recent conversation')} used one of the suite's prompts, against ${formatPercent(mean(usual), 0)} before.`;
  const advice = ` The rest go out as the app built them, so a prompt that was rolled out does not reach them. "changeover check" shows the system messages that are not recognised: make the suite's prompts match them, and apply.`;
  return [{ ...common, holds, text: holds ? figures + advice : figures }];
}
