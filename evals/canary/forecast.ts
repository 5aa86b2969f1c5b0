import normalCdf from '@stdlib/stats-base-dists-normal-cdf';
import normalQuantile from '@stdlib/stats-base-dists-normal-quantile';
import { z } from 'zod';
import type { SuiteConfig } from '../../project/schema/config.ts';
import { normaliseCategory } from '../../traffic/labels.ts';
import { largestDrop } from '../statistics/intervals.ts';
import { baselinePerCandidate, categoryAlpha, PASS_Z, SEQUENTIAL_SHARE } from './design.ts';

const [MAX_PERCENT, MAX_DAYS] = [50, 182];
const TARGET_PASS_CHANCE = 0.95;
const POWER_Z = normalQuantile(0.8, 0, 1);
/** Assumed for a category that no canary has measured yet. */
const DEFAULT_PASS_RATE = 0.9;

/** Recent traffic. The maps are keyed by normalised category name. */
export interface TrafficProfile {
  perDay: number;
  /** Proportional to each category's share of traffic. */
  weights: Map<string, number>;
  passRates: Map<string, number>;
}

/** A canary's share of traffic, and how long it runs. */
export const CanarySize = z.object({ percent: z.number(), days: z.number() });
export type CanarySize = z.infer<typeof CanarySize>;

export const CanaryProjection = CanarySize.extend({
  categories: z.record(
    z.string(),
    z.object({
      conversations: z.number(),
      /** The smallest drop, in points, that would be detected with 80% power. */
      detects: z.number().nullable(),
      passChance: z.number(),
    }),
  ),
  /** The chance that a healthy candidate has ruled out the final drop in every category by the end. */
  passChance: z.number(),
});
export type CanaryProjection = z.infer<typeof CanaryProjection>;

export const Forecast = CanaryProjection.extend({
  perDay: z.number(),
  /** The smallest canary that passes a healthy candidate 95% of the time. Null if even 50% for half a year would not. */
  enough: CanarySize.nullable(),
});
export type Forecast = z.infer<typeof Forecast>;

export function forecastCanary(config: SuiteConfig, recent: TrafficProfile, size: CanarySize): Forecast {
  const integersAfter = (first: number, last: number): number[] =>
    Array.from({ length: Math.max(0, last - first) }, (_, at) => first + at + 1);
  const sizes = [
    size,
    ...integersAfter(Math.floor(size.percent), MAX_PERCENT).map((percent) => ({ ...size, percent })),
    ...integersAfter(Math.floor(size.days), MAX_DAYS).map((days) => ({ percent: MAX_PERCENT, days })),
  ];
  const enough = sizes.find((larger) => project(config, recent, larger).passChance >= TARGET_PASS_CHANCE) ?? null;
  return { perDay: recent.perDay, ...project(config, recent, size), enough };
}

function project(
  config: SuiteConfig,
  { perDay, weights, passRates }: TrafficProfile,
  { percent, days }: CanarySize,
): CanaryProjection {
  const { rule_out, cap } = config.rollout.canary;
  const totalWeight = [...weights.values()].reduce((sum, weight) => sum + weight, 0);
  const categories = config.categories.map((name): [string, CanaryProjection['categories'][string]] => {
    const traffic = (perDay * days * (weights.get(normaliseCategory(name)) ?? 0)) / totalWeight;
    const candidate = Math.min((traffic * percent) / 100, cap / config.categories.length);
    const baseline = Math.min(baselinePerCandidate(config, name) * candidate, traffic * (1 - percent / 100));
    if (!(candidate >= 1)) return [name, { conversations: 0, detects: null, passChance: 0 }];

    const rate = passRates.get(normaliseCategory(name)) ?? DEFAULT_PASS_RATE;
    const standardError = (dropped: number): number =>
      Math.sqrt((rate * (1 - rate)) / baseline + (dropped * (1 - dropped)) / candidate);
    const margin = (drop: number): number =>
      largestDrop(
        { passed: rate * baseline, runs: baseline },
        { passed: (rate - drop) * candidate, runs: candidate },
        PASS_Z.final,
      );
    const drops = Array.from({ length: Math.floor(200 * rate) }, (_, at) => at / 200);
    const passable = drops.findLast((drop) => margin(drop) <= rule_out.final) ?? (rule_out.final - margin(0)) / 100;
    const criticalDrop =
      normalQuantile(1 - (1 - SEQUENTIAL_SHARE) * categoryAlpha(config, name), 0, 1) * standardError(rate);
    const detected = drops.find((drop) => drop > 0 && drop >= criticalDrop + POWER_Z * standardError(rate - drop));
    return [
      name,
      {
        conversations: Math.round(candidate),
        detects: detected === undefined ? null : 100 * detected,
        passChance: normalCdf(passable, 0, standardError(rate)),
      },
    ];
  });
  return {
    percent,
    days,
    categories: Object.fromEntries(categories),
    passChance: categories.reduce((chance, [, category]) => chance * category.passChance, 1),
  };
}
