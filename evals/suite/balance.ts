import { z } from 'zod';
import { isHeldOut } from '../../project/golden-set/held-out.ts';
import { heldOutRuleOf, type Suite } from '../../project/schema/suite.ts';
import { groupBy, mustPassFloor } from '../gates/gate.ts';

/** One conversation, or with `count` the total of a category. */
export const CategoryCountRow = z.object({ category: z.string().trim().default(''), count: z.int().min(0).default(1) });
type CategoryCountRow = z.infer<typeof CategoryCountRow>;

export interface CategoryBalance {
  cases: number;
  share: number;
  heldOut: number;
  /** What the category's score loses when one case fails on every run. Null with no cases. */
  pointsPerCase: number | null;
  /** Null for a tolerance category. */
  floor: number | null;
  /** How many cases may break before the gate blocks. */
  mayBreak: number;
  trafficShare?: number;
  /** How many it is short of its share of traffic, in a set of today's size. */
  toAdd?: number;
}

export interface GoldenSetBalance {
  cases: number;
  maxDrop: number;
  categories: Record<string, CategoryBalance>;
  /** `unlisted` counts the conversations in categories that the suite does not have. */
  traffic?: { conversations: number; uncategorised: number; unlisted: Record<string, number> };
}

export function balanceOf(suite: Suite, traffic?: CategoryCountRow[]): GoldenSetBalance {
  const { config, cases } = suite;
  const casesOf = groupBy(cases, ({ category }) => category);
  const seen = new Map<string, number>();
  for (const { category, count } of traffic ?? []) seen.set(category, (seen.get(category) ?? 0) + count);
  const uncategorised = seen.get('') ?? 0;
  seen.delete('');
  const conversations = [...seen.values()].reduce((sum, count) => sum + count, 0);

  const categories = config.categories.map((name): [string, CategoryBalance] => {
    const own = casesOf.get(name) ?? [];
    const floor = mustPassFloor(config.gate, name) ?? null;
    const trafficShare = (seen.get(name) ?? 0) / (conversations || 1);
    const wanted = Math.max(Math.round(trafficShare * cases.length), trafficShare > 0 ? 1 : 0);
    return [
      name,
      {
        cases: own.length,
        share: own.length / (cases.length || 1),
        heldOut: own.filter(({ id }) => isHeldOut(id, heldOutRuleOf(suite))).length,
        pointsPerCase: own.length > 0 ? 100 / own.length : null,
        floor,
        // In millionths of a point, as the gate counts, so that a drop of exactly the limit is allowed.
        mayBreak: floor === null ? Math.floor((Math.round(config.gate.max_drop * 1e6) * own.length) / 1e8) : 0,
        ...(traffic && { trafficShare, toAdd: Math.max(0, wanted - own.length) }),
      },
    ];
  });
  const unlisted = Object.fromEntries([...seen].filter(([name]) => !config.categories.includes(name)));
  return {
    cases: cases.length,
    maxDrop: config.gate.max_drop,
    categories: Object.fromEntries(categories),
    traffic: traffic && { conversations, uncategorised, unlisted },
  };
}
