import { createOpenAI } from '@ai-sdk/openai';
import { streamText } from 'ai';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { fail, type ReceivedRequest, type Script } from '../../support/provider.ts';
import { ANSWER, streamOf } from '../../support/usage-stream.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const asksUsage = ({ body }: ReceivedRequest) =>
  (body.stream_options as { include_usage?: boolean })?.include_usage === true;
const likeOpenAi: Script = (call, response) =>
  call.body.stream ? void eventStream(response).end(streamOf(asksUsage(call))) : 'Right.';

test('a stream’s usage is stored on both arms, and the app sees it only if it asked', async () => {
  const shop = await startSuiteGateway(plane, likeOpenAi);
  const { onCandidate } = await shop.canary(50);
  const [model, messages] = [shop.suite, userMessages('Pudding?')];
  for (const id of [onCandidate, 'a', 'b', 'c'])
    expect(await (await shop.post({ stream: true }, { 'x-conversation-id': id })).text()).toBe(streamOf(false));
  const options = { include_usage: true };
  expect(await (await shop.post({ stream: true, stream_options: options })).text()).toBe(streamOf(true));

  let said = '';
  for await (const chunk of await shop.openai().chat.completions.create({ model, messages, stream: true }))
    said += chunk.choices[0].delta.content ?? '';
  const whole = await shop.openai().chat.completions.stream({ model, messages }).finalChatCompletion();
  expect([said, whole.choices[0].message.content, whole.usage]).toEqual([ANSWER, ANSWER, undefined]);

  const vercel = streamText({
    model: createOpenAI({ baseURL: `${shop.url()}/v1`, apiKey: shop.token }).chat(model),
    messages,
  });
  expect([await vercel.text, (await vercel.usage).outputTokens]).toEqual([ANSWER, 4]);

  const streamed = (await shop.stored()).flatMap(({ calls }) => calls).filter((call) => call.streamed);
  expect(streamed.map((call) => call.usage)).toEqual(Array(8).fill({ input: 9, output: 4 }));
});

test('outside a canary nothing is added, and usage that a provider sends unasked always reaches the app', async () => {
  const shop = await startSuiteGateway(plane, (call, response) =>
    call.body.stream ? void eventStream(response).end(streamOf(true)) : 'Right.',
  );
  expect(await (await shop.post({ stream: true })).text()).toBe(streamOf(true));
  const { onCandidate } = await shop.canary();
  expect(await (await shop.post({ stream: true }, { 'x-conversation-id': onCandidate })).text()).toBe(streamOf(true));
  expect(shop.provider.calls.filter(asksUsage)).toEqual([]);
});

test('a provider that refuses the option is asked once, and neither the app nor the arm pays for it', async () => {
  const shop = await startSuiteGateway(plane, (call, response) => {
    if (call.body.temperature === 9) return fail(response, 400, { param: 'temperature' });
    return call.body.stream_options ? fail(response, 422, { message: 'Invalid input' }) : likeOpenAi(call, response);
  });
  const { onCandidate } = await shop.canary();
  const post = (body: object) => shop.post({ stream: true, ...body }, { 'x-conversation-id': onCandidate });
  shop.provider.calls.length = 0;
  for (let sent = 0; sent < 2; sent++) {
    const response = await post({});
    expect([response.headers.get('x-changeover-arm'), await response.text()]).toEqual(['candidate', streamOf(false)]);
  }
  expect(shop.provider.calls.map(asksUsage)).toEqual([true, false, false]);
  const { fault, calls } = (await shop.stored()).filter(({ id }) => id === onCandidate)[0];
  expect([fault, calls.slice(1).map((call) => call.usage)]).toEqual([undefined, [undefined, undefined]]);

  // The baseline has not refused it yet, and an error of the app's own is no reason to stop asking.
  shop.provider.script = (call, response) =>
    call.body.temperature === 9 ? fail(response, 400, { param: 'temperature' }) : likeOpenAi(call, response);
  let id = 'b';
  while ((await shop.armOf(id)) !== 'baseline') id += 'b';
  const own = await shop.post({ stream: true, temperature: 9 }, { 'x-conversation-id': id });
  expect([own.status, await own.json()]).toMatchObject([400, { error: { param: 'temperature' } }]);
  await (await shop.post({ stream: true }, { 'x-conversation-id': id })).text();
  expect(shop.provider.calls.slice(-3).map(asksUsage)).toEqual([true, false, true]);
});
