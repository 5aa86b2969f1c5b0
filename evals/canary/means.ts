import { z } from 'zod';
import type { Arm } from '../../traffic/route-schemas.ts';
import type { Objection } from '../gates/gate.ts';
import { perArm } from '../gates/result.ts';
import { Z } from '../statistics/intervals.ts';
import type { Observation } from './observation.ts';
import { UNKNOWN_CATEGORY } from './series.ts';

// Compares the arms' mean cost and mean number of turns. A change in either blocks for a person, and never fails.

export const AVERAGED_FIGURES = ['costUsd', 'tokens', 'turns'] as const;
export type AveragedFigure = (typeof AVERAGED_FIGURES)[number];

export interface Moments {
  count: number;
  sum: number;
  squares: number;
}

/** By category. */
export type MomentsByCategory = Map<string, Record<Arm, Moments>>;

export function momentsOf(observations: Observation[], figure: AveragedFigure): MomentsByCategory {
  const moments: MomentsByCategory = new Map();
  const emptyMoments = (): Moments => ({ count: 0, sum: 0, squares: 0 });
  for (const { category, arm, count, figures } of observations) {
    const value = figures?.[figure];
    if (value === undefined) continue;
    const byArm = moments.get(category ?? UNKNOWN_CATEGORY) ?? { baseline: emptyMoments(), candidate: emptyMoments() };
    moments.set(category ?? UNKNOWN_CATEGORY, byArm);
    byArm[arm].count += count;
    byArm[arm].sum += count * value;
    byArm[arm].squares += count * value ** 2;
  }
  return moments;
}

/** Each arm's mean, weighted by the candidate's mix of categories. */
export const ArmMeans = perArm(z.number()).extend({
  /** How many standard errors the log of their ratio is from zero. */
  z: z.number(),
});
export type ArmMeans = z.infer<typeof ArmMeans>;

/** `mix` gives each category's share of traffic. If it is empty, the shares in the candidate's sample are used. */
export function meansOf(moments: MomentsByCategory, mix = new Map<string, number>()): ArmMeans | null {
  const shared = [...moments]
    .filter(([, { baseline, candidate }]) => baseline.count > 0 && candidate.count > 0)
    .map(([name, byArm]) => ({ ...byArm, share: mix.size > 0 ? (mix.get(name) ?? 0) : byArm.candidate.count }));
  const totalShare = shared.reduce((sum, { share }) => sum + share, 0);
  if (totalShare === 0) return null;
  const estimateOf = (arm: Arm): Estimate => {
    let [mean, variance] = [0, 0];
    for (const byArm of shared) {
      const [weight, { count, sum, squares }] = [byArm.share / totalShare, byArm[arm]];
      mean += (weight * sum) / count;
      variance += (weight ** 2 * Math.max(0, squares - sum ** 2 / count)) / (count * Math.max(1, count - 1));
    }
    return { mean, relativeVariance: mean > 0 ? variance / mean ** 2 : 0 };
  };
  const [baseline, candidate] = [estimateOf('baseline'), estimateOf('candidate')];
  const standardError = Math.sqrt(baseline.relativeVariance + candidate.relativeVariance);
  return {
    baseline: baseline.mean,
    candidate: candidate.mean,
    z: Math.log(candidate.mean / baseline.mean) / standardError,
  };
}

interface Estimate {
  mean: number;
  relativeVariance: number;
}

/** The increase, in percent, over a baseline that costs nothing. Evidence is stored as JSON, which has no infinity. */
const INFINITE_INCREASE = 1e6;

export const CostChange = z.object({
  /** In percent. */
  increase: z.number(),
  /** Tokens are compared when one of the models has no price. */
  of: z.enum(['price', 'tokens']),
  /** How many standard errors the increase is from zero. */
  z: z.number(),
});
export type CostChange = z.infer<typeof CostChange>;

export function costChangeOf(
  moments: Record<'costUsd' | 'tokens', MomentsByCategory>,
  mix?: Map<string, number>,
): CostChange | undefined {
  const means = { costUsd: meansOf(moments.costUsd, mix), tokens: meansOf(moments.tokens, mix) };
  const priced = means.costUsd && means.costUsd.baseline + means.costUsd.candidate > 0;
  const compared = priced ? means.costUsd : means.tokens;
  if (!compared || compared.baseline + compared.candidate === 0) return undefined;
  return {
    increase: Math.min(INFINITE_INCREASE, 100 * (compared.candidate / compared.baseline - 1)),
    of: priced ? 'price' : 'tokens',
    z: compared.z,
  };
}

function describeCost({ increase, of }: CostChange, limit: number): string {
  if (increase === INFINITE_INCREASE) return 'The baseline costs nothing, and the candidate does.';
  const more = `${Math.round(increase)}% more`;
  return of === 'price'
    ? `A conversation costs ${more} on the candidate, and the limit is ${limit}%.`
    : `A conversation takes ${more} tokens on the candidate, and the limit on cost is ${limit}%.`;
}

/**
 * A few very expensive conversations can double the bill without being significant, so that case waits for more
 * traffic.
 */
export function costObjection(cost: CostChange | undefined, limit: number): Objection | undefined {
  if (!cost || cost.increase <= limit) return undefined;
  const significant = cost.z >= Z.oneSided95;
  const message = `${describeCost(cost, limit)}${significant ? '' : ' Conversations vary so much that this may be chance.'}`;
  return {
    topic: 'cost',
    size: cost.increase,
    verdict: 'inconclusive',
    cause: significant ? 'worse' : 'thin',
    mustPass: false,
    message,
  };
}

const MAX_LENGTH_RATIO = 1.25;
/** The z score of a two-sided test at 1%. */
const LENGTH_Z = 2.576;

export function lengthObjection(turns: ArmMeans | null): Objection | undefined {
  if (!turns) return undefined;
  const ratio = Math.max(turns.candidate / turns.baseline, turns.baseline / turns.candidate);
  if (!(ratio > MAX_LENGTH_RATIO && Math.abs(turns.z) >= LENGTH_Z)) return undefined;
  const explanations =
    turns.candidate < turns.baseline
      ? 'Users may be helped sooner, or may be giving up'
      : 'Users may be more engaged, or may have to ask again';
  const message = `A conversation has ${turns.candidate.toFixed(1)} turns on the candidate, and ${turns.baseline.toFixed(1)} on the baseline. ${explanations}, so read some.`;
  return { topic: 'length', size: ratio - 1, verdict: 'inconclusive', cause: 'worse', mustPass: false, message };
}
