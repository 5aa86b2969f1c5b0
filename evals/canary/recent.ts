import type { SuiteConfig } from '../config.ts';
import { type Finding, groupBy } from '../gates/gate.ts';
import type { Table } from '../statistics/tables.ts';
import { exactTest } from '../statistics/tables.ts';
import type { Observation } from './observation.ts';
import { UNKNOWN } from './series.ts';

// The canary's own tests wait until they are sure. The switch asks less of the latest traffic, since it only has to wait.

/** Of the candidate's latest conversations. */
const WINDOWS = [15, 60, 240];
/** That a healthy candidate is held up. */
const CHANCE = 0.02;
const LEAST_BASELINE_PER_CANDIDATE = 2;

const wentWell = ({ outcome, faulted, figures }: Observation): boolean =>
  outcome !== 'fail' && outcome !== 'error' && !faulted && !figures?.abandoned;

/** Whether the latest conversations alone look worse, over all categories or in a must-pass one. */
export function recentFindings(observations: Observation[], { gate }: SuiteConfig): Finding[] {
  const newestFirst = observations
    .filter(({ outcome }) => outcome !== 'unscored')
    .sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
  const scopes = [undefined, ...Object.keys(gate.must_pass)];
  return scopes.flatMap((category): Finding[] => {
    const own = newestFirst.filter((one) => category === undefined || one.category === category);
    const worse = WINDOWS.map((size) => latestTables(own, size)).find(
      (tables) => exactTest(tables) < CHANCE / (scopes.length * WINDOWS.length),
    );
    if (!worse) return [];
    const count = (arm: keyof Table): string => {
      const runs = worse.reduce((sum, table) => sum + table[arm].runs, 0);
      return `${runs - worse.reduce((sum, table) => sum + table[arm].passed, 0)} of ${runs}`;
    };
    const counts = `the latest conversations look worse: ${count('candidate')} went wrong, against the baseline's ${count('baseline')}`;
    const message = category ? counts : `Over all categories, ${counts}.`;
    return [{ category, topic: 'recent', mustPass: !!category, verdict: 'inconclusive', cause: 'thin', message }];
  });
}

/** One for each category. The baseline's are from the same time, and from before it only where those are too few. */
function latestTables(newestFirst: Observation[], size: number): Table[] {
  const latest = newestFirst.filter(({ arm }) => arm === 'candidate').slice(0, size);
  const since = latest.at(-1)?.at ?? 0;
  const counts = (some: Observation[]): Table['baseline'] => ({
    passed: some.filter(wentWell).length,
    runs: some.length,
  });
  return [...groupBy(latest, ({ category }) => category ?? UNKNOWN)].map(([name, own]) => {
    const baseline = newestFirst
      .filter(({ arm, category }) => arm === 'baseline' && (category ?? UNKNOWN) === name)
      .filter(({ at }, place) => (at ?? 0) >= since || place < LEAST_BASELINE_PER_CANDIDATE * own.length);
    return { baseline: counts(baseline), candidate: counts(own) };
  });
}
