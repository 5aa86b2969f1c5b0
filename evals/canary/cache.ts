import { z } from 'zod';
import type { Arm } from '../../traffic/route-schemas.ts';
import { perArm } from '../gates/result.ts';

// A provider's cache expires within minutes, so the arm with less traffic misses it more often. That says nothing about
// its model, and ends with the switch.

export const CacheUse = z.object({
  /** The share of each arm's input that was read from the cache. */
  readShare: perArm(z.number()),
  /** The arm whose cost was taken as if it had the other's traffic, if either was. */
  colder: z.enum(['baseline', 'candidate']).optional(),
  /** The increase in cost as it was billed, in percent. */
  billedIncrease: z.number(),
});
export type CacheUse = z.infer<typeof CacheUse>;

/** One arm's means over its conversations. */
export interface ArmCache {
  inputTokens: number;
  cachedTokens: number;
  missedTokens: number;
  missSavingUsd: number;
  trafficShare: number;
}

export function readShareOf({ cachedTokens, inputTokens }: ArmCache): number {
  return cachedTokens / (inputTokens || 1);
}

const missShareOf = ({ missedTokens, inputTokens }: ArmCache): number => missedTokens / (inputTokens || 1);

/** The share of a call's input that is read from the cache, when any is. */
const depthOf = ({ cachedTokens, inputTokens, missedTokens }: ArmCache): number =>
  cachedTokens && cachedTokens / (inputTokens - missedTokens);

/** What a conversation of the smaller arm would save, at its own prices, if that arm had the other's traffic. */
export function coldCacheSaving(arms: Record<Arm, ArmCache>): { arm: Arm; usd: number } | undefined {
  const arm = arms.candidate.trafficShare <= arms.baseline.trafficShare ? 'candidate' : 'baseline';
  const [small, large] = [arms[arm], arms[arm === 'candidate' ? 'baseline' : 'candidate']];
  const extraShare = Math.min(
    // It would not read more than the other arm does.
    readShareOf(large) - readShareOf(small),
    // Traffic turns misses into hits. It does not lengthen the part of a prompt that can be cached.
    (missShareOf(small) - missShareOf(large)) * Math.min(1, depthOf(small) / depthOf(large)),
    // Ten times the traffic gives at most ten times the hit rate, so a model that never caches gains nothing.
    readShareOf(small) * (large.trafficShare / small.trafficShare - 1),
  );
  const usd = (small.missSavingUsd * extraShare) / missShareOf(small);
  return extraShare > 0 && usd > 0 ? { arm, usd } : undefined;
}
