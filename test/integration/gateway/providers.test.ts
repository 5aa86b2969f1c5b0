import { createServer, type ServerResponse } from 'node:http';
import { brotliCompressSync, constants, createGzip, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { closeServer, listen } from '../../../runtime/listen.ts';
import { endRollout } from '../../../store/rollouts/endings.ts';
import { saveDeadlines } from '../../../store/rollouts/guardrails.ts';
import { NEW, OLD } from '../../support/checked-project.ts';
import { DONE, delta, event, eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { completion, fail, type Script, scriptedProvider } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const ACCOUNT = { 'openai-organization': 'org-app', 'openai-project': 'proj-app' };
const BETA = { 'openai-beta': 'next=v1' };

test('the app’s account headers stay with its own provider, and each body has its own idempotency key', async () => {
  const other = await scriptedProvider(() => 'Right.');
  onTestFinished(other.close);
  const shop = await startSuiteGateway(plane, undefined, (base_url) => ({
    models: {
      providers: { main: { base_url }, other: { base_url: other.url, headers: { 'X-Title': 'Shop' } } },
      models: { [OLD]: { provider: 'main' }, [NEW]: { provider: 'other' } },
    },
  }));
  const { id, onCandidate } = await shop.canary();
  const client = shop.openai().withOptions({ organization: 'org-app', project: 'proj-app' });
  const headers = { ...BETA, 'idempotency-key': 'once', 'x-conversation-id': onCandidate, cookie: 'a=b' };
  const send = async () => {
    await client.chat.completions.create({ model: shop.suite, messages: userMessages('Hi') }, { headers });
    return [shop.provider, other].map(({ calls }) => calls.at(-1)?.headers ?? {});
  };

  other.script = (_call, response) => fail(response, 500);
  const [toBaseline, toCandidate] = await send();
  expect(toBaseline).toMatchObject({ ...ACCOUNT, ...BETA, 'idempotency-key': 'once' });
  expect(toCandidate).toMatchObject({
    ...BETA,
    'x-title': 'Shop',
    'idempotency-key': expect.stringMatching(/^\w{64}$/),
  });
  expect((await send())[1]['idempotency-key']).toBe(toCandidate['idempotency-key']);

  other.script = () => 'Right.';
  await endRollout(plane.db, id, 'switched', 'For the test.');
  await expect.poll(() => shop.armOf(onCandidate)).toBe('baseline');
  await send();
  expect(JSON.stringify(other.calls)).not.toMatch(/org-app|proj-app/);
  expect(JSON.stringify([shop.provider.calls, other.calls])).not.toMatch(/cookie|x-conversation-id|chg_/);
});

test('an account that config names cannot be changed by the app, whose API version and betas are sent', async () => {
  const headers = { 'OpenAI-Organization': 'org-ours', 'anthropic-beta': 'ours' };
  const shop = await startSuiteGateway(plane, undefined, (base_url) => ({
    models: { providers: { main: { base_url, headers } } },
  }));
  await shop.post({}, ACCOUNT);
  await shop.anthropic().beta.messages.create({ model: shop.suite, max_tokens: 9, messages: [], betas: ['apps'] });
  const [chat, messages] = shop.provider.calls.map((call) => call.headers);
  expect([chat['openai-organization'], chat['openai-project']]).toEqual(['org-ours', undefined]);
  expect(messages['anthropic-version']).toBe('2026-10-21');
  expect(String(messages['anthropic-beta']).split(/, ?/).sort()).toEqual(['apps', 'ours']);
});

test('a compressed reply is read, a stream as it arrives, and a corrupt one is covered for', async () => {
  const shop = await startSuiteGateway(plane);
  const { onCandidate } = await shop.canary();
  const headers = { 'x-conversation-id': onCandidate };
  const text = JSON.stringify(completion(NEW, 'Packed.'));
  const packed =
    (encoding: string, bytes: Buffer): Script =>
    ({ body }, response) =>
      body.model === OLD
        ? 'From the old.'
        : void response.writeHead(200, { 'content-type': 'application/json', 'content-encoding': encoding }).end(bytes);
  const read = async (script: Script) => {
    shop.provider.script = script;
    return (await shop.post({}, headers)).text();
  };
  expect(await read(packed('gzip', gzipSync(text)))).toBe(text);
  expect(await read(packed('br', brotliCompressSync(text)))).toBe(text);
  expect(await read(packed('gzip', Buffer.from(text)))).toContain('From the old.');

  const gzip = createGzip({ flush: constants.Z_SYNC_FLUSH });
  shop.provider.script = (_call, response) => {
    gzip.pipe(response.writeHead(200, { 'content-type': 'text/event-stream', 'content-encoding': 'gzip' }));
    return void gzip.write(delta({ role: 'assistant', content: 'Pack' }));
  };
  const stream = shop
    .openai()
    .chat.completions.stream({ model: shop.suite, messages: userMessages('Hi') }, { headers });
  stream.once('content', () => gzip.end(delta({ content: 'ed.' }, 'stop') + DONE));
  expect(await stream.finalContent()).toBe('Packed.');

  const calls = (await shop.stored()).find(({ id }) => id === onCandidate)?.calls.slice(1);
  expect(calls?.map(({ reply, fault }) => [reply?.content, fault])).toEqual([
    ['Packed.', undefined],
    ['Packed.', undefined],
    ['From the old.', 'error'],
    ['Packed.', undefined],
  ]);
});

test('a candidate’s policy block goes to the app, is sent nowhere else, and is stored as its own ending', async () => {
  const shop = await startSuiteGateway(plane);
  const { id: rolloutId, onCandidate } = await shop.canary();
  // With a deadline, a stream is held until its first token.
  await saveDeadlines(plane.db, rolloutId, { streamed: 600_000, whole: 600_000 });
  await shop.restart();
  const ask = async (status: number, code: string) => {
    shop.provider.calls.length = 0;
    shop.provider.script = ({ body }, response) => (body.model === NEW ? fail(response, status, { code }) : 'Right.');
    const response = await shop.post({ stream: status === 400 }, { 'x-conversation-id': onCandidate });
    return [response.status, (await response.text()).includes(code), shop.provider.calls.length];
  };
  expect(await ask(403, 'misalignment_policy_violation')).toEqual([403, true, 1]);
  expect(await ask(400, 'content_filter')).toEqual([400, true, 1]);
  expect(await ask(403, 'unsupported_country_region_territory')).toEqual([200, false, 2]);

  // The provider leaves its stream open, and no token will come.
  const error = { code: 'misalignment_policy_violation', message: 'Stopped.' };
  let upstream: ServerResponse | undefined;
  shop.provider.script = (_call, response) => void (upstream = eventStream(response)).write(event({ error }));
  const stream = await shop.post({ stream: true }, { 'x-conversation-id': onCandidate }, AbortSignal.timeout(30_000));
  upstream?.end();
  expect(await stream.text()).toBe(event({ error }));

  const calls = (await shop.stored()).find(({ id }) => id === onCandidate)?.calls.slice(1);
  expect(calls?.map(({ ending, covered }) => [ending, covered])).toEqual([
    ['blocked', undefined],
    ['blocked', undefined],
    ['answered', true],
    ['blocked', undefined],
  ]);
});

test('a provider is reached through HTTPS_PROXY, unless NO_PROXY names it', async () => {
  const tunnels: unknown[] = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const proxyUrl = await listen(proxy, { host: '127.0.0.1', port: 0 }, '');
  onTestFinished(() => closeServer(proxy, 0));
  onTestFinished(() => void vi.unstubAllEnvs());
  // Loopback is never proxied. This spelling of it is, and a direct call still reaches only the test's own provider.
  const host = '[::ffff:7f00:1]';
  const shop = await startSuiteGateway(plane, undefined, (url) => ({
    models: { providers: { main: { base_url: url.replace('http://127.0.0.1', `https://${host}`) } } },
  }));
  const tunnelsWith = async (noProxy: string) => {
    const variables = { HTTPS_PROXY: proxyUrl, NO_PROXY: noProxy };
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value).stubEnv(name.toLowerCase(), value);
    await shop.restart();
    expect((await shop.post()).status).toBe(502);
    return tunnels.splice(0);
  };
  expect(await tunnelsWith('elsewhere.invalid')).toEqual([`${host}:${new URL(shop.provider.url).port}`]);
  expect(await tunnelsWith(host)).toEqual([]);
});
