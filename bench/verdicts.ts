import { table } from '../cli/render/terminal.ts';
import type { Verdict } from '../evals/gates/result.ts';
import { formatPercent } from '../util/wording.ts';
import { advisedSize, type CanaryScenario, type SimulatedCanary, simulateCanary } from './canary.ts';
import { quantileOf } from './measure.ts';
import { simulateShadow } from './shadow.ts';
import { categories, quickRandom } from './shop.ts';
import { simulateSuiteStep, suiteVerdicts } from './suite-step.ts';

export interface CanaryStatistics {
  shares: Record<Verdict, number>;
  /**
   * The median hours from the start of the drop to a stop, over all trials. `passedAt` is the median hour of a pass.
   */
  stoppedAfter: number;
  passedAt: number;
  judgedPerDay: number;
}

/** A canary that was stopped by chance before its drop began is left out. */
export function simulateCanaries(scenario: CanaryScenario, trials: number): CanaryStatistics {
  const [random, { from = 0 }] = [quickRandom(JSON.stringify(scenario)), scenario];
  const ends = Array.from({ length: trials }, () => simulateCanary(scenario, random)).filter(({ hour }) => hour > from);
  const share = (wanted: Verdict): number => ends.filter(({ verdict }) => verdict === wanted).length / ends.length;
  const sum = (of: 'judged' | 'hour'): number => ends.reduce((total, end) => total + end[of], 0);
  const median = (of: (end: SimulatedCanary) => number | number[]): number => quantileOf(ends.flatMap(of), 0.5);
  return {
    shares: { pass: share('pass'), fail: share('fail'), inconclusive: share('inconclusive') },
    stoppedAfter: median(({ verdict, hour }) => (verdict === 'fail' ? hour - from : Infinity)),
    passedAt: median(({ passedAt }) => passedAt ?? []),
    judgedPerDay: (24 * sum('judged')) / sum('hour'),
  };
}

const everywhere = (points: number): Record<string, number> =>
  Object.fromEntries(categories.map((name) => [name, points]));

/** A drop from 90% to 70%. The approval takes a week, so that the canary is still live when the drop begins. */
export const fallingScenario = (from: number, drops = everywhere(20)): CanaryScenario => ({
  rate: 0.9,
  drops,
  from,
  waitHours: 168,
});

function canaries(): string[] {
  const advice = advisedSize(200);
  const scenarios: [string, CanaryScenario, trials?: number][] = [
    ['healthy, with swings, approved after a week', { swings: true, waitHours: 168 }, 300],
    ['allergens 9 points worse', { drops: { allergens: 9 } }],
    ['the same, at a 10% share', { drops: { allergens: 9 }, percent: 10 }, 500],
    ['allergens 5 points worse', { drops: { allergens: 5 } }, 500],
    ['delivery 9 points worse', { drops: { delivery: 9 } }, 500],
    ['every category 4 points worse', { drops: everywhere(4) }, 500],
    ['90% to 70%, from the start', fallingScenario(0)],
    ['90% to 70%, after three days', fallingScenario(72), 500],
    ['the same in delivery alone, from the start', fallingScenario(0, { delivery: 20 })],
    ['the same in delivery alone, after three days', fallingScenario(72, { delivery: 20 }), 500],
    ['healthy, at 200 a day', { perDay: 200 }, 200],
    [`the same, as forecast: ${advice?.percent}% for ${advice?.days} days`, { perDay: 200, ...advice }, 20],
  ];
  const rows = scenarios.map(([name, scenario, trials = 1000]) => {
    const { shares, stoppedAfter, passedAt, judgedPerDay } = simulateCanaries(scenario, trials);
    const hours = [stoppedAfter, passedAt].map((at) => (Number.isFinite(at) ? `${at}` : ''));
    return [
      name,
      `${trials}`,
      ...[shares.fail, shares.pass, shares.inconclusive].map((share) => formatPercent(share)),
      ...hours,
      judgedPerDay.toFixed(0),
    ];
  });
  const header = [
    '',
    'trials',
    'stopped',
    'switched',
    'blocked',
    'median hours to a stop',
    'median hour of a pass',
    'judged a day',
  ];
  return table('lrrrrrrr', header, rows);
}

/** Whole rollouts of a candidate that is as good as the baseline, each approved a day after its canary passes. */
function equalRollouts(trials: number): string[] {
  const random = quickRandom('equal');
  const steps = {
    suite: () => simulateSuiteStep(random).verdict,
    shadow: () => simulateShadow(random),
    'canary and switch': () => simulateCanary({ waitHours: 24 }, random).verdict,
  };
  let left = trials;
  const rows = Object.entries(steps).map(([name, run]) => {
    const ends = Array.from({ length: left }, run);
    const count = (wanted: Verdict): number => ends.filter((verdict) => verdict === wanted).length;
    left = count('pass');
    return [
      name,
      `${ends.length}`,
      ...[count('fail') / ends.length, count('inconclusive') / ends.length, left / trials].map((share) =>
        formatPercent(share),
      ),
    ];
  });
  return table('lrrrr', ['equal candidates', 'came', 'failed', 'blocked', 'of all, passed so far'], rows);
}

export async function verdicts(): Promise<string[]> {
  return [...(await suiteVerdicts()), '', ...canaries(), '', ...equalRollouts(1000)];
}
