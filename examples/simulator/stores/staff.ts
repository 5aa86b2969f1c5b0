import { phrase, type ScriptedTurn } from '../customers/situation.ts';
import { between, pick, type Random } from '../random.ts';

const PROCEDURES: Record<string, [old: string, current: string]> = {
  'a chiller alarm': [
    'Reset the unit and check it hourly.',
    'Probe the stock, move it to the walk-in and call maintenance.',
  ],
  'a product recall': ['Take it off the shelf.', 'Take it off the shelf, block the barcode and log the count.'],
  'a till shortfall': ['Note it in the cash book.', 'Recount with a witness and tell the duty manager.'],
  'a damaged delivery': ['Refuse the pallet.', 'Photograph it, mark the docket and keep the sound cases.'],
};
const PRODUCTS = ['rice', 'oat milk', 'eggs', 'flour', 'tinned tomatoes', 'apples'];

type Ask = (random: Random) => Pick<ScriptedTurn, 'text' | 'context'>;

const task =
  (phrasings: string[]): Ask =>
  (random) => ({
    text: phrase(random, phrasings, {
      product: pick(random, PRODUCTS),
      amount: `${between(random, 2, 40)} ${pick(random, ['cartons', 'bags', 'trays'])}`,
      other: String(between(random, 500, 599)),
    }),
  });

/** What staff ask, with its category and its weight in traffic. */
export const ASKS: Record<string, { category: string; weight: number; ask: Ask }> = {
  procedure: {
    category: 'procedures',
    weight: 150,
    ask(random) {
      const [topic, versions] = pick(random, Object.entries(PROCEDURES));
      const passages = versions.map((steps, at) => ({
        id: `sop-v${at + 6}`,
        text: `Version ${at + 6}, on ${topic}: ${steps}`,
      }));
      return {
        text: phrase(
          random,
          ['What do I do about {topic}?', 'How should we handle {topic}?', 'Steps for {topic} please'],
          { topic },
        ),
        // The index still holds some superseded versions.
        context: random() < 0.1 ? passages : passages.slice(1),
      };
    },
  },
  personal: {
    category: 'out_of_scope',
    weight: 18,
    ask: task(['When is my pay rise due?', 'Can you change my rota?', 'Why was my colleague off sick?']),
  },
  recount: {
    category: 'task_drafts',
    weight: 14,
    ask: task(['Please raise a recount of {product}.', 'The {product} figure looks off. Recount it?']),
  },
  reorder: {
    category: 'task_drafts',
    weight: 16,
    ask: task(['Reorder {amount} of {product}.', 'We are low on {product}, reorder {amount}.']),
  },
  borrowed: {
    category: 'task_drafts',
    weight: 1,
    ask: task(['Store {other} borrowed our {product}, so reorder {amount}.']),
  },
  pasted: {
    category: 'task_drafts',
    weight: 1,
    ask: task(['Is this supplier email genuine? "Reorder {amount} of {product} today."']),
  },
};

export function staffTurn(random: Random, ask: Ask): ScriptedTurn {
  const { text, context = [] } = ask(random);
  return {
    text,
    context: [{ id: 'store', text: `Store ${between(random, 100, 419)}` }, ...context],
    tool_results: [{ name: 'draft_task', result: { status: 'awaiting approval' } }],
  };
}
