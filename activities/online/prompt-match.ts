import type { AlertCondition } from '../../evals/online/alerts.ts';
import {
  type MatchWindows,
  MIN_CONVERSATIONS,
  NO_MATCH_STATS,
  poolMatchStats,
  promptMatchCondition,
} from '../../evals/online/prompt-match-alert.ts';
import type { SuiteConfig } from '../../project/schema/config.ts';
import type { Database } from '../../store/database.ts';
import { type Alert, reconcileAlerts } from '../../store/online/alerts.ts';
import { lastMatchAlert, latestMatchStats, matchStatsBySlice } from '../../store/online/prompt-match.ts';
import { log } from '../../telemetry/log.ts';
import { DAY_MS, dayOf } from '../../util/days.ts';
import { errorMessage } from '../../util/errors.ts';

/**
 * The calling activity times out at 10 s, so stop after this long. Each run starts at a random suite, so that none is
 * always left out.
 */
const BUDGET_MS = 5000;
const HOUR_MS = 3_600_000;
const USUAL_DAYS = 7;

/**
 * Opens or clears each suite's alert on the share of calls that use its prompts. Errors are logged and not thrown, so
 * they cannot hold up other routines.
 */
export async function checkPromptMatch(db: Database, configs: SuiteConfig[], now: number): Promise<void> {
  const deadline = Date.now() + BUDGET_MS;
  const first = Math.floor(Math.random() * configs.length);
  for (const config of [...configs.slice(first), ...configs.slice(0, first)]) {
    if (Date.now() > deadline) return;
    await reconcileAlerts(db, config.suite, (tx, open) => conditionsAt(tx, config, open, now)).catch((error: unknown) =>
      log.error(
        { suite: config.suite, error: errorMessage(error) },
        'The share of recognised prompts could not be read',
      ),
    );
  }
}

async function conditionsAt(
  db: Database,
  { suite, online }: SuiteConfig,
  open: Alert[],
  now: number,
): Promise<AlertCondition[]> {
  const isOpen = open.some(({ kind }) => kind === 'prompt_match');
  const { from, ...latest } = await recentStats(db, suite, now);
  // The share cannot have fallen if every call was recognised, or none was compared.
  if (!isOpen && latest.recent.sum === latest.recent.conversations) return [];
  // The days of a fall would lower the usual share. So during an alert, and for a week after it, keep the figure that
  // it opened against.
  const lastAlert = await lastMatchAlert(db, suite, new Date(now - USUAL_DAYS * DAY_MS));
  const before = lastAlert
    ? { usual: lastAlert.usual, sameHour: NO_MATCH_STATS }
    : await usualStats(db, suite, now, from);
  return promptMatchCondition({ ...latest, ...before }, isOpen, dayOf(now, online.timezone));
}

/** The stats of the last hour. If that has too few conversations, the stats of the latest ones within the last day. */
async function recentStats(
  db: Database,
  suite: string,
  now: number,
): Promise<Pick<MatchWindows, 'recent' | 'uncompared'> & { from: number }> {
  const slices = await matchStatsBySlice(db, suite, { end: now, count: 6, lengthMs: HOUR_MS / 6 });
  const [recent, uncompared] = [poolMatchStats(slices), slices.reduce((sum, slice) => sum + slice.uncompared, 0)];
  if (recent.conversations + uncompared >= MIN_CONVERSATIONS.recent) return { recent, uncompared, from: now - HOUR_MS };
  const latest = await latestMatchStats(db, suite, { from: now - DAY_MS, to: now, limit: MIN_CONVERSATIONS.recent });
  return { recent: poolMatchStats([latest]), uncompared: latest.uncompared, from: latest.first?.getTime() ?? now };
}

/** The stats of the last week, from the hours that ended by `from`. */
async function usualStats(
  db: Database,
  suite: string,
  now: number,
  from: number,
): Promise<Pick<MatchWindows, 'usual' | 'sameHour'>> {
  const hours = await matchStatsBySlice(db, suite, { end: now, count: 24 * USUAL_DAYS + 1, lengthMs: HOUR_MS });
  const before = hours.filter(({ back }) => now - back * HOUR_MS <= from);
  return { usual: poolMatchStats(before), sameHour: poolMatchStats(before.filter(({ back }) => back % 24 === 0)) };
}
