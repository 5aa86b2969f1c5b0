import { z } from 'zod';
import {
  type DayRun,
  type OnlineDay,
  type OverallDay,
  onlineDays,
  overallDays,
  windowStart,
} from '../../evals/online/daily-scores.ts';
import { gradersOf } from '../../evals/online/judging.ts';
import { firstRetainedDay } from '../../evals/online/schedule.ts';
import { Name } from '../../project/schema/config.ts';
import type { Database } from '../../store/database.ts';
import { type Alert, closedAlerts, openAlerts } from '../../store/online/alerts.ts';
import { dayRuns, dayTallies } from '../../store/online/results.ts';
import { baselineChanges } from '../../store/rollouts/rollouts.ts';
import type { LiveSuite } from '../../store/suites/suites.ts';
import { ROUTINE_PREFIX } from '../../temporal-config/names.ts';
import { dayOf, dayRange, daysBefore } from '../../util/days.ts';
import { errorMessage, InputError } from '../../util/errors.ts';
import { type EndpointResult, endpoint, HttpError } from '../http/endpoint.ts';
import { requireLiveSuite } from '../suites/endpoints.ts';

const MAX_BACKFILL = 100;

export const DayString = z.iso.date('write the day as YYYY-MM-DD');

export type AlertView = Omit<Alert, 'openedAt' | 'closedAt'> & { openedAt: string; closedAt: string | null };

export interface OnlineReport {
  suite: string;
  timezone: string;
  first: string;
  last: string;
  categories: { name: string; mustPass: boolean; judged: boolean }[];
  days: OnlineDay[];
  overall: OverallDay[];
  signals: (DayRun['signals'][number] & { day: string })[];
  /** Those that are open, and those of these days that have closed. */
  alerts: AlertView[];
  closedAlerts: AlertView[];
  /** The switches and rollbacks of these days. */
  moves: { day: string; rollout: string; ending: string; model: string }[];
}

export function alertView({ openedAt, closedAt, ...alert }: Alert): AlertView {
  return { ...alert, openedAt: openedAt.toISOString(), closedAt: closedAt?.toISOString() ?? null };
}

export async function onlineReport(
  db: Database,
  { suite, judge }: LiveSuite,
  length: number,
  until?: string,
): Promise<OnlineReport> {
  const { suite: name, online, categories, gate } = suite.config;
  const last = until ?? dayOf(Date.now(), online.timezone);
  const first = daysBefore(last, length);
  const span = { suite: name, first: windowStart(first), last };
  const [tallies, runs, open, closed, moves] = await Promise.all([
    dayTallies(db, span),
    dayRuns(db, span),
    openAlerts(db, name),
    closedAlerts(db, name, first),
    baselineChanges(db, name),
  ]);
  const shown = <T extends { day: string }>(rows: T[]): T[] => rows.filter(({ day }) => day >= first && day <= last);
  const graders = gradersOf(suite, judge);
  return {
    suite: name,
    timezone: online.timezone,
    first,
    last,
    categories: categories.map((one) => ({
      name: one,
      mustPass: Object.hasOwn(gate.must_pass, one),
      judged: graders.has(one),
    })),
    days: shown(onlineDays(tallies, runs)),
    overall: shown(overallDays(tallies, runs)),
    signals: shown(runs).flatMap((run) => run.signals.map((signal) => ({ day: run.day, ...signal }))),
    alerts: open.map(alertView),
    closedAlerts: closed.map(alertView),
    moves: shown(moves.map(({ at, ...move }) => ({ ...move, day: dayOf(at.getTime(), online.timezone) }))),
  };
}

function started(id: Promise<string>): Promise<EndpointResult> {
  return id.then(
    (routine) => ({ status: 202, body: { routine } }),
    (error: unknown) => ({
      status: 503,
      body: { error: `It could not be started (${errorMessage(error)}). It needs Temporal.` },
    }),
  );
}

export const onlineEndpoints = [
  endpoint(
    {
      method: 'get',
      path: '/api/online',
      summary: "Each day's scores by category, their 7-day rates, the signals and the alerts",
      action: 'read',
      input: z.object({
        suite: Name.optional(),
        days: z.coerce.number().int().min(1).max(400).default(35),
        until: DayString.optional(),
      }),
    },
    async ({ db }, { suite, days, until }) => ({
      body: await onlineReport(db, await requireLiveSuite(db, suite), days, until),
    }),
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/alerts',
      summary: 'List the open alerts of every suite',
      action: 'read',
      input: z.object({}),
    },
    async ({ db }) => ({ body: (await openAlerts(db)).map(alertView) }),
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/online/days',
      summary: 'Sample and judge a day, or each day from it to another. What is already judged is kept',
      action: 'check',
      input: z.strictObject({ suite: Name.optional(), day: DayString, to: DayString.optional() }),
    },
    async ({ db, begin }, { suite, day, to = day }) => {
      const { config } = (await requireLiveSuite(db, suite)).suite;
      const [today, kept] = [dayOf(Date.now(), config.online.timezone), firstRetainedDay(config, Date.now())];
      if (to < day) throw new InputError(`${to} is before ${day}. Give the earlier day first.`);
      if (to > today) throw new InputError(`${to} has not begun: it is ${today} in ${config.online.timezone}.`);
      if (day < kept && day < today)
        throw new InputError(
          `The conversations of ${day} are past traffic.retention (${config.traffic.retention}). The first day that is whole is ${kept}.`,
        );
      const days = dayRange(day, to);
      if (days.length > MAX_BACKFILL)
        throw new InputError(`That is ${days.length} days. Run up to ${MAX_BACKFILL} at a time.`);
      return started(begin('days', { suite: config.suite, days }));
    },
  ),

  endpoint(
    {
      method: 'post',
      path: '/api/online/weekly',
      summary: "Run the week's routine now: calibration, the baseline, the blind audit and the note",
      action: 'check',
      input: z.strictObject({ suite: Name.optional() }),
    },
    async ({ db, begin }, { suite }) => {
      const { config } = (await requireLiveSuite(db, suite)).suite;
      return started(begin('weekly', { suite: config.suite, days: [dayOf(Date.now(), config.online.timezone)] }));
    },
  ),

  endpoint(
    {
      method: 'get',
      path: '/api/routines/:id',
      summary: 'Wait up to 50 seconds for a routine that was started, and say whether it is done',
      action: 'read',
      input: z.object({}),
    },
    async ({ id, outcome }) => {
      if (!id.startsWith(ROUTINE_PREFIX)) throw new HttpError(404, 'There is no such routine.');
      return outcome(id).then(
        (ended) => ({ body: { done: ended !== undefined, ...ended } }),
        (error: unknown) => ({
          status: 503,
          body: { error: `The routine did not finish (${errorMessage(error)}). The worker's log has the cause.` },
        }),
      );
    },
  ),
];
