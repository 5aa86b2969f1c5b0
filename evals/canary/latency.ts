import { quantile } from '../statistics/quantile.ts';

/**
 * The tail shares that are checked. The median alone would pass a candidate that is slow on nearly half its requests.
 */
export const SLOW_SHARES = [0.5, 0.1, 0.01];

/** A slowdown must be at least this large to count, since users do not notice 20 ms becoming 60 ms. */
const MIN_SLOWDOWN_MS = 500;

/** The candidate is too slow if at least `share` of its conversations take over `ms`. */
export interface SlowLimit {
  ms: number;
  share: number;
}

/**
 * The limit at each quantile is `ratio` times the baseline's latency there. The guardrails and the gate both use these.
 */
export function slowLimits(baselineMs: number[], ratio: number): SlowLimit[] {
  const sorted = baselineMs.toSorted((a, b) => a - b);
  return SLOW_SHARES.map((share) => {
    const usual = quantile(sorted, 1 - share) ?? Infinity;
    return { ms: Math.max(ratio * usual, usual + MIN_SLOWDOWN_MS), share };
  });
}
