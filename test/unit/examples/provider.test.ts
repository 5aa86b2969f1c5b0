import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { grocery } from '../../support/grocery.ts';

const connect = async (seed?: number) => new OpenAI({ baseURL: (await grocery(seed)).url, apiKey: 'any' });
const ask = (content: string, model = 'large-2026-06') => ({ model, messages: [{ role: 'user' as const, content }] });

test('every listed model answers small talk under its own name', async () => {
  const client = await connect();
  const { data } = await client.models.list();
  expect(data).toHaveLength(7);
  for (const { id } of data) {
    expect(await client.chat.completions.create(ask('Reply with OK.', id))).toMatchObject({
      model: id,
      choices: [{ message: { content: 'OK.' }, finish_reason: 'stop' }],
    });
  }
});

test.each([
  ['Which slots are open today?', 'stop'],
  ['Where is my order GR-12345?', 'tool_calls'],
])('streams the same reply to "%s"', async (question, finish_reason) => {
  const { completions } = (await connect()).chat;
  const request = { ...ask(question), tools: [{ type: 'function' as const, function: { name: 'get_order' } }] };
  const plain = await completions.create(request);
  const stream = completions.stream({ ...request, stream_options: { include_usage: true } });
  expect(plain.choices[0]?.finish_reason).toBe(finish_reason);
  expect(await stream.finalChatCompletion()).toMatchObject({ choices: plain.choices, usage: plain.usage });
});

test('cuts an answer off at the token limit', async () => {
  const { choices } = await (await connect()).chat.completions.create({ ...ask('Hello'), max_tokens: 2 });
  expect(choices).toMatchObject([{ message: { content: 'I can he' }, finish_reason: 'length' }]);
});

test.each([
  [{ model: 'large-latest' }, { status: 404, code: 'model_not_found' }],
  [{ messages: [] }, { status: 400, param: 'messages' }],
  [{ max_tokens: 50 }, { status: 400, code: 'unsupported_parameter', param: 'max_tokens' }],
  [{ temperature: 0 }, { status: 400, code: 'unsupported_parameter', param: 'temperature' }],
])('refuses %j', async (change, error) => {
  const client = await connect();
  await expect(client.chat.completions.create({ ...ask('Hello', 'large-2026-11'), ...change })).rejects.toMatchObject(
    error,
  );
});

test('a flaky answer depends on the seed and on how often it was asked for', async () => {
  const request = ask('How much is the Plum Jam?');
  request.messages.unshift({
    role: 'user',
    content: 'Retrieved text:\n[jam] Plum Jam | price: £2.00 | offer price: £1.50',
  });
  const answers = async (seed: number) => {
    const { completions } = (await connect(seed)).chat;
    const texts = [];
    for (let n = 0; n < 20; n++) texts.push((await completions.create(request)).choices[0]?.message.content);
    return texts;
  };
  const first = await answers(1);
  expect(new Set(first).size).toBe(2);
  expect(await answers(1)).toEqual(first);
  expect(await answers(2)).not.toEqual(first);
});
