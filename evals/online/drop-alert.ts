import type { SuiteConfig } from '../../project/schema/config.ts';
import { daysBefore } from '../../util/days.ts';
import { formatPercent, pluralize } from '../../util/wording.ts';
import { droppedMoreThan } from '../gates/gate.ts';
import { exactTest } from '../statistics/contingency-tables.ts';
import type { Proportion } from '../statistics/intervals.ts';
import { DropEvidence } from './alert-evidence.ts';
import type { AlertCondition, OpenAlert } from './alerts.ts';
import { type OnlineDay, type PooledRate, WINDOW_DAYS } from './daily-scores.ts';

const passes = ({ passed, judged }: PooledRate): Proportion => ({ passed, runs: judged });
const rateText = ({ passed, judged }: PooledRate): string =>
  `${formatPercent(passed / judged)} (${passed} of ${judged})`;

/**
 * While it is open, the weeks before it stay the yardstick: they would otherwise take in the drop, and clear it. It clears
 * at half the drop that opens it, so that a rate near the line does not open it again and again.
 */
export function dropCondition(
  { online }: SuiteConfig,
  latest: OnlineDay,
  open: OpenAlert | undefined,
): AlertCondition[] {
  const { day, category, grader, week } = latest;
  const opened = open && 'before' in open.evidence ? open.evidence : undefined;
  const before = opened?.before ?? latest.before;
  // A new line's first day or two are no yardstick, and would stay one for as long as the alert was open.
  if (!open && 2 * before.judged < week.judged) return [];
  const chance = exactTest([{ baseline: passes(before), candidate: passes(week) }]);
  const evidence: DropEvidence = { grader, week, before, chance };
  const say = (holds: boolean, text: string): AlertCondition[] => [
    { kind: 'drop', category, day, holds, text, evidence },
  ];
  if (opened && opened.grader !== grader)
    return say(false, `${category} has another judge or rubric, so its line starts afresh.`);

  const now = `${category} passed ${rateText(week)} in the 7 days to ${day}, against ${rateText(before)} in the four weeks before${open ? ' it fell' : ''}.`;
  const odds =
    chance < 0.001 ? 'less than once in 1,000 weeks' : `about once in ${pluralize(Math.round(1 / chance), 'week')}`;
  const holds = say(true, `${now} Chance alone gives a week this bad ${odds}.`);
  if (droppedMoreThan(passes(latest.before), passes(week), online.alert_drop)) return holds;
  if (!open || !droppedMoreThan(passes(before), passes(week), online.alert_drop / 2)) return say(false, now);
  return open.openedOn < daysBefore(day, WINDOW_DAYS.week + WINDOW_DAYS.before)
    ? say(false, `${now} It has not recovered, and is now held against its new level.`)
    : holds;
}
