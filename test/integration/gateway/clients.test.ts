import { createOpenAI } from '@ai-sdk/openai';
import { generateText, type ModelMessage, stepCountIs, streamText, tool } from 'ai';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { canonicalText } from '../../../providers/message.ts';
import { bothApisScript, type ScriptedAnswer } from '../../support/both-apis.ts';
import { OLD } from '../../support/checked-project.ts';
import { event, eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const REPLIES: ScriptedAnswer[] = [
  { reasoning: true, call: ['get_order', { id: 7 }] },
  { text: 'And the other.', call: ['get_order', { id: 8 }] },
  { reasoning: true, text: 'Both are packed.' },
  { text: 'You are welcome.' },
];
const TRANSCRIPT = [
  'system:Be brief.',
  'user:Where are my orders?',
  'assistant:[{"name":"get_order","arguments":{"id":7}}]',
  'tool:7 is packed',
  'assistant:And the other.[{"name":"get_order","arguments":{"id":8}}]',
  'tool:8 is packed',
  'assistant:Both are packed.',
  'user:Thanks',
  'assistant:You are welcome.',
];

function shopWithToolLoop() {
  const replies = [...REPLIES];
  return startSuiteGateway(
    plane,
    bothApisScript(() => replies.shift() ?? {}),
  );
}

describe.for([
  ['whole', false],
  ['streamed', true],
] as const)('a tool loop with no conversation id, %s, is one conversation', ([, stream]) => {
  test.for([
    ['Chat Completions', 'chat', true],
    ['Responses with item references', 'responses', true],
    ['Responses with nothing stored', 'responses', false],
  ] as const)('from the Vercel AI SDK on %s', async ([, api, store]) => {
    const shop = await shopWithToolLoop();
    const messages: ModelMessage[] = [];
    const ask = async (question: string) => {
      messages.push(...userMessages(question));
      const request = {
        model: createOpenAI({ baseURL: `${shop.url()}/v1`, apiKey: shop.token })[api](shop.suite),
        system: 'Be brief.',
        messages,
        tools: {
          get_order: tool({ inputSchema: z.object({ id: z.number() }), execute: ({ id }) => `${id} is packed` }),
        },
        stopWhen: stepCountIs(5),
        maxRetries: 0,
        providerOptions: { openai: { store } },
      };
      const result = stream ? streamText(request) : await generateText(request);
      messages.push(...(await result.response).messages);
      return result.text;
    };
    expect([await ask('Where are my orders?'), await ask('Thanks')]).toEqual(['Both are packed.', 'You are welcome.']);
    expect(JSON.stringify(shop.provider.calls).includes('item_reference')).toBe(api === 'responses' && store);
    expect((await shop.stored()).map((row) => row.messages.map(canonicalText))).toEqual([TRANSCRIPT]);
  });

  test('from OpenAI’s client on Responses, with cached and reasoning tokens in its totals', async () => {
    const shop = await shopWithToolLoop();
    const { responses } = shop.openai();
    let previous_response_id: string | undefined;
    let callId = '';
    for (const text of ['Where are my orders?', '7 is packed', '8 is packed', 'Thanks']) {
      const input = callId ? [{ type: 'function_call_output' as const, call_id: callId, output: text }] : text;
      const request = { model: shop.suite, instructions: 'Be brief.', input, previous_response_id };
      const { id, output } = await (stream
        ? responses.create({ ...request, stream }).then(async (events) => {
            for await (const one of events) if (one.type === 'response.completed') return one.response;
            throw new Error('The stream had no end.');
          })
        : responses.create(request));
      [previous_response_id, callId] = [id, output.find((item) => item.type === 'function_call')?.call_id ?? ''];
    }
    const rows = await shop.stored();
    expect(rows.map((row) => row.messages.map(canonicalText))).toEqual([TRANSCRIPT]);
    expect(rows).toMatchObject([{ usage: { input: 4000, output: 800 }, fault: undefined }]);
  });
});

test('a Responses stream that stops short is an error for both clients', async () => {
  const created = { type: 'response.created', response: { id: 'resp_1', created_at: 1, model: OLD, output: [] } };
  const shop = await startSuiteGateway(plane, (_call, response) => void eventStream(response).end(event(created)));
  await expect(shop.openai().responses.stream({ model: shop.suite, input: 'Hi' }).finalResponse()).rejects.toThrow(
    'ended before its answer did',
  );
  const errors: unknown[] = [];
  const model = createOpenAI({ baseURL: `${shop.url()}/v1`, apiKey: shop.token }).responses(shop.suite);
  await streamText({
    model,
    prompt: 'Hi',
    maxRetries: 0,
    onError: ({ error }) => void errors.push(error),
  }).consumeStream();
  expect(errors).toHaveLength(1);
  expect(await shop.stored()).toMatchObject(Array(2).fill({ fault: 'error', messages: userMessages('Hi') }));
});

test('unknown fields and images reach the provider on both APIs, for a suite with no cases', async () => {
  const shop = await startSuiteGateway(
    plane,
    bothApisScript(() => ({ text: 'A pear.' })),
    () => ({ cases: [], prompt: undefined }),
  );
  const url = 'data:image/png;base64,AAAA';
  const novel = { novel: { nested: [1, null, 'é'] } };
  const chat = {
    ...novel,
    messages: [{ role: 'user', ...novel, content: [{ type: 'image_url', image_url: { url } }] }],
  };
  const responses = {
    ...novel,
    input: [{ type: 'novel_item' }, { role: 'user', content: [{ type: 'input_image', image_url: url }] }],
  };
  await shop.openai().post('/chat/completions', { body: { ...chat, model: shop.suite } });
  await shop.openai().post('/responses', { body: { ...responses, model: shop.suite } });
  expect(shop.provider.calls.map(({ body }) => body)).toEqual(
    [chat, responses].map((body) => ({ ...body, model: OLD })),
  );
  const rows = await shop.stored();
  expect(rows).toHaveLength(2);
  expect(JSON.stringify(rows)).not.toContain('base64');
});

test('it lists the suites, and refuses a background response', async () => {
  const shop = await startSuiteGateway(plane);
  expect((await shop.openai().models.list()).data.map(({ id }) => id)).toContain(shop.suite);
  await expect(
    shop.openai().responses.create({ model: shop.suite, input: 'Hi', background: true }),
  ).rejects.toMatchObject({ status: 400, code: 'unsupported_parameter' });
});
