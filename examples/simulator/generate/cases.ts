import { conversationIn, SITUATIONS } from '../customers/conversations.ts';
import { seeded, shuffle } from '../random.ts';
import type { Category } from '../records.ts';
import { ASKS, staffTurn } from '../stores/staff.ts';
import { lastTurn } from './play.ts';

export function goldenCases(category: Category): object[] {
  const random = seeded(`cases/${category}`);
  const situations = SITUATIONS[category].flatMap((one) => Array.from({ length: one.cases }, () => one));
  const asked: Set<string>[] = [];
  return shuffle(random, situations).map((situation, n) => {
    // Keep the draft that is least like the cases so far, which spreads the cases over phrasings and products.
    const drafts = Array.from({ length: 8 }, () => {
      const turns = conversationIn(random, situation);
      const words = new Set(turns.flatMap(({ text }) => text.toLowerCase().match(/[a-z]+/g) ?? []));
      return { turns, words, likeness: Math.max(0, ...asked.map((earlier) => overlap(words, earlier))) };
    });
    const best = drafts.reduce((a, b) => (b.likeness < a.likeness ? b : a));
    asked.push(best.words);
    const { input, turn } = lastTurn(best.turns);
    const { text: _, ...fixtures } = turn;
    return { id: `${category}-${String(n + 1).padStart(3, '0')}`, category, input, ...fixtures };
  });
}

/** Covers only the everyday questions. The rare ones that the assistant gets wrong are left for production to find. */
export function staffCases(): object[] {
  const random = seeded('cases/stores');
  return Object.entries(ASKS)
    .filter(([, { weight }]) => weight > 1)
    .flatMap(([name, { category, ask }]) =>
      Array.from({ length: 10 }, (_, n) => {
        const { text, context, tool_results } = staffTurn(random, ask);
        return {
          id: `${name}-${n + 1}`,
          category,
          input: text,
          context,
          ...(category === 'task_drafts' && { tool_results }),
        };
      }),
    );
}

function overlap(a: Set<string>, b: Set<string>): number {
  return [...a].filter((word) => b.has(word)).length / Math.min(a.size, b.size);
}
