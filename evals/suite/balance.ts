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
  const trafficCounts = new Map<string, number>();
  for (const { category, count } of traffic ?? [])
    trafficCounts.set(category, (trafficCounts.get(category) ?? 0) + count);
  const uncategorised = trafficCounts.get('') ?? 0;
  trafficCounts.delete('');
  const conversations = [...trafficCounts.values()].reduce((sum, count) => sum + count, 0);

  const categories = config.categories.map((name): [string, CategoryBalance] => {
    const categoryCases = casesOf.get(name) ?? [];
    const floor = mustPassFloor(config.gate, name) ?? null;
    const trafficShare = (trafficCounts.get(name) ?? 0) / (conversations || 1);
    const wanted = Math.max(Math.round(trafficShare * cases.length), trafficShare > 0 ? 1 : 0);
    return [
      name,
      {
        cases: categoryCases.length,
        share: categoryCases.length / (cases.length || 1),
        heldOut: categoryCases.filter(({ id }) => isHeldOut(id, heldOutRuleOf(suite))).length,
        pointsPerCase: categoryCases.length > 0 ? 100 / categoryCases.length : null,
        floor,
        // Count in millionths of a point, as the gate does, so that a drop of exactly the limit is allowed.
        mayBreak:
          floor === null ? Math.floor((Math.round(config.gate.max_drop * 1e6) * categoryCases.length) / 1e8) : 0,
        ...(traffic && { trafficShare, toAdd: Math.max(0, wanted - categoryCases.length) }),
      },
    ];
  });
  const unlisted = Object.fromEntries([...trafficCounts].filter(([name]) => !config.categories.includes(name)));
  return {
    cases: cases.length,
    maxDrop: config.gate.max_drop,
    categories: Object.fromEntries(categories),
    traffic: traffic && { conversations, uncategorised, unlisted },
  };
}
