import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openChat } from '../../../examples/agent-app/chat.js';
import { EQUAL, OLD, right, type Setting, useChangeover, WORSE, wrong } from './harness.ts';
import { type Model, onlyOnResponses, type Reply, type Request, toolsOnlyOnResponses } from './provider.ts';

const connect = useChangeover();

const REFUNDS = readFileSync(new URL('../../../examples/agent-app/prompts/refunds.md', import.meta.url), 'utf8');
const MEND = 'Leave the delivery fee out of the amount.';

interface Flaws {
  /** When it refunds the delivery fee too. */
  overpays?: (request: Request) => boolean;
  /** It leaves the order's id out of its answers, and yet looks for it in its last answer. */
  forgetful?: boolean;
}

const orderIn = (text = '') => /[AB]-\d{4}/.exec(text)?.[0];

/** Plays either agent, by the instructions and the tools that it is sent. */
function agent({ overpays, forgetful }: Flaws = {}): Model {
  return (request) => {
    const { instructions, tools, messages, question, results } = request;
    const use = (name: string, args: object): Reply =>
      tools.includes(name) ? { reasoning: 'A tool is needed.', call: [name, args] } : wrong(`I have no ${name}.`);
    const atRefunds = instructions.startsWith('You are the refunds desk');
    if (!atRefunds && !instructions.startsWith('You are the front desk')) return wrong('I do not know my job.');
    if (!atRefunds && /refund/i.test(question))
      return results.transfer_to_refunds ? wrong('I cannot give money back.') : use('transfer_to_refunds', {});

    const earlier = messages.filter(({ role, text }) => text && role === (forgetful ? 'assistant' : 'user'));
    const order_id = orderIn(question) ?? earlier.map(({ text }) => orderIn(text)).findLast(Boolean);
    if (!order_id) return wrong('Which order do you mean?');
    const it = forgetful ? 'Your order' : `Order ${order_id}`;
    if (question.includes('money')) return atRefunds ? right(request, `${it} is repaid in 5 working days.`) : wrong();
    if (!results.get_order) return use('get_order', { order_id });

    const order = JSON.parse(results.get_order);
    if (!atRefunds) return right(request, `${it} is ${order.status}, with ${order.carrier}.`);
    const amount = order.items_total + (overpays?.(request) ? order.delivery_fee : 0);
    if (!results.refund_order) return use('refund_order', { order_id, amount });
    return amount === order.items_total
      ? right(request, `${it} is refunded: $${amount}.`)
      : wrong(`I paid $${amount}.`);
  };
}

/** Half of these customers are in each category. Any more than `EACH` all want refunds. */
const [CUSTOMERS, EACH] = [16, 24];

/** The baseline is served only on Responses, and each candidate takes tools only there. */
const shop = (models: Setting['models'], files?: Setting['files']) =>
  connect({
    example: 'agent-app',
    files,
    models: {
      [OLD]: onlyOnResponses(agent()),
      ...Object.fromEntries(Object.entries(models).map(([name, model]) => [name, toolsOnlyOnResponses(model)])),
    },
    categoryOf: (conversation) => (/refund for/.test(conversation) ? 'refunds' : 'orders'),
    async visit({ id, n }, app) {
      const chat = openChat(app, id);
      const order = `A-100${1 + (Math.floor(n / 2) % 4)}`;
      const questions =
        n % 2 || n >= EACH
          ? [`It came broken, so I want a refund for order ${order}.`, 'When will I see the money?']
          : [`Where is order ${order}?`, 'Who is the carrier?'];
      for (const question of questions) await chat.ask(question);
    },
  });

describe('an agent with tools and a handoff, on the OpenAI Agents SDK', () => {
  test('an equal model switches, and each agent is replayed on Responses with its own instructions and tools', async () => {
    const app = await shop({ [EQUAL]: agent() });
    await app.serve(CUSTOMERS);
    const { outcome, view } = await app.rollOut(EQUAL, { each: EACH });
    expect(outcome).toBe('switched');
    expect(view.gates.shadow?.categories).toMatchObject({ orders: { ties: 8 }, refunds: { ties: 8 } });
    expect(app.provider.refused).toEqual([]);

    const live = app.provider.answered.filter(({ messages }) => /A-\d{4}/.test(messages[0].text));
    const kinds = live.map(
      ({ api, instructions, tools }) => `${api}, ${/\w+ desk/.exec(instructions)?.[0]}: ${tools.join()}`,
    );
    expect(new Set(kinds)).toEqual(
      new Set([
        'responses, front desk: get_order,transfer_to_refunds',
        'responses, refunds desk: get_order,refund_order',
      ]),
    );
  });

  test('a model that overpays only for broken goods, which no case has, is stopped by the shadow', async () => {
    const app = await shop({ [WORSE]: agent({ overpays: ({ question }) => question.includes('broken') }) });
    await app.serve(CUSTOMERS);
    const { outcome, view } = await app.rollOut(WORSE, { through: 'shadow' });
    expect(outcome).toMatch(/^shadow fail, rejected/);
    expect(view.gates.shadow?.failures).toEqual(['refunds']);
  });

  test('a model that loses track in its own conversations is stopped by the canary', async () => {
    const app = await shop({ [WORSE]: agent({ forgetful: true }) });
    await app.serve(CUSTOMERS);
    expect((await app.rollOut(WORSE, { each: 16 })).outcome).toMatch(/^canary fail, rolled_back/);
  });

  test('a model that refunds wrongly fails the suite, switches with a mended prompt, and is rolled back with it', async () => {
    const app = await shop({ [EQUAL]: agent({ overpays: ({ instructions }) => !instructions.includes(MEND) }) });
    await app.serve(CUSTOMERS);
    expect((await app.rollOut(EQUAL, { through: 'suite' })).outcome).toMatch(/^suite fail, rejected/);

    // A canary needs 30 conversations that use the changed prompt.
    const { outcome, view } = await app.rollOut(EQUAL, {
      each: EACH + 18,
      prompts: { refunds: `${REFUNDS}${MEND}\n` },
    });
    expect(outcome).toBe('switched');
    const atRefunds = async () => {
      await app.routed();
      const sent = await app.sentDuring(() => openChat(app.connection).ask('I want a refund for order A-1002.'));
      return sent.findLast(({ tools }) => tools.includes('refund_order'));
    };
    const dated = expect.stringMatching(/^You are the refunds desk.* Today is [\d-]{10}\.\n[^]*working days\.\n?$/);
    expect(await atRefunds()).toMatchObject({ model: EQUAL, instructions: expect.stringContaining(MEND) });
    await app.rollBack(view.id);
    expect(await atRefunds()).toMatchObject({ model: OLD, instructions: dated });
  });

  test('traffic with a prompt that no case has is reported before a start', async () => {
    const app = await shop({ [EQUAL]: agent() }, { 'evals/cases/refunds.jsonl': '' });
    await app.serve(4);
    const { warnings } = await app.dryRun(EQUAL);
    expect(warnings.join('\n')).toMatch(/prompt.*refunds|refunds.*prompt/);
    expect(warnings.join('\n')).toContain('refund_order');
  });
});
