import { Suite } from '../../project/schema/suite.ts';

export const CATEGORIES = ['allergens', 'delivery'];

/** A small suite: `allergens` is must-pass, `delivery` has a tolerance, and each question says which it is about. */
export function smallSuite(providerUrl: string, config: object = {}, rest: object = {}) {
  return Suite.parse({
    config: {
      suite: 'shop',
      assistant_model: 'old-2026-06',
      judge: { model: 'judge-2026-06' },
      runs_per_case: 1,
      categories: CATEGORIES,
      gate: { must_pass: { allergens: 90 } },
      ...config,
    },
    models: { providers: { main: { base_url: providerUrl } } },
    prompt: 'You help shoppers.',
    tools: [],
    cases: CATEGORIES.flatMap((category) =>
      Array.from({ length: 5 }, (_, at) => ({
        id: `${category}-${at}`,
        category,
        input: `Golden question ${at} about ${category}`,
      })),
    ),
    rubrics: CATEGORIES.map((category) => ({ category, text: 'CORRECT: the answer is right.', criteria: ['CORRECT'] })),
    ...rest,
  });
}
