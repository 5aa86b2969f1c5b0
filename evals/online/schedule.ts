import { durationMs, type SuiteConfig } from '../../project/schema/config.ts';
import { dayOf, dayRange, daysBefore, mondayOf, startOfDay } from '../../util/days.ts';
import { InputError } from '../../util/errors.ts';

const HOUR_MS = 3_600_000;
/**
 * The daily run repeats the last `again` days, for traffic and signals that came late. It also runs any incomplete day
 * of the last `missed`.
 */
const DAILY_RUN_DAYS = { again: 3, missed: 7 };
const MAX_BACKFILL_DAYS = 100;

export type RoutineName = 'arrivals' | 'daily' | 'baseline' | 'weekly';

export interface DueRoutine {
  routine: RoutineName;
  suite: string;
  /** A routine runs once per period. A period is a day, a week's Monday, or a version of the suite. */
  period: string;
  /** Oldest first. */
  days: string[];
}

export interface RoutineState {
  config: SuiteConfig;
  versionId: string;
  createdAt: Date;
  /** The period for which each routine was last started. */
  started: Partial<Record<RoutineName, string>>;
  completeDays: string[];
  /** The version of the suite that the baseline last ran on. */
  baselineOn: string | null;
}

/** The first day from which retention has deleted nothing. */
export function firstRetainedDay({ traffic, online }: SuiteConfig, now: number): string {
  return daysBefore(dayOf(Math.max(0, now - durationMs(traffic.retention)), online.timezone), -1);
}

/**
 * The routines that should start now. None is due for a day or a week that ended before the suite was first applied.
 */
export function dueRoutines(state: RoutineState, now: number): DueRoutine[] {
  const { config, versionId, createdAt, started, completeDays, baselineOn } = state;
  const { suite, online, traffic } = config;
  const today = dayOf(now, online.timezone);
  const createdOn = dayOf(createdAt.getTime(), online.timezone);
  const settleMs = durationMs(traffic.settle);
  const yesterday = daysBefore(dayOf(now - Math.max(settleMs, HOUR_MS), online.timezone), 1);
  const monday = mondayOf(today);
  const days = dayRange(daysBefore(yesterday, DAILY_RUN_DAYS.missed - 1), yesterday).filter(
    (day, at) =>
      day >= createdOn &&
      (day === yesterday || day >= firstRetainedDay(config, now)) &&
      (at >= DAILY_RUN_DAYS.missed - DAILY_RUN_DAYS.again || !completeDays.includes(day)),
  );

  const due: Omit<DueRoutine, 'suite'>[] = [];
  if (days.length > 0) due.push({ routine: 'daily', period: yesterday, days });
  if (baselineOn !== null && baselineOn !== versionId)
    due.push({ routine: 'baseline', period: versionId, days: [today] });
  // Wait some hours into Monday, so that Sunday has been judged.
  if (createdOn < monday && now >= startOfDay(monday, online.timezone) + settleMs + 6 * HOUR_MS)
    due.push({ routine: 'weekly', period: monday, days: [today] });
  const fresh = due.filter(({ routine, period }) => started[routine] !== period);
  if (online.alert_criteria.length > 0)
    fresh.push({ routine: 'arrivals', period: 'now', days: dayRange(daysBefore(yesterday, -1), today) });
  return fresh.map((one) => ({ ...one, suite }));
}

/** The days from `first` to `last`, for a person who asks to have them judged. Throws if any of them cannot be. */
export function backfillDays(config: SuiteConfig, first: string, last: string, now: number): string[] {
  const { timezone } = config.online;
  const today = dayOf(now, timezone);
  const retained = firstRetainedDay(config, now);
  if (last < first) throw new InputError(`${last} is before ${first}. Give the earlier day first.`);
  if (last > today) throw new InputError(`${last} has not begun: it is ${today} in ${timezone}.`);
  if (first < retained && first < today)
    throw new InputError(
      `The conversations of ${first} are past traffic.retention (${config.traffic.retention}). The first day that is whole is ${retained}.`,
    );
  const days = dayRange(first, last);
  if (days.length > MAX_BACKFILL_DAYS)
    throw new InputError(`That is ${days.length} days. Run up to ${MAX_BACKFILL_DAYS} at a time.`);
  return days;
}
