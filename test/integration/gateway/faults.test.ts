import type { ServerResponse } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { NEW, OLD } from '../../support/checked-project.ts';
import { DONE, delta, event, eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { completion, fail } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const json = (response: ServerResponse, body: object) =>
  void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));

const BROKEN_STREAMS: [how: string, begin: (response: ServerResponse) => unknown][] = [
  ['dies after its headers', (response) => eventStream(response).write(': ping\n\n', () => response.destroy())],
  ['dies inside its first event', (response) => eventStream(response).write('data: {"ch', () => response.destroy())],
  ['ends with no event', (response) => eventStream(response).end()],
  ['opens with an error', (response) => eventStream(response).end(event({ error: { message: 'Overloaded.' } }) + DONE)],
  [
    'opens with an error and stays open',
    (response) => eventStream(response).write(event({ error: { message: 'No.' } })),
  ],
];

test('a candidate’s stream that breaks before its first event is covered by the baseline, and blamed', async () => {
  const shop = await startSuiteGateway(plane);
  const { onCandidate } = await shop.canary();
  const events = delta({ content: 'From the old.' }, 'stop') + DONE;
  for (const [how, begin] of BROKEN_STREAMS) {
    shop.provider.script = ({ body }, response) =>
      body.model === NEW ? void begin(response) : void eventStream(response).end(events);
    const response = await shop.post({ stream: true }, { 'x-conversation-id': onCandidate });
    expect.soft([response.headers.get('x-changeover-arm'), await response.text()], how).toEqual(['baseline', events]);
  }
  const faulted = (await shop.stored()).filter(({ fault }) => fault);
  expect(faulted).toMatchObject([{ arm: 'candidate', fault: 'error' }]);
  // The first call is the one that found the conversation.
  expect(faulted[0].calls.slice(1).map(({ fault }) => fault)).toEqual(BROKEN_STREAMS.map(() => 'error'));
});

test('a stream that is cut just after the model wrote the closing word is still broken', async () => {
  const events = event({ choices: [{ delta: { content: '[DONE]' } }] });
  const shop = await startSuiteGateway(plane, (_call, response) => void eventStream(response).end(events));
  expect(await (await shop.post({ stream: true })).text()).toContain('upstream_cut_off');
});

test('an Azure deployment gets its parameters, and the model that really answered is stored', async () => {
  const shop = await startSuiteGateway(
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

test('a new turn that is sent again after a 429 is two calls, and reads as one question', async () => {
  const shop = await startSuiteGateway(plane, (_call, response) =>
    shop.provider.calls.length === 2 ? fail(response, 429) : 'Right.',
  );
  for (const turn of ['One', 'Two', 'Two'])
    await shop.post({ messages: userMessages(turn) }, { 'x-conversation-id': 'c' });
  const [{ calls, messages }] = await shop.stored();
  expect(calls.map(({ ending }) => ending)).toEqual(['answered', 'error', 'answered']);
  expect(messages.map(({ content }) => content)).toEqual(['One', 'Right.', 'Two', 'Right.']);
});
