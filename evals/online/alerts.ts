import type { SuiteConfig } from '../config.ts';
import { daysBefore } from '../days.ts';
import { fellByMore, floorOf, groupBy } from '../gates/gate.ts';
import type { Proportion } from '../statistics/intervals.ts';
import { exactTest } from '../statistics/tables.ts';
import { counted, percent } from '../words.ts';
import { type DayRun, type OnlineDay, type Pooled, trafficIn, WINDOW, within } from './report.ts';

/** For how many days running a signal must be above its limit. */
const SIGNAL_DAYS = 3;

export type AlertKind =
  | 'drop'
  | 'failures'
  | 'criterion'
  | 'signal'
  | 'no_traffic'
  | 'no_verdicts'
  | 'judge_drift'
  | 'calibration'
  | 'release_moved';

/** What is true now of one thing that can raise an alert. Its text is sent on, so it holds only names and counts. */
export interface Condition {
  kind: AlertKind;
  category?: string;
  /** The criterion or the signal. */
  subject?: string;
  holds: boolean;
  day: string;
  text: string;
  evidence: object;
  /** Each day that it holds has other conversations to read, so each day has its message. */
  daily?: boolean;
}

export interface OpenAlert extends Pick<Condition, 'kind' | 'evidence'> {
  category: string | null;
  subject: string | null;
  openedOn: string;
}

/** How many of a day's conversations failed a criterion, whether or not they are in its random sample. */
export interface CriterionFailures {
  day: string;
  category: string;
  criterion: string;
  count: number;
}

export interface Observed {
  config: SuiteConfig;
  days: OnlineDay[];
  runs: DayRun[];
  criteria: CriterionFailures[];
  open: OpenAlert[];
}

interface DropEvidence {
  grader: string | null;
  week: Pooled;
  before: Pooled;
  /** How often steady traffic would give a week this bad. */
  chance: number;
}

/** Each is judged on the latest day that can speak to it, so that a backfill or a missing day raises nothing stale. */
export function conditionsOf(observed: Observed): Condition[] {
  const { config, days, runs, open } = observed;
  const judged = groupBy(
    days.filter((day) => day.judged > 0),
    ({ category }) => category,
  );
  const found = [
    ...silence(observed),
    ...config.categories.flatMap((category) => {
      const own = judged.get(category) ?? [];
      const latest = own.at(-1);
      // A day that is still going on can open an alert, but it is too early for it to close one.
      const since = own.findLast(({ day }) => within(runs, day, 1)[0]?.complete)?.day ?? '';
      const opened = open.find((alert) => alert.kind === 'drop' && alert.category === category);
      return [
        ...(latest ? drop(config, own.findLast(({ day }) => day === since) ?? latest, opened) : []),
        ...(floorOf(config.gate, category) === undefined
          ? []
          : failures(
              config,
              own.filter(({ day }) => day >= since),
            )),
        ...criteria(observed, category, since),
        ...signals(observed, category),
      ];
    }),
  ];
  return [...found, ...withdrawn(observed)];
}

const passes = ({ passed, judged }: Pooled): Proportion => ({ passed, runs: judged });
const rateText = ({ passed, judged }: Pooled): string => `${percent(passed / judged)} (${passed} of ${judged})`;

/**
 * While it is open, the weeks before it stay the yardstick: they would otherwise take in the drop, and clear it. It clears
 * at half the drop that opens it, so that a rate near the line does not open it again and again.
 */
function drop({ online }: SuiteConfig, latest: OnlineDay, open: OpenAlert | undefined): Condition[] {
  const { day, category, grader, week } = latest;
  const opened = open?.evidence as DropEvidence | undefined;
  const before = opened?.before ?? latest.before;
  if (before.judged === 0) return [];
  const chance = exactTest([{ baseline: passes(before), candidate: passes(week) }]);
  const say = (holds: boolean, text: string): Condition[] => [
    { kind: 'drop', category, day, holds, text, evidence: { grader, week, before, chance } satisfies DropEvidence },
  ];
  if (opened && opened.grader !== grader)
    return say(false, `${category} has another judge or rubric, so its line starts afresh.`);

  const now = `${category} passed ${rateText(week)} in the 7 days to ${day}, against ${rateText(before)} in the four weeks before`;
  const falling = latest.before.judged > 0 && fellByMore(passes(latest.before), passes(week), online.alert_drop);
  if (!falling && !(open && fellByMore(passes(before), passes(week), online.alert_drop / 2)))
    return say(false, `${now}.`);
  if (!falling && open && open.openedOn < daysBefore(day, WINDOW.week + WINDOW.before))
    return say(false, `${now} it fell. It has not recovered, and is now held against its new level.`);
  const odds =
    chance < 0.001 ? 'less than once in 1,000 weeks' : `about once in ${counted(Math.round(1 / chance), 'week')}`;
  return say(true, `${now}${open ? ' it fell' : ''}. Chance alone gives a week this bad ${odds}.`);
}

