import { quantile } from '../statistics/quantile.ts';

/** A median alone would pass a candidate that is slow on nearly half of its requests. */
export const SLOW_SHARES = [0.5, 0.1, 0.01];

/** Nobody minds three times 20 ms. */
const LEAST_SLOWER_MS = 500;

/** The candidate is too slow if at least `share` of its conversations take over `ms`. */
export interface SlowLimit {
  ms: number;
  share: number;
}

/** At each quantile, `ratio` times the baseline's. The guardrails and the canary's gate both go by these. */
export function slowLimits(baselineMs: number[], ratio: number): SlowLimit[] {
  const sorted = baselineMs.toSorted((a, b) => a - b);
  return SLOW_SHARES.map((share) => {
    const usual = quantile(sorted, 1 - share) ?? Infinity;
    return { ms: Math.max(ratio * usual, usual + LEAST_SLOWER_MS), share };
  });
}
