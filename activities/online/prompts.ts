import type { SuiteConfig } from '../../evals/config.ts';
import { DAY_MS, dayOf } from '../../evals/days.ts';
import type { Condition } from '../../evals/online/alerts.ts';
import { type MatchEvidence, NO_SHARES, promptMatchCondition } from '../../evals/online/prompt-match.ts';
import { messageOf } from '../../models/errors.ts';
import type { Database } from '../../store/database.ts';
import { type Alert, settleAlerts } from '../../store/online/alerts.ts';
import { lastMatchAlert, recentMatching, USUAL_DAYS, usualMatching } from '../../store/online/prompt-match.ts';
import { log } from '../../telemetry/log.ts';

/** The activity has 10 s. With more suites than fit in this, each minute begins with another. */
const BUDGET_MS = 5000;

/** Opens or clears each suite's alert on the share of calls that use its prompts. A fault here holds up nothing else. */
export async function watchPrompts(db: Database, configs: SuiteConfig[], now: number): Promise<void> {
  const until = Date.now() + BUDGET_MS;
  const first = Math.floor(Math.random() * configs.length);
  for (const config of [...configs.slice(first), ...configs.slice(0, first)]) {
    if (Date.now() > until) return;
    await settleAlerts(db, config.suite, (tx, open) => conditionsAt(tx, config, open, now)).catch((error: unknown) =>
      log.error({ suite: config.suite, error: messageOf(error) }, 'The share of recognised prompts could not be read'),
    );
  }
}

async function conditionsAt(
  db: Database,
  { suite, online }: SuiteConfig,
  open: Alert[],
  now: number,
): Promise<Condition[]> {
  const isOpen = open.some(({ kind }) => kind === 'prompt_match');
  const { from, ...latest } = await recentMatching(db, suite, now);
  // With every call recognised, or none compared, nothing can have fallen.
  if (!isOpen && latest.recent.sum === latest.recent.conversations) return [];
  // The days of a fall are no yardstick, either while it lasts or in the week after it.
  const last = (await lastMatchAlert(db, suite, new Date(now - USUAL_DAYS * DAY_MS))) as MatchEvidence | undefined;
  const before = last ? { usual: last.usual, sameHour: NO_SHARES } : await usualMatching(db, suite, now, from);
  return promptMatchCondition({ ...latest, ...before }, isOpen, dayOf(now, online.timezone));
}
