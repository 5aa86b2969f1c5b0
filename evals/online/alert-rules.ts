import type { SuiteConfig } from '../../project/schema/config.ts';
import { pluralize } from '../../util/wording.ts';
import { mustPassFloor } from '../gates/gate.ts';
import type { AlertCondition, AlertInputs, DayFailures, OpenAlert } from './alerts.ts';
import { conversationsInCategory, rowsInWindow } from './daily-scores.ts';
import { dropCondition } from './drop-alert.ts';
import { noDataConditions } from './no-data-alerts.ts';

/** For how many days running a signal must be above its limit. */
const SIGNAL_DAYS = 3;

/** Each is decided on the latest day that can speak to it, so that a backfill or a missing day raises nothing stale. */
export function alertConditions(observed: AlertInputs): AlertCondition[] {
  const { config, days, runs, failures, open } = observed;
  const complete = new Set(runs.flatMap((run) => (run.complete ? run.day : [])));
  const byCategory = config.categories.flatMap((category) => {
    const latest = days.findLast((row) => row.category === category && row.judged > 0 && complete.has(row.day));
    const opened = open.find((alert) => alert.kind === 'drop' && alert.category === category);
    // A day that is still going on can add failures, and it is too early for it to clear any.
    const recent = failures.filter((row) => row.category === category && row.day >= (latest?.day ?? ''));
    return [
      ...(latest ? dropCondition(config, latest, opened) : []),
      ...(mustPassFloor(config.gate, category) === undefined ? [] : failuresCondition(config, recent)),
      ...config.online.alert_criteria.flatMap((criterion) => criterionCondition(criterion, recent)),
      ...signalConditions(observed, category),
    ];
  });
  return [...noDataConditions(observed), ...byCategory, ...withdrawn(observed)];
}

function failuresCondition({ online }: SuiteConfig, recent: DayFailures[]): AlertCondition[] {
  const bad = recent.findLast(({ failed }) => failed >= online.alert_failures);
  const shown = bad ?? recent[0];
  if (!shown) return [];
  const { day, category, judged, failed } = shown;
  const reader = ` They are at the top of the review queue, for ${online.owner ?? 'someone'} to read today.`;
  const text = `${category} is must-pass, and ${failed} of its ${judged} judged conversations failed on ${day}.${bad ? reader : ''}`;
  return [{ kind: 'failures', category, day, holds: !!bad, daily: true, text, evidence: { judged, failed } }];
}

function criterionCondition(subject: string, recent: DayFailures[]): AlertCondition[] {
  const bad = recent.findLast(({ criteria }) => Object.hasOwn(criteria, subject));
  const shown = bad ?? recent[0];
  if (!shown) return [];
  const { day, category, judged } = shown;
  const failed = bad?.criteria[subject] ?? 0;
  const text = `${failed} of ${pluralize(judged, `judged ${category} conversation`)} failed ${subject} on ${day}.${bad ? ' See the top of the review queue.' : ''}`;
  return [{ kind: 'criterion', category, subject, day, holds: !!bad, daily: true, text, evidence: { judged, failed } }];
}

function signalConditions({ config, runs }: AlertInputs, category: string): AlertCondition[] {
  // A day on which the category had no traffic neither opens one nor closes it.
  const busy = runs.filter((run) => run.complete && conversationsInCategory([run], category) > 0);
  const day = busy.at(-1)?.day;
  return Object.entries(config.online.signals).flatMap(([subject, { alert_above }]): AlertCondition[] => {
    if (alert_above === undefined || !day) return [];
    const days = rowsInWindow(busy, day, SIGNAL_DAYS).map((run) => ({
      count: run.signals.find((one) => one.category === category && one.name === subject)?.count ?? 0,
      conversations: conversationsInCategory([run], category),
    }));
    const above = days.map(({ count, conversations }) => 100 * count > alert_above * conversations);
    const holds = above.filter(Boolean).length === SIGNAL_DAYS;
    if (above.at(-1) && !holds) return [];
    const each = days.map(({ count, conversations }) => `${count} of ${conversations}`).join(', ');
    const text = `${subject} came in ${each} ${category} conversations on the days to ${day}. The limit is ${alert_above}%.`;
    return [{ kind: 'signal', category, subject, day, holds, text, evidence: { days } }];
  });
}

/** An alert whose rule has left the config has nothing else to close it. */
function withdrawn({ config, open }: AlertInputs): AlertCondition[] {
  const { categories, online, gate } = config;
  const ruled = ({ kind, category, subject }: OpenAlert): boolean =>
    (category === null || categories.includes(category)) &&
    (kind !== 'failures' || mustPassFloor(gate, category ?? '') !== undefined) &&
    (kind !== 'criterion' || online.alert_criteria.includes(subject ?? '')) &&
    (kind !== 'signal' || online.signals[subject ?? '']?.alert_above !== undefined);
  return open
    .filter((alert) => !ruled(alert))
    .map(({ kind, category, subject, openedOn, evidence }) => ({
      kind,
      category: category ?? undefined,
      subject: subject ?? undefined,
      day: openedOn,
      holds: false,
      evidence,
      text: `The ${kind} alert${category ? ` of ${category}` : ''} has no rule any more.`,
    }));
}
