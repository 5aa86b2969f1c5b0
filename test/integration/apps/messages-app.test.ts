import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, test } from 'vitest';
import { type Connection, EQUAL, OLD, right, type Setting, useChangeover, WORSE, wrong } from './harness.ts';
import { messagesProvider } from './messages-provider.ts';
import type { Model } from './provider.ts';

const connect = useChangeover();

const PROMPT = 'You track parcels for a shop. Today is {{date}}.';
const SETTINGS = { max_tokens: 4000, thinking: { type: 'enabled', budget_tokens: 2000 } } as const;
const TOOL = { name: 'get_order', description: 'Where an order is.' };
const SCHEMA = { type: 'object' as const, properties: { order_id: { type: 'string' } } };
const CACHED = { cache_control: { type: 'ephemeral' } } as const;

/** A chat as Anthropic's guides write one: streamed, with a tool loop, and a cache breakpoint on the latest message. */
function openChat({ baseURL, apiKey, model }: Connection, id: string) {
  const defaultHeaders = { 'x-conversation-id': id };
  const client = new Anthropic({ baseURL: baseURL.replace(/\/v1$/, ''), apiKey, maxRetries: 0, defaultHeaders });
  const history: Anthropic.MessageParam[] = [];

  async function send(blocks: (Anthropic.TextBlockParam | Anthropic.ToolResultBlockParam)[]): Promise<string> {
    const stream = client.messages.stream({
      ...SETTINGS,
      model,
      system: [{ type: 'text', text: PROMPT.replace('{{date}}', '2027-01-04'), ...CACHED }],
      tools: [{ ...TOOL, input_schema: SCHEMA }],
      metadata: { user_id: `user-of-${id}` },
      messages: [...history, { role: 'user', content: blocks.map((block) => ({ ...block, ...CACHED })) }],
    });
    const { content } = await stream.finalMessage();
    history.push({ role: 'user', content: blocks }, { role: 'assistant', content });
    const results = content
      .filter((block) => block.type === 'tool_use')
      .map((call) => ({ type: 'tool_result' as const, tool_use_id: call.id, content: 'with City Vans' }));
    return results.length > 0 ? send(results) : stream.finalText();
  }
  return (text: string) => send([{ type: 'text', text }]);
}

/** `careless` skips the tool for a late order, which no golden case has. */
function tracker({ careless = false } = {}): Model {
  return (request) => {
    const { instructions, question, results } = request;
    if (!instructions.startsWith('You track parcels')) return wrong('I do not know my job.');
    if (question.startsWith('Thanks')) return right(request, 'You are welcome.');
    if (careless && question.includes('late')) return wrong('It must be lost.');
    // A judge that was shown the thinking would fail this answer.
    if (results.get_order) return { ...right(request, `It is ${results.get_order}.`), reasoning: 'Is that WRONG? No.' };
    return { reasoning: 'A tool is needed.', text: 'One moment.', call: ['get_order', { order_id: 'A-1' }] };
  };
}

const shop = (models: Setting['models']) =>
  connect({
    provider: messagesProvider,
    providerConfig: { api: 'messages' },
    config: { api: 'messages', prompt: 'prompts/system.md', tools: 'tools.yaml', request: SETTINGS },
    files: {
      'prompts/system.md': PROMPT,
      'tools.yaml': JSON.stringify([{ ...TOOL, effect: 'read', parameters: SCHEMA }]),
    },
    cases: {
      vars: { date: '2026-11-02' },
      tool_results: [{ name: 'get_order', result: 'with City Vans' }],
      checks: [{ type: 'contains', value: 'City Vans' }],
    },
    models: { [OLD]: tracker(), ...models },
    async visit({ id }, app) {
      const ask = openChat(app, id);
      await ask('My order A-1 is late. You can write to jo@example.com.');
      await ask('Thanks.');
    },
  });

describe('an app on the Anthropic SDK, with tools, thinking and streaming', () => {
  test('an equal model switches, and a conversation that began before the switch goes on', async () => {
    const app = await shop({ [EQUAL]: tracker() });
    await app.serve(8);
    const ask = openChat(app.connection, 'across-the-switch');
    expect(await ask('Where is A-1?')).toBe('It is with City Vans.');

    const { outcome, view } = await app.rollOut(EQUAL);
    expect(outcome).toBe('switched');
    expect(view.gates.shadow?.categories).toMatchObject({ help: { losses: 0, wins: 0 } });
    // Only the earlier conversation's thinking is another model's, and nothing has been refused until it is sent.
    expect(app.provider.refused).toEqual([]);

    const replayed = app.provider.answered.filter(
      ({ model, question }) => model === EQUAL && /\[email:/.test(question),
    );
    expect(replayed.length).toBeGreaterThanOrEqual(16);
    for (const { body } of replayed) {
      expect(body).toMatchObject(SETTINGS);
      expect(body).not.toHaveProperty('metadata');
    }

    await app.routed();
    expect(await ask('Where is it now?')).toBe('Of course. It is with City Vans.');
    expect(app.provider.refused).toContain('messages.1.content.0: Invalid `signature` in `thinking` block');
  });

  test('a model that guesses about late orders passes the suite, and is stopped by the shadow', async () => {
    const app = await shop({ [WORSE]: tracker({ careless: true }) });
    await app.serve(8);
    const { outcome } = await app.rollOut(WORSE, { through: 'shadow' });
    expect(outcome).toMatch(/^shadow fail, rejected/);
    expect(app.provider.refused).toEqual([]);
  });
});
