import type { SuiteConfig } from '../config.ts';
import { daysBefore } from '../days.ts';
import { fellByMore } from '../gates/gate.ts';
import type { Proportion } from '../statistics/intervals.ts';
import { exactTest } from '../statistics/tables.ts';
import { counted, percent } from '../words.ts';
import type { Condition, OpenAlert } from './alerts.ts';
import { type OnlineDay, type Pooled, WINDOW } from './report.ts';

interface DropEvidence {
  grader: string | null;
  week: Pooled;
  before: Pooled;
  /** How often steady traffic would give a week this bad. */
  chance: number;
}

const passes = ({ passed, judged }: Pooled): Proportion => ({ passed, runs: judged });
const rateText = ({ passed, judged }: Pooled): string => `${percent(passed / judged)} (${passed} of ${judged})`;

/**
 * While it is open, the weeks before it stay the yardstick: they would otherwise take in the drop, and clear it. It clears
 * at half the drop that opens it, so that a rate near the line does not open it again and again.
 */
export function dropCondition({ online }: SuiteConfig, latest: OnlineDay, open: OpenAlert | undefined): Condition[] {
  const { day, category, grader, week } = latest;
  const opened = open?.evidence as DropEvidence | undefined;
  const before = opened?.before ?? latest.before;
  // A new line's first day or two are no yardstick, and would stay one for as long as the alert was open.
  if (!open && 2 * before.judged < week.judged) return [];
  const chance = exactTest([{ baseline: passes(before), candidate: passes(week) }]);
  const evidence: DropEvidence = { grader, week, before, chance };
  const say = (holds: boolean, text: string): Condition[] => [{ kind: 'drop', category, day, holds, text, evidence }];
  if (opened && opened.grader !== grader)
    return say(false, `${category} has another judge or rubric, so its line starts afresh.`);

  const now = `${category} passed ${rateText(week)} in the 7 days to ${day}, against ${rateText(before)} in the four weeks before${open ? ' it fell' : ''}.`;
  const odds =
    chance < 0.001 ? 'less than once in 1,000 weeks' : `about once in ${counted(Math.round(1 / chance), 'week')}`;
  const holds = say(true, `${now} Chance alone gives a week this bad ${odds}.`);
  if (fellByMore(passes(latest.before), passes(week), online.alert_drop)) return holds;
  if (!open || !fellByMore(passes(before), passes(week), online.alert_drop / 2)) return say(false, now);
  return open.openedOn < daysBefore(day, WINDOW.week + WINDOW.before)
    ? say(false, `${now} It has not recovered, and is now held against its new level.`)
    : holds;
}
