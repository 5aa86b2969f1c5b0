import { afterAll, beforeAll, expect, test } from 'vitest';
import { saveDeadlines } from '../../../store/rollouts/guardrails.ts';
import { bothApisScript } from '../../support/both-apis.ts';
import { NEW, OLD } from '../../support/checked-project.ts';
import { event, eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { sendJson } from '../../support/messages-script.ts';
import type { Script } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const onResponses = (model: string) => (base_url: string) => ({
  models: { providers: { main: { base_url } }, models: { [model]: { api: 'responses' } } },
});
const tools = [{ type: 'function' as const, function: { name: 'get_order', parameters: { type: 'object' } } }];
const answering = bothApisScript(({ body }) => (body.tools ? { call: ['get_order', { id: 7 }] } : { text: 'Right.' }));

test('an app on Chat Completions is answered from Responses, and stored as the calls that it made', async () => {
  const shop = await startSuiteGateway(plane, answering, onResponses(OLD));
  const { completions } = shop.openai().chat;
  const request = { model: shop.suite, messages: userMessages('Where is it?') };
  const called = { tool_calls: [{ function: { name: 'get_order', arguments: '{"id":7}' } }] };
  expect((await completions.create({ ...request, tools })).choices).toMatchObject([{ message: called }]);
  const streamed = await completions.stream(request).finalChatCompletion();
  expect([streamed.choices[0].message.content, streamed.usage]).toEqual(['Right.', undefined]);
  const withUsage = completions.stream({ ...request, stream_options: { include_usage: true } });
  expect((await withUsage.finalChatCompletion()).usage).toMatchObject({ prompt_tokens: 1000 });
  expect(shop.provider.calls.map(({ url }) => url)).toEqual(Array(3).fill('/v1/responses'));

  await expect(completions.create({ ...request, stop: 'END' })).rejects.toMatchObject({
    status: 400,
    code: 'unsupported_parameter',
    message: expect.stringContaining('stop'),
  });
  await expect(shop.anthropic().messages.create({ ...request, max_tokens: 9 })).rejects.toMatchObject({
    status: 400,
    message: expect.stringContaining('must be called on Responses, and the app speaks Messages'),
  });
  expect(shop.provider.calls).toHaveLength(3);

  shop.provider.script = (_call, response) =>
    void eventStream(response).end(event({ type: 'response.output_text.delta', delta: 'It has ' }));
  await expect(completions.stream(request).finalChatCompletion()).rejects.toThrow('ended before its answer did');

  const usage = { input: 1000, output: 200 };
  const answered = { api: 'chat', ending: 'answered', usage, request: { messages: request.messages } };
  expect((await shop.stored(answering)).flatMap(({ calls }) => calls)).toMatchObject([
    { ...answered, reply: called },
    { ...answered, streamed: true, reply: { content: 'Right.' } },
    { ...answered, streamed: true, reply: { content: 'Right.' } },
    { fault: 'rejected' },
    { fault: 'rejected' },
    { fault: 'error', reply: { content: 'It has ' } },
  ]);
});

test('the baseline covers for a bridged candidate that fails, stalls or cannot take a parameter', async () => {
  const shop = await startSuiteGateway(plane, answering, onResponses(NEW));
  const { id, onCandidate } = await shop.canary();
  await saveDeadlines(plane.db, id, { streamed: 600_000, whole: 600_000 });
  const created = event({ type: 'response.created', response: { id: 'resp_1' } });
  const failed = { id: 'resp_1', status: 'failed', output: [], error: { code: 'server_error', message: 'No.' } };
  const ask = async (body: object, candidate: Script) => {
    shop.provider.script = (call, response) => (call.body.model === NEW ? candidate : answering)(call, response);
    const response = await shop.post(body, { 'x-conversation-id': onCandidate });
    expect([response.headers.get('x-changeover-model'), await response.text()]).toEqual([
      OLD,
      expect.stringContaining('Right.'),
    ]);
  };
  await ask({ stop: 'END' }, answering);
  await ask({}, (_call, response) => sendJson(response, failed));
  await ask({ stream: true }, (_call, response) => {
    eventStream(response).write(created + event({ type: 'response.failed', response: failed }));
    return undefined;
  });
  await saveDeadlines(plane.db, id, { streamed: 30, whole: 600_000 });
  await shop.restart();
  await ask({ stream: true }, (_call, response) => void eventStream(response).write(created));

  const calls = (await shop.stored(answering)).find((one) => one.id === onCandidate)?.calls.slice(1);
  expect(calls).toMatchObject(
    ['rejected', 'error', 'error', 'timeout'].map((fault) => ({ arm: 'candidate', covered: true, fault })),
  );
});