function failures({ online }: SuiteConfig, days: OnlineDay[]): Condition[] {
  const totals = [...groupBy(days, ({ day }) => day)].map(([day, own]) => ({
    day,
    category: own[0]?.category,
    judged: own.reduce((sum, one) => sum + one.judged, 0),
    failed: own.reduce((sum, one) => sum + one.judged - one.passed, 0),
  }));
  const bad = totals.findLast(({ failed }) => failed >= online.alert_failures);
  const { day, category, ...evidence } = bad ?? totals.at(-1) ?? {};
  if (!day || !('failed' in evidence)) return [];
  const reader = `${online.owner ?? 'Someone'} should read ${evidence.failed === 1 ? 'it' : 'them'} today`;
  const text = `${category} is must-pass, and ${evidence.failed} of its ${evidence.judged} judged conversations failed on ${day}.`;
  return [
    {
      kind: 'failures',
      category,
      day,
      holds: !!bad,
      daily: true,
      evidence,
      text: bad ? `${text} ${reader}, at the top of the review queue.` : text,
    },
  ];
}

function criteria({ config, criteria: failed, open }: Observed, category: string, since: string): Condition[] {
  return config.online.alert_criteria.flatMap((subject): Condition[] => {
    const last = failed.findLast((one) => one.category === category && one.criterion === subject && one.day >= since);
    const about = { kind: 'criterion', category, subject, daily: true } as const;
    if (last) {
      const text = `${counted(last.count, `${category} conversation`)} failed ${subject} on ${last.day}. See the top of the review queue.`;
      return [{ ...about, day: last.day, holds: true, text, evidence: { failed: last.count } }];
    }
    return since && open.some((alert) => alert.subject === subject && alert.category === category)
      ? [
          {
            ...about,
            day: since,
            holds: false,
            text: `Nothing in ${category} failed ${subject} on ${since}.`,
            evidence: { failed: 0 },
          },
        ]
      : [];
  });
}

function signals({ config, runs }: Observed, category: string): Condition[] {
  const last = runs.findLast(({ complete }) => complete);
  if (!last) return [];
  return Object.entries(config.online.signals).flatMap(([subject, { alert_above }]): Condition[] => {
    if (alert_above === undefined) return [];
    const days = within(runs, last.day, SIGNAL_DAYS).map((run) => ({
      count: run.signals.find((one) => one.category === category && one.name === subject)?.count ?? 0,
      conversations: trafficIn([run], category),
    }));
    const above = days.map(({ count, conversations }) => 100 * count > alert_above * conversations);
    // A missing day neither opens it nor closes it.
    if (above.length < SIGNAL_DAYS && above.at(-1)) return [];
    const each = days.map(({ count, conversations }) => `${count} of ${conversations}`).join(', ');
    const text = `${subject} came in ${each} ${category} conversations on the days to ${last.day}. The limit is ${alert_above}%.`;
    return above.at(-1) && !above.every(Boolean)
      ? []
      : [{ kind: 'signal', category, subject, day: last.day, holds: above.every(Boolean), text, evidence: { days } }];
  });
}

/** A dashboard that has gone quiet looks just like one with no failures. */
function silence({ config, days, runs }: Observed): Condition[] {
  const lastComplete = runs.findLast(({ complete }) => complete);
  const lastBusy = runs.findLast(({ conversations }) => conversations > 0);
  const run = lastBusy && lastBusy.day > (lastComplete?.day ?? '') ? lastBusy : lastComplete;
  if (!run) return [];
  const { day, conversations, errors, unscoredBecause } = run;
  const traffic: Condition = {
    kind: 'no_traffic',
    day,
    holds: conversations === 0,
    evidence: { conversations, errors },
    text:
      conversations > 0
        ? `${counted(conversations, 'conversation')} came in on ${day}.`
        : `No conversation was answered on ${day}${errors > 0 ? `, and ${errors} ended in an error` : ''}. Check that the app's traffic still comes in.`,
  };
  if (conversations === 0) return [traffic];

  const own = within(days, day, 1);
  const verdicts = (
    category: string | undefined,
    rows: OnlineDay[],
    holds: (judged: number, unscored: number) => boolean,
  ): Condition => {
    const [judged = 0, unscored = 0] = (['judged', 'unscored'] as const).map((field) =>
      rows.reduce((sum, row) => sum + row[field], 0),
    );
    const why =
      unscoredBecause[0] ?? (config.judge ? 'None was in a category that has a rubric.' : 'The suite has no judge.');
    const text = `${counted(judged, 'verdict')} on ${day}${category ? ` in ${category}` : `, from ${counted(conversations, 'conversation')}`}, with ${unscored} unscored.`;
    const silent = holds(judged, unscored);
    return {
      kind: 'no_verdicts',
      category,
      day,
      holds: silent,
      evidence: { conversations, judged, unscored },
      text: silent ? `${text} ${why}` : text,
    };
  };
  const overall = verdicts(undefined, own, (judged) => judged === 0);
  const categories = [...groupBy(own, ({ category }) => category)].map(([category, rows]) =>
    verdicts(category, rows, (judged, unscored) => unscored > judged),
  );
  return [traffic, overall, ...(overall.holds ? [] : categories)];
}

/** An alert whose rule has left the config has nothing else to close it. */
function withdrawn({ config, open }: Observed): Condition[] {
  const { categories, online, gate } = config;
  const ruled = ({ kind, category, subject }: OpenAlert): boolean =>
    (category === null || categories.includes(category)) &&
    (kind !== 'failures' || floorOf(gate, category ?? '') !== undefined) &&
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
