import type { OnlineReport } from '../api/online/views.ts';
import { daysBefore } from '../util/days.ts';

/** Marks a day whose scores cannot be compared with those before it. */
export const NEW_GRADER_LABEL = 'new judge or rubric';

/** Whether `day` is one of the seven days that end with `lastDay`. */
export function isInWeekEnding(day: string, lastDay: string): boolean {
  return day <= lastDay && day > daysBefore(lastDay, 7);
}

export interface SignalDay {
  day: string;
  count: number;
  /** All of the category's conversations on that day. */
  conversations: number;
}

/** How often one signal came in one category, on each day that has traffic figures or that signal. */
export function signalDays(
  { signals, overall }: Pick<OnlineReport, 'signals' | 'overall'>,
  category: string,
  signal: string,
): SignalDay[] {
  const days = new Map(
    overall.map(({ day, traffic }) => [day, { day, count: 0, conversations: traffic[category] ?? 0 }]),
  );
  for (const { day, count } of signals.filter((row) => row.name === signal && row.category === category)) {
    const row = days.get(day) ?? { day, count: 0, conversations: 0 };
    days.set(day, { ...row, count: row.count + count });
  }
  return [...days.values()];
}

export function signalTotals(days: SignalDay[]): Omit<SignalDay, 'day'> {
  return {
    count: days.reduce((sum, { count }) => sum + count, 0),
    conversations: days.reduce((sum, { conversations }) => sum + conversations, 0),
  };
}
