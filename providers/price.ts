import { z } from 'zod';
import type { Usage } from './reply.ts';

/** US dollars for a million tokens. Where a rate for the cache is missing, that of plain input applies. */
export const Rates = z.object({
  input: z.number(),
  output: z.number(),
  cached_input: z.number().optional(),
  cache_write: z.number().optional(),
});
export type Rates = z.infer<typeof Rates>;

export const Price = Rates.extend({
  model: z.string(),
  /** `configured` is from config/models.yaml, and `list` is the provider's published price. */
  source: z.enum(['configured', 'list']),
  /** The rates of a whole call that has more than `above` tokens of input, in rising order. */
  tiers: z.array(Rates.extend({ above: z.number() })).optional(),
  /** Set if `cached_input` is not the model's own, but follows the discount of the model that it is compared with. */
  assumedDiscount: z.boolean().optional(),
}).meta({ id: 'Price' });
export type Price = z.infer<typeof Price>;

/**
 * Null when the price or the usage is unknown, which is not the same as free. If `usage` is the sum of several `calls`,
 * their mean input decides the tier.
 */
export function costOf(usage: Usage | undefined, price: Price | undefined, calls = 1): number | null {
  if (!usage || !price) return null;
  const rates = price.tiers?.findLast(({ above }) => usage.input > above * Math.max(1, calls)) ?? price;
  const { cachedInput = 0, cacheWrite = 0 } = usage;
  const input =
    Math.max(0, usage.input - cachedInput - cacheWrite) * rates.input +
    cachedInput * (rates.cached_input ?? rates.input) +
    cacheWrite * (rates.cache_write ?? rates.input);
  return (input + usage.output * rates.output) / 1e6;
}

export function sumOfCosts(costs: (number | null | undefined)[]): number | null {
  return costs.reduce<number | null>((sum, cost) => (sum === null || cost == null ? null : sum + cost), 0);
}

/**
 * Puts two prices on one basis. If only one had a rate for cached input, the other model would look several times as
 * dear for the same usage.
 */
export function comparablePrices(
  baseline: Price | undefined,
  candidate: Price | undefined,
): Record<'baseline' | 'candidate', Price | undefined> {
  return { baseline: withDiscountOf(candidate, baseline), candidate: withDiscountOf(baseline, candidate) };
}

function withDiscountOf(other: Price | undefined, own: Price | undefined): Price | undefined {
  // A list price with no such rate has no discount.
  if (own?.source !== 'configured' || own.cached_input !== undefined) return own;
  if (!other?.input || other.cached_input === undefined) return own;
  const scaled = (rate: number): number => (rate * own.input) / other.input;
  return {
    ...own,
    cached_input: scaled(other.cached_input),
    cache_write: own.cache_write ?? (other.cache_write && scaled(other.cache_write)),
    assumedDiscount: true,
  };
}
