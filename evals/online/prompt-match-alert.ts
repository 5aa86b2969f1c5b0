import { formatPercent, pluralize } from '../../util/wording.ts';
import { MatchEvidence, MatchStats } from './alert-evidence.ts';
import type { AlertCondition } from './alerts.ts';

export const MIN_CONVERSATIONS = { recent: 30, usual: 50 };
/** It opens when the share has fallen by this part of itself, and by at least so much of all calls. */
const FALL = { part: 0.2, least: 0.05 };
/** In standard errors. It is asked each minute, so chance must hardly ever be enough. */
const SURE = { opening: 5, clearing: 3 };
/** Where misses are rare, standard errors understate chance. So the fall must also be worth this many conversations. */
const MIN_LOST = 12;

export interface MatchWindows {
  recent: MatchStats;
  /** How many recent conversations were stored while the suite had no prompt. */
  uncompared: number;
  /** The days before, and the same hour of those days. */
  usual: MatchStats;
  sameHour: MatchStats;
}

export const NO_MATCH_STATS: MatchStats = { conversations: 0, sum: 0, squares: 0 };

export function poolMatchStats(all: MatchStats[]): MatchStats {
  const total = (key: keyof MatchStats): number => all.reduce((sum, one) => sum + one[key], 0);
  return { conversations: total('conversations'), sum: total('sum'), squares: total('squares') };
}

const mean = ({ conversations, sum }: MatchStats): number => sum / conversations;
const variance = (shares: MatchStats): number => Math.max(0, shares.squares / shares.conversations - mean(shares) ** 2);

function isWellBelow(recent: MatchStats, usual: MatchStats): boolean {
  return mean(usual) - mean(recent) > Math.max(FALL.least, FALL.part * mean(usual));
}

function hasFallen({ recent, usual, sameHour }: MatchWindows): boolean {
  if (usual.conversations < MIN_CONVERSATIONS.usual || !isWellBelow(recent, usual)) return false;
  if (recent.conversations * (1 - mean(recent) / mean(usual)) < MIN_LOST) return false;
  // A nightly job with instructions of its own lowers the share at the same hour each day.
  if (sameHour.conversations >= MIN_CONVERSATIONS.recent && !isWellBelow(recent, sameHour)) return false;
  const error = Math.sqrt(
    variance(poolMatchStats([recent, usual])) * (1 / recent.conversations + 1 / usual.conversations),
  );
  return mean(usual) - mean(recent) > SURE.opening * error;
}

function hasRecovered({ recent, usual }: MatchWindows): boolean {
  const atLeast = mean(recent) - SURE.clearing * Math.sqrt(variance(recent) / recent.conversations);
  return mean(recent) >= (1 - FALL.part / 2) * mean(usual) && atLeast >= (1 - FALL.part) * mean(usual);
}

/** Too little traffic neither opens it nor closes it. While it is open, `usual` must be what it opened against. */
export function promptMatchCondition(matching: MatchWindows, isOpen: boolean, day: string): AlertCondition[] {
  const { recent, usual, uncompared } = matching;
  const about = { kind: 'prompt_match', day, evidence: { recent, usual } satisfies MatchEvidence } as const;
  if (recent.conversations === 0 && uncompared >= MIN_CONVERSATIONS.recent)
    return [{ ...about, holds: false, text: 'The suite has no prompt to recognise any more.' }];
  if (recent.conversations < MIN_CONVERSATIONS.recent) return [];
  const holds = isOpen ? !hasRecovered(matching) : hasFallen(matching);
  if (!holds && !isOpen) return [];
  const figures = `${formatPercent(mean(recent), 0)} of the calls in ${pluralize(recent.conversations, 'recent conversation')} used one of the suite's prompts, against ${formatPercent(mean(usual), 0)} before.`;
  const advice = ` The rest go out as the app built them, so a prompt that was rolled out does not reach them. "changeover check" shows the system messages that are not recognised: make the suite's prompts match them, and apply.`;
  return [{ ...about, holds, text: holds ? figures + advice : figures }];
}
