import { afterAll, beforeAll, expect, test } from 'vitest';
import { NEW, OLD } from '../../support/checked-project.ts';
import { eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { messageEvents, sendJson, sendMessage } from '../../support/messages-script.ts';
import type { Script } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const BLOCKS = [
  { type: 'thinking', thinking: 'Private.', signature: 'sealed' },
  { type: 'text', text: 'Crème 🍮' },
];
const answering: Script = (call, response) =>
  call.url.endsWith('/messages') ? sendMessage(call, response, BLOCKS) : 'Right.';

test('Anthropic’s client is served and stored, whole and streamed, and gets the gateway’s errors in its shape', async () => {
  const shop = await startSuiteGateway(plane, answering);
  const request = { model: shop.suite, max_tokens: 99, messages: userMessages('I am ann@example.org') };
  const { messages } = shop.anthropic();
  expect(await messages.create(request)).toMatchObject({ model: OLD, content: BLOCKS });
  expect(await messages.stream(request).finalMessage()).toMatchObject({ model: OLD, content: BLOCKS });
  expect(shop.provider.calls[0]).toMatchObject({ url: '/v1/messages', body: { system: 'You help shoppers.' } });

  const withApiKey = await fetch(`${shop.url()}/v1/messages?beta=true`, {
    method: 'POST',
    headers: { 'x-api-key': shop.token },
    body: JSON.stringify({ ...request, stream: true }),
  });
  expect(await withApiKey.text()).toBe(messageEvents(OLD, BLOCKS).join(''));
  expect(JSON.stringify(shop.provider.calls)).not.toContain(shop.token);

  const refused = (status: number, type: string) => ({ status, type, error: { type: 'error' } });
  await expect(messages.create({ ...request, model: OLD })).rejects.toMatchObject(refused(404, 'not_found_error'));
  await expect(messages.batches.list()).rejects.toMatchObject(refused(404, 'not_found_error'));
  await expect(shop.anthropic().withOptions({ apiKey: 'chg_no' }).messages.create(request)).rejects.toMatchObject(
    refused(401, 'authentication_error'),
  );

  const rows = await shop.stored();
  const call = { api: 'messages', ending: 'answered', reply: { content: 'Crème 🍮' }, usage: { input: 10, output: 5 } };
  expect(rows.flatMap(({ calls }) => calls)).toMatchObject([call, call, call]);
  expect(JSON.stringify(rows)).not.toMatch(/ann@example|Private|sealed/);

  shop.provider.script = (_call, response) => void response.destroy();
  await expect(messages.create(request)).rejects.toMatchObject(refused(502, 'api_error'));
  shop.provider.script = (_call, response) =>
    void eventStream(response).end(messageEvents(OLD, BLOCKS).slice(0, -3).join(''));
  await expect(messages.stream(request).finalMessage()).rejects.toThrow('ended before its answer did');
});

test('the baseline covers for a candidate that is overloaded, by its status or by an event', async () => {
  const shop = await startSuiteGateway(plane, answering);
  const { onCandidate } = await shop.canary();
  const error = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
  shop.provider.script = (call, response) => {
    if (call.body.model !== NEW) return answering(call, response);
    if (!call.body.stream) return sendJson(response, error, 529);
    return void eventStream(response).end(`event: error\ndata: ${JSON.stringify(error)}\n\n`);
  };
  const request = { model: shop.suite, max_tokens: 99, messages: userMessages('Hi') };
  const options = { headers: { 'x-conversation-id': onCandidate } };
  const { messages } = shop.anthropic();
  expect((await messages.create(request, options)).model).toBe(OLD);
  expect((await messages.stream(request, options).finalMessage()).model).toBe(OLD);
  const covered = { arm: 'candidate', fault: 'error', covered: true };
  expect((await shop.stored()).find(({ id }) => id === onCandidate)?.calls.slice(1)).toMatchObject([covered, covered]);
});
