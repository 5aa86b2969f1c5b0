import { MatchEvidence } from '../../evals/online/alert-evidence.ts';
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

/** The activity has 10 s. With more suites than fit in this, each minute begins with another. */
const BUDGET_MS = 5000;
const HOUR_MS = 3_600_000;
const USUAL_DAYS = 7;

/** Opens or clears each suite's alert on the share of calls that use its prompts. A fault here holds up nothing else. */
export async function checkPromptMatch(db: Database, configs: SuiteConfig[], now: number): Promise<void> {
  const until = Date.now() + BUDGET_MS;
  const first = Math.floor(Math.random() * configs.length);
  for (const config of [...configs.slice(first), ...configs.slice(0, first)]) {
    if (Date.now() > until) return;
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
  const { from, ...latest } = await recentMatching(db, suite, now);
  // With every call recognised, or none compared, nothing can have fallen.
  if (!isOpen && latest.recent.sum === latest.recent.conversations) return [];
  // The days of a fall are no yardstick, either while it lasts or in the week after it.
  const last = await lastMatchAlert(db, suite, new Date(now - USUAL_DAYS * DAY_MS));
  const before = last ? { usual: last.usual, sameHour: NO_MATCH_STATS } : await usualMatching(db, suite, now, from);
  return promptMatchCondition({ ...latest, ...before }, isOpen, dayOf(now, online.timezone));
}

/** The last hour. Where that has too few conversations, the latest of the last day. */
async function recentMatching(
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

/** The week's hours that ended by `from`. */
async function usualMatching(
  db: Database,
  suite: string,
  now: number,
  from: number,
): Promise<Pick<MatchWindows, 'usual' | 'sameHour'>> {
  const hours = await matchStatsBySlice(db, suite, { end: now, count: 24 * USUAL_DAYS + 1, lengthMs: HOUR_MS });
  const before = hours.filter(({ back }) => now - back * HOUR_MS <= from);
  return { usual: poolMatchStats(before), sameHour: poolMatchStats(before.filter(({ back }) => back % 24 === 0)) };
}
