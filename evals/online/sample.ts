import type { SuiteConfig } from '../../project/schema/config.ts';
import { groupBy, mustPassFloor } from '../gates/gate.ts';
import { classifiableCategories, UNCLASSIFIED } from './judging.ts';

/** How many more are classified before the sample is worked out again. */
const BATCH = 100;

/** `lot` is a random number from 0 to 1 that a conversation keeps all day. The lowest are drawn. */
export interface SampleUnit {
  id: string;
  lot: number;
  category: string | undefined;
}

/** Conversations that came alike, with the lowest lots of them in order. */
export interface Stratum {
  count: number;
  entries: SampleUnit[];
}

/** A day's conversations: by the category that the app gave them, and those to which it gave none. */
export interface SamplingFrame {
  labelled: Map<string, Stratum>;
  unlabelled: Stratum;
}

/** How many of a category's conversations are wanted, given how many it had. */
export type SampleQuota = (category: string, conversations: number) => number;

export interface DaySamplePlan {
  /** How many of the unlabelled must be classified before the plan is final. */
  classify: number;
  drawn: { id: string; category: string }[];
  /** Conversations in each category. Those that were not classified are shared out like those that were. */
  traffic: Record<string, number>;
}

export function sampleShare({ online }: SuiteConfig, category: string): number {
  return Object.hasOwn(online.sample_by_category, category)
    ? (online.sample_by_category[category] ?? 0)
    : online.sample;
}

/** Rounded up, though not for a float's sake: 7% of 100 is 7. */
const part = (share: number, conversations: number): number => Math.ceil(share * conversations - 1e-9);

export function dayQuota(config: SuiteConfig): SampleQuota {
  const { sample_by_category, min_per_category, must_pass_cap } = config.online;
  return (category, conversations) => {
    const share = part(sampleShare(config, category), conversations);
    if (mustPassFloor(config.gate, category) === undefined) return Math.max(share, min_per_category);
    return Math.max(must_pass_cap, min_per_category, Object.hasOwn(sample_by_category, category) ? share : 0);
  };
}

/**
 * How many more of a day's conversations may be classified as they arrive, and how many of the lowest lots by the day's own
 * run. Arrivals get half of the cap at most, or a busy morning would leave the day's sample with nothing else.
 */
export function classificationBudget({ online }: SuiteConfig, byArrivals: number): { arrivals: number; day: number } {
  const arrivals = Math.max(0, Math.floor(online.classify_cap / 2) - byArrivals);
  // Until arrivals run out of room, theirs are the day's lowest lots, which its own run would pay for anyway.
  return { arrivals, day: Math.max(0, online.classify_cap - (arrivals > 0 ? 0 : byArrivals)) };
}

/**
 * Draws the lowest lots of each category, given that the first `classified` of the unlabelled have been classified.
 * More are classified only while one of them could still be drawn.
 */
export function planDaySample(
  frame: SamplingFrame,
  config: SuiteConfig,
  judged: string[],
  quota: SampleQuota,
  classified: number,
): DaySamplePlan {
  const { labelled, unlabelled } = frame;
  const known = unlabelled.entries.slice(0, classified).filter(({ category }) => category !== undefined);
  const found = groupBy(known, ({ category }) => category ?? '');
  const traffic: Record<string, number> = {};
  for (const name of new Set([...labelled.keys(), ...found.keys()])) {
    const estimate = ((found.get(name)?.length ?? 0) * unlabelled.count) / (known.length || 1);
    traffic[name] = Math.round((labelled.get(name)?.count ?? 0) + estimate);
  }
  if (known.length === 0 && unlabelled.count > 0) traffic[UNCLASSIFIED] = unlabelled.count;

  let highest = 0;
  const drawn = judged.flatMap((category) => {
    const wanted = quota(category, Object.hasOwn(traffic, category) ? (traffic[category] ?? 0) : 0);
    const lowest = [...(labelled.get(category)?.entries ?? []), ...(found.get(category) ?? [])]
      .sort((a, b) => a.lot - b.lot)
      .slice(0, wanted);
    const reach =
      lowest.length < wanted ? 1 : Math.max(lowest.at(-1)?.lot ?? 0, wanted === 0 ? sampleShare(config, category) : 0);
    if (classifiableCategories(config).includes(category)) highest = Math.max(highest, reach);
    return lowest.map(({ id }) => ({ id, category }));
  });
  const within = unlabelled.entries.findLastIndex(({ lot }) => lot <= highest) + 1;
  // A few are always classified, so that traffic which fits no category is seen.
  const wanted = Math.min(Math.max(within, config.online.min_per_category), unlabelled.entries.length);
  return { classify: Math.max(classified, Math.min(wanted, classified + BATCH)), drawn, traffic };
}
