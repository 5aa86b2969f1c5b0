import type { Counts } from '../gates/gate.ts';
import type { Sides } from '../gates/suite.ts';
import type { Tally } from '../gates/tally.ts';
import { type Interval, Z } from '../statistics/intervals.ts';
import { largestDropOver } from '../statistics/tables.ts';
import { coarse, looksOf, sumOf } from './looks.ts';

const MOST_POINTS = 40;

/** All that had been judged by one look. */
export interface CoursePoint extends Record<keyof Sides, Omit<Counts, 'unscored'>> {
  look: number;
  /** The candidate's pass rate less the baseline's, in points, weighted as the gate weights it. */
  difference: number;
  /** Each end is a one-sided 95% bound. */
  band: Interval;
}

/** How each category's difference has moved as the canary went on. */
export function courseOf(tallies: Tally[], categories: string[]): Record<string, CoursePoint[]> {
  const graded = tallies.filter(({ outcome }) => outcome === 'pass' || outcome === 'fail');
  const looks = [...new Set(graded.map(({ look }) => look))].sort((a, b) => a - b);
  const every = Math.ceil(looks.length / MOST_POINTS);
  const shown = looks.filter((_, at) => (looks.length - 1 - at) % every === 0);
  const courses = categories.map((name): [string, CoursePoint[]] => {
    const own = graded.filter(({ category }) => category === name);
    const order = [...new Set(own.map(({ look }) => look))];
    const [[, sides] = ['', []]] = looksOf(own, [name]).categories;
    const points = shown.flatMap((look): CoursePoint[] => {
      const sofar = sides.slice(0, order.filter((one) => one <= look).length);
      const tables = coarse(sofar);
      const swapped = tables.map(({ baseline, candidate }) => ({ baseline: candidate, candidate: baseline }));
      const band: Interval = [-largestDropOver(tables, Z.oneSided95), largestDropOver(swapped, Z.oneSided95)];
      return tables.length === 0 ? [] : [{ look, ...sumOf(sofar), difference: -largestDropOver(tables, 0), band }];
    });
    return [name, points];
  });
  return Object.fromEntries(courses);
}
