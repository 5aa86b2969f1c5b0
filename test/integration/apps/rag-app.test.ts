import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openChat } from '../../../examples/rag-app/chat.js';
import { EQUAL, OLD, right, type Setting, useChangeover, WORSE, wrong } from './harness.ts';
import { type Model, Refusal } from './provider.ts';

const connect = useChangeover();

const ANSWER = readFileSync(new URL('../../../examples/rag-app/prompts/answer.md', import.meta.url), 'utf8');
const MEND = 'cite its id in square brackets';
const MENDED = ANSWER.replace('say which one you used', MEND);

/** No golden case is about vouchers. */
const QUESTIONS = [
  'When does my voucher run out?',
  'Can I return a lamp?',
  'What is the shipping on a new one?',
  'Does it have a warranty?',
];

interface Flaws {
  /** The article that it gets wrong. */
  misreads?: string;
  /** Its queries say "coupon" for "voucher". They read well, and find nothing. */
  paraphrases?: boolean;
  /** It cites an article only when it is told how. */
  literal?: boolean;
}

/** Writes a query, a title or an answer, by the instructions that it is sent. With no article, it makes an answer up. */
function assistant({ misreads, paraphrases, literal }: Flaws = {}): Model {
  return (request) => {
    const { model, instructions, messages, question } = request;
    if (messages.length > 5) throw new Refusal('The maximum context length is exceeded.', 'context_length_exceeded');
    const topic = /voucher|return|shipping|warranty/.exec(question)?.[0] ?? 'help';
    if (instructions.includes('search query'))
      return {
        text: `${paraphrases ? topic.replace('voucher', 'coupon') : topic} ${model === OLD ? 'rules' : 'terms'}`,
      };
    if (instructions.includes('Write a title')) return { text: `${model === OLD ? 'About' : 'Asking of'} ${topic}` };

    const [, id, article] = /^\[(\w+)\] (.+)$/m.exec(instructions) ?? [];
    if (!article || id === misreads || !/Today is \d{4}-/.test(instructions)) return wrong('It never runs out.');
    return literal && !instructions.includes(MEND) ? wrong(article) : right(request, `${article} [${id}]`);
  };
}

const helpCentre = (models: Setting['models']) =>
  connect({
    example: 'rag-app',
    models: { [OLD]: assistant(), ...models },
    // A judge can tell that an answer is grounded only if it is shown the article that the answer was given.
    flawed: (answer, material) =>
      [...answer.matchAll(/\. \[(\w+)\]/g)].some(([, id]) => !new RegExp(`\\[${id}\\] \\w`).test(material)),
    async visit({ id, n }, app) {
      const chat = openChat(app, id);
      // Every fourth customer stays long enough for the history to be trimmed.
      for (const question of QUESTIONS.slice(0, n % 4 === 0 ? 4 : 1)) await chat.ask(question);
      if (n % 2 === 0) await chat.regenerate();
    },
  });

describe('a RAG app with side calls, a template, regenerate and trimmed history, on the Vercel AI SDK', () => {
  test('an equal model switches', async () => {
    const app = await helpCentre({ [EQUAL]: assistant() });
    await app.serve(8);
    const { outcome, view } = await app.rollOut(EQUAL);
    expect(outcome).toBe('switched');
    expect(view.gates.shadow?.categories).toMatchObject({ help: { ties: 8 } });
    const all = { passed: 12, runs: 12 };
    expect(view.gates.canary?.categories).toMatchObject({ help: { baseline: all, candidate: all } });
    expect(app.provider.refused).toEqual([]);
  });

  test('a model that misreads an article which no case has is stopped by the shadow', async () => {
    const app = await helpCentre({ [WORSE]: assistant({ misreads: 'vouchers' }) });
    await app.serve(8);
    expect((await app.rollOut(WORSE, { through: 'shadow' })).outcome).toMatch(/^shadow fail, rejected/);
  });

  test('a model whose queries find nothing is stopped by the canary', async () => {
    const app = await helpCentre({ [WORSE]: assistant({ paraphrases: true }) });
    await app.serve(8);
    expect((await app.rollOut(WORSE)).outcome).toMatch(/^canary fail, rolled_back/);
  });

  test('a model that needs a mended prompt switches with it, and a rollback gives the old prompt again', async () => {
    const app = await helpCentre({ [EQUAL]: assistant({ literal: true }) });
    await app.serve(8);
    expect((await app.rollOut(EQUAL, { through: 'suite' })).outcome).toMatch(/^suite fail, rejected/);

    const { outcome, view } = await app.rollOut(EQUAL, { prompt: MENDED });
    expect(outcome).toBe('switched');
    const served = async () => {
      await app.routed();
      const sent = await app.sentDuring(() => openChat(app.connection).ask(QUESTIONS[0]));
      const { model, instructions = '' } = sent.find(({ body }) => body.stream) ?? {};
      return [model, instructions.replace(/\d{4}-\d\d-\d\d/, '{{date}}').trim()];
    };
    const filled = (prompt: string) =>
      prompt.replace('{{context}}', '[vouchers] A voucher expires after 24 months.').trim();
    expect(await served()).toEqual([EQUAL, filled(MENDED)]);
    await app.rollBack(view.id);
    expect(await served()).toEqual([OLD, filled(ANSWER)]);
  });
});
