import { getClient } from '@temporalio/activity';
import { ScheduleNotFoundError } from '@temporalio/client';
import { dayOf, daysBefore } from '../../evals/days.ts';
import { conditionsOf } from '../../evals/online/conditions.ts';
import { type Due, dueRoutines } from '../../evals/online/due.ts';
import { onlineDays, reachOf } from '../../evals/online/report.ts';
import { pinsOf } from '../../evals/pinned-calls.ts';
import { spendOf } from '../../evals/spending.ts';
import { Caller } from '../../models/caller.ts';
import type { Database } from '../../store/database.ts';
import { addNotice } from '../../store/notices.ts';
import { settleAlerts } from '../../store/online/alerts.ts';
import { addDaySpend, dayFailures, dayRuns, dayTallies, lastRunDay } from '../../store/online/results.ts';
import { loadRoutines, markStarted } from '../../store/online/routines.ts';
import { liveSuite } from '../../store/suites.ts';
import { withPins } from '../../telemetry/calls.ts';
import { ROUTINES_SCHEDULE } from '../../temporal-config/names.ts';
import { withHeartbeat } from '../heartbeat.ts';
import { judgeArrivals } from './arrivals.ts';
import { type DayWork, dayIn, findReAsks, judgeDay } from './day.ts';
import { type HealthWork, recalibrate, recheckBaseline, rerunBaseline } from './health.ts';
import { watchPrompts } from './prompts.ts';
import { openAudit, sendNote } from './week.ts';

/** How far back a category's last judged day may lie, and still speak for it. */
const STALE_DAYS = 14;

export interface SuiteDay {
  suite: string;
  day: string;
}

type Activity<Result = void> = (request: SuiteDay) => Promise<Result>;

export interface OnlineActivities
  extends Record<
    'findReAsks' | 'judgeDay' | 'judgeArrivals' | 'recalibrate' | 'recheckBaseline' | 'openAudit' | 'raiseAlerts',
    Activity
  > {
  rerunBaseline: Activity<boolean>;
  sendNote: Activity<string[]>;
}

export interface RoutineActivities {
  dueRoutines(now: number): Promise<Due[]>;
  /** The days whose new conversations `arrivals` judges now. None if the suite no longer has `alert_criteria`. */
  dueArrivals(suite: string, now: number): Promise<string[]>;
  routinesPaused(): Promise<boolean>;
  markStarted(due: Due): Promise<void>;
  reportFailure(suite: string, what: string): Promise<void>;
}

export function onlineActivities(db: Database): OnlineActivities {
  const onSuite =
    <T>(work: (given: HealthWork) => Promise<T>): Activity<T> =>
    ({ suite, day }) =>
      withHeartbeat(async (signal) => {
        const applied = await liveSuite(db, suite);
        const judge = applied.judge && new Caller(applied.judge, { signal });
        return withPins(pinsOf(applied.suite, applied.judge, applied.live), () =>
          work({ db, applied, judge, day, now: Date.now(), signal }),
        );
      });
  const onDay = (work: (given: DayWork) => Promise<void>): Activity =>
    onSuite(({ applied: { suite }, judge, now, ...given }) => {
      const day = dayIn(suite.config, given.day, now);
      return work({ db, suite, judge, day, reasons: [] }).finally(() =>
        addDaySpend(db, day, spendOf(suite, judge ? [judge] : [])),
      );
    });

  return {
    findReAsks: onDay(findReAsks),
    judgeDay: onDay(judgeDay),
    judgeArrivals: onDay(judgeArrivals),
    raiseAlerts: onSuite(raiseAlerts),
    recalibrate: onSuite(recalibrate),
    rerunBaseline: onSuite(rerunBaseline),
    recheckBaseline: onSuite(recheckBaseline),
    openAudit: onSuite(openAudit),
    sendNote: onSuite(sendNote),
  };
}

function raiseAlerts({ db, applied, now }: HealthWork): Promise<void> {
  const { config } = applied.suite;
  const { suite } = config;
  return settleAlerts(db, suite, async (tx, open) => {
    const last = dayOf(now, config.online.timezone);
    // From the latest day that was run, so that a backfill meets each alert on its own day.
    const first = daysBefore((await lastRunDay(tx, suite)) ?? last, STALE_DAYS);
    const runs = await dayRuns(tx, { suite, first, last });
    const tallies = await dayTallies(tx, { suite, first: reachOf(first), last });
    const days = onlineDays(tallies, runs).filter(({ day }) => day >= first);
    return conditionsOf({ config, days, runs, failures: await dayFailures(tx, { suite, first, last }), open });
  });
}

export function routineActivities(db: Database): RoutineActivities {
  return {
    async dueRoutines(now) {
      const suites = await loadRoutines(db);
      // This alert needs no judge and cannot wait for the day's run, so it is settled here, each minute.
      await watchPrompts(
        db,
        suites.map(({ config }) => config),
        now,
      );
      return suites.flatMap((state) => dueRoutines(state, now));
    },
    async dueArrivals(suite, now) {
      const state = (await loadRoutines(db)).find(({ config }) => config.suite === suite);
      return (state && dueRoutines(state, now).find(({ routine }) => routine === 'arrivals')?.days) ?? [];
    },
    async routinesPaused() {
      try {
        return (await getClient().schedule.getHandle(ROUTINES_SCHEDULE).describe()).state.paused;
      } catch (error) {
        if (error instanceof ScheduleNotFoundError) return true;
        throw error;
      }
    },
    markStarted: (due) => markStarted(db, due),
    reportFailure: (suite, what) =>
      addNotice(db, {
        key: `${suite}:failed:${what}:${dayOf(Date.now())}`,
        kind: 'alert',
        suite,
        about: 'online',
        text: `${suite}: the ${what} routine failed, so its scores and alerts may be missing. The worker's log has the cause.`,
      }),
  };
}
