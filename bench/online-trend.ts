import { table } from '../cli/render/terminal.ts';
import type { OpenAlert } from '../evals/online/alerts.ts';
import { type DayTally, onlineDays } from '../evals/online/daily-scores.ts';
import { dropCondition } from '../evals/online/drop-alert.ts';
import { type Random, seeded } from '../examples/simulator/random.ts';
import { SuiteConfig } from '../project/schema/config.ts';
import { dayRange } from '../util/days.ts';
import { formatPercent } from '../util/wording.ts';
import { median } from './measure.ts';

const TRIALS = 1000;
const DAYS = dayRange('2026-01-01', '2026-03-01');
/** The day by which the windows are full. Alerts are counted from this day on, and a drop begins on it. */
const FIRST_COUNTED_DAY = 35;
const MISSING_DAY_SHARE = 1 / 6;

const config = SuiteConfig.parse({ suite: 'shop', assistant_model: 'old-1', categories: ['any'] });

export interface TrendScenario {
  judgedPerDay: number;
  rate: number;
  /** In points. */
  drop: number;
}

/** Samples a binomial count from one random draw, by inverting the distribution. */
export function binomial(random: Random, trials: number, chance: number): number {
  let [left, term, count] = [random(), (1 - chance) ** trials, 0];
  for (; left > term && count < trials; count++) {
    left -= term;
    term *= ((trials - count) / (count + 1)) * (chance / (1 - chance));
  }
  return count;
}

/** The days on which the alert opened, and those on which it stood open, counted from `FROM` as day 1. */
export function sixtyDays(
  { judgedPerDay, rate, drop }: TrendScenario,
  random: Random,
): { opened: number[]; open: number[] } {
  const tallies = DAYS.flatMap((day, at): DayTally[] => {
    if (random() < MISSING_DAY_SHARE) return [];
    const failed = binomial(random, judgedPerDay, 1 - rate + (at < FIRST_COUNTED_DAY ? 0 : drop / 100));
    const grader = { grader: 'judge', judge: 'judge', rubricVersion: null };
    return [{ day, category: 'any', ...grader, passed: judgedPerDay - failed, failed, unscored: 0 }];
  });
  const days = { opened: [] as number[], open: [] as number[] };
  let alert: OpenAlert | undefined;
  for (const row of onlineDays(tallies, [])) {
    const [condition] = dropCondition(config, row, alert);
    if (!condition) continue;
    const day = DAYS.indexOf(row.day) - FIRST_COUNTED_DAY + 1;
    if (condition.holds && day > 0) days.open.push(day);
    if (condition.holds && day > 0 && !alert) days.opened.push(day);
    const { kind, evidence, holds } = condition;
    alert = holds
      ? { kind, category: 'any', subject: null, openedOn: alert?.openedOn ?? row.day, evidence }
      : undefined;
  }
  return days;
}

/** Seeded, so it gives the same figures on any machine. */
export function trendAlerts(): string[] {
  const rows = [0.9, 0.96].flatMap((rate) =>
    [30, 70, 150].map((judgedPerDay) => {
      const [steady = [], fallen = []] = [0, 9].map((drop) => {
        const random = seeded(`${rate} ${judgedPerDay} ${drop}`);
        return Array.from({ length: TRIALS }, () => sixtyDays({ judgedPerDay, rate, drop }, random));
      });
      const shareOf = (trials: typeof steady, wanted: (trial: (typeof steady)[number]) => boolean): string =>
        formatPercent(trials.filter(wanted).length / TRIALS);
      const opened = steady.reduce((sum, trial) => sum + trial.opened.length, 0);
      return [
        formatPercent(rate, 0),
        `${judgedPerDay}`,
        ((365 * opened) / TRIALS / (DAYS.length - FIRST_COUNTED_DAY)).toFixed(1),
        shareOf(fallen, ({ open }) => (open[0] ?? Infinity) <= 7),
        `${median(fallen.map(({ open }) => open[0] ?? Infinity))}`,
        shareOf(fallen, (trial) => trial.opened.length > 1),
      ];
    }),
  );
  const header = [
    'pass rate',
    'judged a day',
    'steady: alerts a year',
    '9 points down: open within a week',
    'median day',
    'opens twice',
  ];
  return [
    `The trend alert, over ${TRIALS} runs of ${DAYS.length} days with one in six missing`,
    ...table('rrrrrr', header, rows),
  ];
}
