import type { ServerResponse } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { NEW, OLD } from '../../support/checked-project.ts';
import { DONE, delta, event, eventStream } from '../../support/events.ts';
import { asking, type ControlPlane, openShop, startControlPlane } from '../../support/gateway.ts';
import { completion, fail } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const json = (response: ServerResponse, body: object) =>
  void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));

test.for<[string, (response: ServerResponse) => unknown]>([
  ['dies after its headers', (response) => eventStream(response).write(': ping\n\n', () => response.destroy())],
  ['dies inside its first event', (response) => eventStream(response).write('data: {"ch', () => response.destroy())],
  ['ends with no event', (response) => eventStream(response).end()],
  ['opens with an error', (response) => eventStream(response).end(event({ error: { message: 'Overloaded.' } }) + DONE)],
  [
    'opens with an error and stays open',
    (response) => eventStream(response).write(event({ error: { message: 'No.' } })),
  ],
])('a candidate’s stream that %s is covered by the baseline, and blamed', async ([, begin]) => {
  const shop = await openShop(plane);
  const { onCandidate } = await shop.canary();
  const events = delta({ content: 'From the old.' }, 'stop') + DONE;
  shop.provider.script = ({ body }, response) =>
    body.model === NEW ? void begin(response) : void eventStream(response).end(events);
  const response = await shop.post({ stream: true }, { 'x-conversation-id': onCandidate });
  expect([response.headers.get('x-changeover-arm'), await response.text()]).toEqual(['baseline', events]);
  expect((await shop.stored()).filter(({ fault }) => fault)).toMatchObject([{ arm: 'candidate', fault: 'error' }]);
});

test('a stream that is cut just after the model wrote the closing word is still broken', async () => {
  const events = event({ choices: [{ delta: { content: '[DONE]' } }] });
  const shop = await openShop(plane, (_call, response) => void eventStream(response).end(events));
  expect(await (await shop.post({ stream: true })).text()).toContain('upstream_cut_off');
});

test('an Azure deployment gets its parameters, and the model that really answered is stored', async () => {
  const shop = await openShop(
    plane,
    (_call, response) => json(response, completion('gpt-4o-2024-08-06', 'Right.')),
    (url) => ({ models: { providers: { main: { base_url: url.replace('/v1', ''), api_version: '2024-10-21' } } } }),
  );
  await shop.post({ temperature: 0.2, max_tokens: 50 });
  expect(shop.provider.calls).toMatchObject([
    {
      url: `/openai/deployments/${OLD}/chat/completions?api-version=2024-10-21`,
      body: { temperature: 0.2, max_tokens: 50 },
    },
  ]);
  expect(await shop.stored()).toMatchObject([{ model: 'gpt-4o-2024-08-06' }]);
});

test('cached and reasoning tokens are in the totals once, streamed or not', async () => {
  const usage = {
    prompt_tokens: 1000,
    prompt_tokens_details: { cached_tokens: 900 },
    completion_tokens: 200,
    completion_tokens_details: { reasoning_tokens: 150 },
  };
  const shop = await openShop(plane, ({ body }, response) =>
    body.stream
      ? void eventStream(response).end(delta({ content: 'Yes' }, 'stop') + event({ choices: [], usage }) + DONE)
      : json(response, { ...completion(OLD, 'No'), usage }),
  );
  for (const stream of [true, false]) await (await shop.post({ stream })).text();
  expect(await shop.stored()).toMatchObject(Array(2).fill({ usage: { input: 1000, output: 200 } }));
});

test('reasoning that uses up the budget is a failed answer on both APIs', async () => {
  const shop = await openShop(plane, ({ url }, response) =>
    url.endsWith('/responses')
      ? json(response, { id: 'resp_1', status: 'incomplete', output: [{ id: 'rs_1', type: 'reasoning', summary: [] }] })
      : { content: '', finish_reason: 'length' },
  );
  await shop.post();
  await shop.openai().responses.create({ model: shop.suite, input: 'Think' });
  expect(await shop.stored()).toMatchObject([{ fault: 'cut_off' }, { fault: 'cut_off' }]);
});

test('a new turn that is sent again after a 429 is two calls, and reads as one question', async () => {
  const shop = await openShop(plane, (_call, response) =>
    shop.provider.calls.length === 2 ? fail(response, 429) : 'Right.',
  );
  for (const turn of ['One', 'Two', 'Two']) await shop.post({ messages: asking(turn) }, { 'x-conversation-id': 'c' });
  const [{ calls, messages }] = await shop.stored();
  expect(calls.map(({ ending }) => ending)).toEqual(['answered', 'error', 'answered']);
  expect(messages.map(({ content }) => content)).toEqual(['One', 'Right.', 'Two', 'Right.']);
});
