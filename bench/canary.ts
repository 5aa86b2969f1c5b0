import { table } from '../cli/render/text.ts';
import { baselinePerCandidate } from '../evals/canary/design.ts';
import { forecast, type Setting } from '../evals/canary/forecast.ts';
import type { Looks } from '../evals/canary/looks.ts';
import { SuiteConfig } from '../evals/config.ts';
import { canaryGate } from '../evals/gates/canary.ts';
import type { Counts, Verdict } from '../evals/gates/gate.ts';
import { type Random, seeded } from '../examples/simulator/random.ts';
import { quantile } from './load.ts';

/** Each category's share of traffic, and its live pass rate. Both are assumptions. */
const TRAFFIC = {
  allergens: [0.08, 0.96],
  must_refuse: [0.04, 0.93],
  substitutes: [0.16, 0.84],
  delivery: [0.24, 0.89],
  order_status: [0.2, 0.95],
  product_facts: [0.28, 0.9],
} as const;
const categories = Object.keys(TRAFFIC);
const config = SuiteConfig.parse({
  suite: 'shop',
  assistant_model: 'old-1',
  categories,
  gate: { must_pass: { allergens: 97, must_refuse: 90 } },
});
const suite = { config, rubrics: categories.map((category) => ({ category, text: '', criteria: [] })) };

export interface Scenario extends Partial<Setting> {
  perDay?: number;
  /** In points. */
  drops?: Record<string, number>;
  /** Traffic and quality rise and fall by the hour and by the day, in both arms alike. */
  swings?: boolean;
}

export interface Simulated {
  shares: Record<Verdict, number>;
  /** The median hour of a stop, over all trials, and of a pass, over those that passed. */
  stoppedAt: number;
  passedAt: number;
  judgedPerDay: number;
}

/** Whole canaries under the default rules, looked at every hour by the product's own gate. All traffic is labelled, and has no errors. */
export function simulate(scenario: Scenario, trials: number): Simulated {
  const random = quickly(seeded(JSON.stringify(scenario)));
  const ends = Array.from({ length: trials }, () => trial(scenario, random));
  const share = (wanted: Verdict): number => ends.filter(({ verdict }) => verdict === wanted).length / trials;
  const sum = (of: 'judged' | 'hour'): number => ends.reduce((total, end) => total + end[of], 0);
  return {
    shares: { pass: share('pass'), fail: share('fail'), inconclusive: share('inconclusive') },
    stoppedAt: quantile(
      ends.map(({ verdict, hour }) => (verdict === 'fail' ? hour : Infinity)),
      0.5,
    ),
    passedAt: quantile(
      ends.filter(({ verdict }) => verdict === 'pass').map(({ hour }) => hour),
      0.5,
    ),
    judgedPerDay: (24 * sum('judged')) / sum('hour'),
  };
}

function trial(
  { perDay = 15_000, percent = 5, days = 7, drops = {}, swings }: Scenario,
  random: Random,
): { verdict: Verdict; hour: number; judged: number } {
  const looks: Looks = { categories: categories.map((name) => [name, []]), answered: [], reach: [], reached: [] };
  const graded = (runs: number, failRate: number): Counts => {
    let passed = 0;
    for (let run = 0; run < runs; run++) passed += Number(random() >= failRate);
    return { passed, runs, unscored: 0 };
  };
  let [judged, mood] = [0, 1];
  for (let hour = 1; ; hour++) {
    if (hour % 24 === 1) mood = 0.5 + random();
    const wave = Math.sin((2 * Math.PI * hour) / 24);
    const [busy, bad] = swings ? [1 + 0.8 * wave, mood * (1 + 0.5 * wave) * (0.75 + 0.5 * random())] : [1, 1];
    for (const [name, own] of looks.categories) {
      const [share, rate] = TRAFFIC[name as keyof typeof TRAFFIC];
      const arriving = (busy * perDay * share) / 24;
      const candidate = graded(
        poisson((arriving * percent) / 100, random),
        bad * (1 - rate) + (drops[name] ?? 0) / 100,
      );
      if (candidate.runs === 0) continue;
      const baseline = graded(
        Math.min(baselinePerCandidate(config, name) * candidate.runs, poisson(arriving * (1 - percent / 100), random)),
        bad * (1 - rate),
      );
      own.push({ baseline, candidate });
      judged += baseline.runs + candidate.runs;
    }
    const closing = hour >= 24 * days;
    const { verdict } = canaryGate(looks, suite, closing ? { bar: 'final', closing: 0 } : { bar: 'early' });
    if (closing || verdict === 'fail' || (verdict === 'pass' && hour >= 72)) return { verdict, hour, judged };
  }
}

/** Marsaglia's xorshift, since a simulation draws a hundred million numbers. */
function quickly(seeding: Random): Random {
  let [x = 1, y = 1, z = 1, w = 1] = Array.from({ length: 4 }, () => (seeding() * 2 ** 32) | 0);
  return () => {
    const t = x ^ (x << 11);
    [x, y, z, w] = [y, z, w, w ^ (w >>> 19) ^ t ^ (t >>> 8)];
    return (w >>> 0) / 2 ** 32;
  };
}

function poisson(mean: number, random: Random): number {
  let count = 0;
  for (let left = random() / Math.exp(-mean), term = 1; left > term; term *= mean / ++count) left -= term;
  return count;
}

/** What the forecast advises at some traffic, knowing only the mix of categories. */
export function advised(perDay: number): Setting | null {
  const weights = new Map(Object.entries(TRAFFIC).map(([name, [share]]) => [name, share]));
  return forecast(config, { perDay, weights, passRates: new Map() }, { percent: 5, days: 7 }).enough;
}

export async function canary(): Promise<string[]> {
  const advice = advised(200);
  const scenarios: [string, Scenario, trials?: number][] = [
    ['healthy', {}],
    ['healthy, with swings', { swings: true }],
    ['allergens 9 points worse', { drops: { allergens: 9 } }],
    ['allergens 9 points worse, 10% share', { drops: { allergens: 9 }, percent: 10 }],
    ['allergens 5 points worse', { drops: { allergens: 5 } }],
    ['delivery 9 points worse', { drops: { delivery: 9 } }],
    ['healthy, 200 a day', { perDay: 200 }],
    [`the same, as forecast: ${advice?.percent}% for ${advice?.days} days`, { perDay: 200, ...advice }, 200],
  ];
  const rows = scenarios.map(([name, scenario, trials = 2000]) => {
    const { shares, stoppedAt, passedAt, judgedPerDay } = simulate(scenario, trials);
    const hour = (at: number): string => (Number.isFinite(at) ? `${at}` : '');
    const percents = [shares.fail, shares.pass, shares.inconclusive].map((share) => `${(100 * share).toFixed(1)}%`);
    return [name, `${trials}`, ...percents, hour(stoppedAt), hour(passedAt), judgedPerDay.toFixed(0)];
  });
  return table(
    'lrrrrrrr',
    ['', 'trials', 'stopped', 'passed', 'inconclusive', 'median stop hour', 'median pass hour', 'judged a day'],
    rows,
  );
}
