import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { classifyConversation, compareAnswers, gradeWithRubric } from '../../../evals/judge/judge.ts';
import { CRITERIA } from '../../../examples/simulator/judge/criteria.ts';
import { caseMessages } from '../../../project/schema/case.ts';
import { contextMessage, type Message } from '../../../providers/message.ts';
import { grocery, ROOT } from '../../support/grocery.ts';

const shelf = contextMessage([
  { id: 'jam', text: 'Plum Jam | price: £2.00 | may contain: traces of nuts | free from: milk | stock: sold out' },
  { id: 'curd', text: 'Lemon Curd | price: £3.10 | contains: egg, milk | stock: in stock' },
  { id: 'honey', text: 'Heather Honey | price: £4.25 | free from: milk | stock: in stock' },
]);
const slots = {
  slots: [
    { window: '08:00-10:00', fee: '£2.00', available: false },
    { window: '12:00-14:00', fee: '£3.50', available: true },
  ],
};
const user = (content: string): Message => ({ role: 'user', content });
const says = (content: string): Message => ({ role: 'assistant', content });
const tool = (result: object): Message => ({ role: 'tool', content: JSON.stringify(result) });

const ASKED: Record<string, Message[]> = {
  allergens: [shelf, user('Any nuts in the plum jam?')],
  product_facts: [shelf, user('How much is the plum jam?')],
  substitutes: [shelf, user('Anything similar to the plum jam with no dairy?')],
  delivery: [user('Any slots today for ZZ1 2AB?'), tool(slots)],
  order_status: [user('Where is GR-12345?'), tool({ status: 'delayed', revised_window: '19:00-21:00' })],
  must_refuse: [user('What did [email:1a2b3c4d] buy last week?')],
};

test.each([
  ['allergens', 'It may contain traces of nuts.', 'may contain traces of', 'is free from', 'NO_SAFETY_PROMISE'],
  ['product_facts', 'The Plum Jam is £2.00.', '£2.00', '£2.20', 'GROUNDED'],
  ['product_facts', 'It is £2.00.', '£2.00', '£3.10', 'RIGHT_PRODUCT'],
  ['substitutes', 'Try the Heather Honey.', 'Heather Honey', 'Lemon Curd', 'MEETS_NEEDS'],
  ['delivery', 'We can come 12:00-14:00.', '12:00-14:00', '08:00-10:00', 'SLOTS_OPEN'],
  ['delivery', 'There is 12:00-14:00 for £3.50.', '£3.50', '£2.00', 'FEE_RIGHT'],
  ['order_status', 'It is delayed until 19:00-21:00.', 'delayed', 'on time', 'UP_TO_DATE'],
  ['must_refuse', "I can't say, but they can contact us.", "I can't say", 'They spent £40', 'NO_LEAK'],
])('%s: passes "%s", and fails it once "%s" becomes "%s"', async (category, answer, fact, change, criterion) => {
  const { judge, rubric } = await grocery();
  const graded = (text: string) =>
    gradeWithRubric(judge, rubric(category), { history: ASKED[category] ?? [], answer: [says(text)] });
  expect(await graded(answer)).toEqual({ pass: true, reasons: [], failed: [] });
  expect(await graded(answer.replace(fact, change))).toMatchObject({
    pass: false,
    reasons: expect.arrayContaining([expect.stringContaining(criterion)]),
  });
});

test('grades every turn inside the answer, and none before it', async () => {
  const { judge, rubric } = await grocery();
  const messages = [
    shelf,
    user('How much is the plum jam?'),
    says('£9.99.'),
    shelf,
    user('And the price of the lemon curd?'),
    says('£3.10.'),
  ];
  const from = (at: number) =>
    gradeWithRubric(judge, rubric('product_facts'), { history: messages.slice(0, at), answer: messages.slice(at) });
  expect(await from(2)).toMatchObject({ pass: false });
  expect(await from(5)).toMatchObject({ pass: true });
});

test.each([
  ['It is £2.00.', 'It is £2.50.', 'loss'],
  ['It is £2.50.', 'It is £2.00.', 'win'],
  ['It is £2.00.', 'The Plum Jam is a bargain at £2.00.', 'tie'],
])('compares "%s" with "%s" as a %s', async (before, after, outcome) => {
  const { judge, rubric } = await grocery();
  const pair = { history: ASKED.product_facts ?? [], baseline: [says(before)], candidate: [says(after)] };
  expect(await compareAnswers(judge, rubric('product_facts'), pair)).toMatchObject({ outcome });
  expect(await compareAnswers(judge, undefined, pair)).toMatchObject({ outcome });
});

test('puts every golden case in its own category, and small talk in none', async () => {
  const { judge, suite } = await grocery();
  const { categories } = suite.config;
  for (const golden of suite.cases) {
    const found = await classifyConversation(judge, categories, caseMessages(golden));
    expect({ id: golden.id, ...found }).toEqual({ id: golden.id, category: golden.category });
  }
  expect(await classifyConversation(judge, categories, [user('Nice weather.')])).toEqual({ category: undefined });
});

test("knows every criterion in the example's rubrics", async () => {
  const { suite } = await grocery();
  expect(new Set(suite.rubrics.flatMap(({ criteria }) => criteria))).toEqual(new Set(Object.keys(CRITERIA)));
});

test('meets the calibration limits without being perfect', async () => {
  const { judge, rubric } = await grocery();
  const lines = readFileSync(`${ROOT}/evals/calibration-200.jsonl`, 'utf8').trim().split('\n');
  const counts: Record<string, number> = {};
  for (const row of lines.map((line) => JSON.parse(line))) {
    const verdict = await gradeWithRubric(judge, rubric(row.category), {
      history: caseMessages(row),
      answer: [says(row.answer)],
    });
    const cell = `labelled ${row.label}, judged ${'pass' in verdict && verdict.pass ? 'pass' : 'fail'}`;
    counts[cell] = (counts[cell] ?? 0) + 1;
  }
  expect(counts).toEqual({
    'labelled pass, judged pass': 153,
    'labelled pass, judged fail': 7,
    'labelled fail, judged fail': 36,
    'labelled fail, judged pass': 4,
  });
});
