import { z } from 'zod';
import { isHeldOut } from '../../project/golden-set/held-out.ts';
import { heldOutRuleOf, type Suite } from '../../project/schema/suite.ts';
import { groupBy } from '../../util/lists.ts';
import { mustPassFloor } from '../gates/gate.ts';

/** A row of the file given to `cases balance --traffic`: one conversation, or with `count` a category's total. */
export const CategoryCountRow = z.object({ category: z.string().trim().default(''), count: z.int().min(0).default(1) });
type CategoryCountRow = z.infer<typeof CategoryCountRow>;

export const CategoryBalance = z.object({
  cases: z.number(),
  share: z.number(),
  heldOut: z.number(),
  /** The points that the category loses when one case fails on every run. Null if it has no cases. */
  pointsPerCase: z.number().nullable(),
  /** Null unless the category is must-pass. */
  floor: z.number().nullable(),
  /** How many cases may break before the gate blocks. */
  mayBreak: z.number(),
  trafficShare: z.number().optional(),
  /** How many more cases it needs to match its share of traffic, at the golden set's present size. */
  toAdd: z.number().optional(),
});
export type CategoryBalance = z.infer<typeof CategoryBalance>;

export const GoldenSetBalance = z.object({
  cases: z.number(),
  maxDrop: z.number(),
  categories: z.record(z.string(), CategoryBalance),
  traffic: z
    .object({
      conversations: z.number(),
      uncategorised: z.number(),
      /** The number of conversations in each category that the suite does not have. */
      unlisted: z.record(z.string(), z.number()),
    })
    .optional(),
});
export type GoldenSetBalance = z.infer<typeof GoldenSetBalance>;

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
