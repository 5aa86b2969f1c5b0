import { milliseconds, type SuiteConfig } from '../config.ts';
import { dayOf, daysBefore, daysFrom, mondayOf, startOf } from '../days.ts';

const HOUR_MS = 3_600_000;
/** Yesterday is run with the two days before it, for traffic and signals that came late, and with any missed in a week. */
const DAYS = { again: 3, missed: 7 };

export type Routine = 'arrivals' | 'daily' | 'baseline' | 'weekly';

export interface Due {
  routine: Routine;
  suite: string;
  /** A routine runs once for each: a day, a week's Monday, or a version of the suite. */
  period: string;
  /** Oldest first. */
  days: string[];
}

export interface Routines {
  config: SuiteConfig;
  versionId: string;
  createdAt: Date;
  /** The period that each was last started for. */
  started: Partial<Record<Routine, string>>;
  completeDays: string[];
  /** The version of the suite that the baseline last ran on. */
  baselineOn: string | null;
}

/** The first day that retention has left whole. */
export function firstKeptDay({ traffic, online }: SuiteConfig, now: number): string {
  return daysBefore(dayOf(Math.max(0, now - milliseconds(traffic.retention)), online.timezone), -1);
}

/** What should start now. Nothing is due for a day or a week that ended before the suite was first applied. */
export function dueRoutines(state: Routines, now: number): Due[] {
  const { config, versionId, createdAt, started, completeDays, baselineOn } = state;
  const { suite, online, traffic } = config;
  const today = dayOf(now, online.timezone);
  const born = dayOf(createdAt.getTime(), online.timezone);
  const settle = milliseconds(traffic.settle);
  const yesterday = daysBefore(dayOf(now - Math.max(settle, HOUR_MS), online.timezone), 1);
  const monday = mondayOf(today);
  const days = daysFrom(daysBefore(yesterday, DAYS.missed - 1), yesterday).filter(
    (day, at) =>
      day >= born &&
      (day === yesterday || day >= firstKeptDay(config, now)) &&
      (at >= DAYS.missed - DAYS.again || !completeDays.includes(day)),
  );

  const due: Omit<Due, 'suite'>[] = [];
  if (days.length > 0) due.push({ routine: 'daily', period: yesterday, days });
  if (baselineOn !== null && baselineOn !== versionId)
    due.push({ routine: 'baseline', period: versionId, days: [today] });
  // Some hours in, so that Sunday has been judged.
  if (born < monday && now >= startOf(monday, online.timezone) + settle + 6 * HOUR_MS)
    due.push({ routine: 'weekly', period: monday, days: [today] });
  const fresh = due.filter(({ routine, period }) => started[routine] !== period);
  if (online.alert_criteria.length > 0)
    fresh.push({ routine: 'arrivals', period: 'now', days: daysFrom(daysBefore(yesterday, -1), today) });
  return fresh.map((one) => ({ ...one, suite }));
}
