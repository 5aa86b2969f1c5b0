import { daysBefore } from '../../util/days.ts';
import { groupBy } from '../gates/gate.ts';
import { detectableDrop, type Interval, wilsonInterval, Z } from '../statistics/intervals.ts';
import { NO_CATEGORY } from './judging.ts';

/** A rate is pooled over a week, and held against the four weeks before that. */
export const WINDOW_DAYS = { week: 7, before: 28 };

/** The random sample of one category on one day, as one grader saw it. Unscored ones have no grader yet. */
export interface DayTally {
  day: string;
  category: string;
  grader: string | null;
  judge: string | null;
  rubricVersion: string | null;
  passed: number;
  failed: number;
  unscored: number;
}

/** What a day's last run found besides its grades. */
export interface DayRun {
  day: string;
  /** Whether the day was over, and its traffic had settled. */
  complete: boolean;
  /** Those that got an answer, and those that got an error. */
  conversations: number;
  errors: number;
  traffic: Record<string, number>;
  signals: { category: string; name: string; count: number }[];
  calls: number;
  usd: number | null;
  unscoredBecause: string[];
}

export interface PooledRate {
  judged: number;
  passed: number;
  /** From 0 to 1, with its 95% range. Null when nothing was judged. */
  rate: number | null;
  range: Interval | null;
}

export interface OnlineDay
  extends PooledRate,
    Pick<DayTally, 'day' | 'category' | 'grader' | 'judge' | 'rubricVersion'> {
  unscored: number;
  conversations: number;
  /** The 7 days that end with this one, and the 28 before them, under this grader alone. */
  week: PooledRate;
  before: PooledRate;
  /** In points: the smallest fall of the 7-day rate that these counts can tell from chance. */
  visibleDrop: number | null;
  /** The judge or the rubric is not that of the last day that was judged. */
  breaks: boolean;
}

export interface OverallDay
  extends Pick<DayRun, 'day' | 'conversations' | 'errors' | 'calls' | 'usd' | 'complete' | 'traffic'> {
  /** Each category's rate, weighted by its traffic. */
  rate: number | null;
  weekRate: number | null;
  weekRange: Interval | null;
  /** The share of the week's conversations that are in a category with a 7-day rate. */
  covered: number;
  /** How many fit no category. */
  unmatched: number;
}

export function conversationsInCategory(runs: DayRun[], category: string): number {
  return runs.reduce((sum, { traffic }) => sum + (Object.hasOwn(traffic, category) ? (traffic[category] ?? 0) : 0), 0);
}

/** The first day that the windows of this day reach. */
export function windowStart(day: string): string {
  return daysBefore(day, WINDOW_DAYS.week + WINDOW_DAYS.before - 1);
}

/** The `length` calendar days that end with `last`, whichever of them are missing. `rows` are oldest first. */
export function rowsInWindow<T extends { day: string }>(rows: T[], last: string, length: number): T[] {
  const upTo = (day: string): number => {
    let [low, high] = [0, rows.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((rows[middle] as T).day <= day) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return rows.slice(upTo(daysBefore(last, length)), upTo(last));
}

function pooled(tallies: DayTally[]): PooledRate {
  const passed = tallies.reduce((sum, tally) => sum + tally.passed, 0);
  const judged = tallies.reduce((sum, tally) => sum + tally.failed, passed);
  return judged === 0
    ? { judged, passed, rate: null, range: null }
    : { judged, passed, rate: passed / judged, range: wilsonInterval({ passed, runs: judged }, Z.twoSided95) };
}

/** One row for each day and category, and two if its judge changed while the day was being judged. `tallies` are in time's order. */
export function onlineDays(tallies: DayTally[], runs: DayRun[]): OnlineDay[] {
  const rows = [...groupBy(tallies, ({ category }) => category)].flatMap(([category, own]) => {
    const lines = groupBy(own, ({ grader }) => grader ?? '');
    let last: string | null = null;
    return [...groupBy(own, ({ day }) => day)].flatMap(([day, ofDay]) => {
      const graded = ofDay.filter(({ grader }) => grader !== null);
      return (graded.length > 0 ? graded : ofDay).map((tally, at, all): OnlineDay => {
        const { judge, rubricVersion } = tally;
        const grader = tally.grader ?? last;
        const line = lines.get(grader ?? '') ?? [];
        const week = pooled(rowsInWindow(line, day, WINDOW_DAYS.week));
        const before = pooled(rowsInWindow(line, daysBefore(day, WINDOW_DAYS.week), WINDOW_DAYS.before));
        const breaks = last !== null && grader !== last;
        last = grader;
        // Until there are weeks to compare with, it is what four like this one would allow.
        const against = before.judged > 0 ? before : { passed: 4 * week.passed, judged: 4 * week.judged };
        return {
          day,
          category,
          ...pooled([tally]),
          unscored: at === all.length - 1 ? ofDay.reduce((sum, { unscored }) => sum + unscored, 0) : 0,
          conversations: conversationsInCategory(rowsInWindow(runs, day, 1), category),
          week,
          before,
          visibleDrop: detectableDrop({ passed: against.passed, runs: against.judged }, week.judged),
          grader,
          judge,
          rubricVersion,
          breaks,
        };
      });
    });
  });
  return rows.sort((a, b) => a.day.localeCompare(b.day) || a.category.localeCompare(b.category));
}

/** Must-pass categories are sampled far above their share, so a plain average would be theirs. */
export function overallDays(tallies: DayTally[], runs: DayRun[]): OverallDay[] {
  return runs.map((run) => {
    const { day, complete, conversations, errors, calls, usd, traffic } = run;
    const week = rowsInWindow(runs, day, WINDOW_DAYS.week);
    const { rate, range, weight } = weighted(rowsInWindow(tallies, day, WINDOW_DAYS.week), week);
    return {
      day,
      complete,
      conversations,
      errors,
      calls,
      usd,
      traffic,
      rate: weighted(rowsInWindow(tallies, day, 1), [run]).rate,
      weekRate: rate,
      weekRange: range,
      covered: Math.min(1, weight / (week.reduce((sum, one) => sum + one.conversations, 0) || 1)),
      unmatched: conversationsInCategory([run], NO_CATEGORY),
    };
  });
}

/** The range joins those of the categories, after Zou and Donner (2008). */
function weighted(tallies: DayTally[], runs: DayRun[]): Pick<PooledRate, 'rate' | 'range'> & { weight: number } {
  const graded = tallies.filter(({ grader }) => grader !== null);
  const parts = [...groupBy(graded, ({ category }) => category)].flatMap(([category, own]) => {
    const { rate, range } = pooled(own.filter(({ grader }) => grader === own.at(-1)?.grader));
    return rate === null || !range ? [] : { rate, range, weight: conversationsInCategory(runs, category) };
  });
  const weight = parts.reduce((sum, part) => sum + part.weight, 0);
  if (weight === 0) return { rate: null, range: null, weight };
  const rate = parts.reduce((sum, part) => sum + part.weight * part.rate, 0) / weight;
  const reach = (side: 0 | 1): number =>
    Math.hypot(...parts.map((part) => part.weight * (part.range[side] - part.rate))) / weight;
  return { rate, range: [rate - reach(0), rate + reach(1)], weight };
}
