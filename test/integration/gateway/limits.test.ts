import { createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startRecorder } from '../../../dist/gateway/recorder/recorder.js';
import { closeServer, listen } from '../../../runtime/listen.ts';
import { loadServing } from '../../../store/routes/serving.ts';
import { checkedSuite } from '../../support/checked-project.ts';
import { folderWith } from '../../support/cli.ts';
import { DONE, delta, eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { startForTest } from '../../support/processes.ts';
import { completion } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const nested = (levels: number) => '['.repeat(levels) + ']'.repeat(levels);

test('the gateway refuses a body that is past a limit, and passes long whole numbers on unchanged', async () => {
  const received: string[] = [];
  const provider = createServer((asked, response) => {
    void text(asked).then((body) => received.push(body) && response.end(JSON.stringify(completion('m', 'Right.'))));
  });
  const base_url = await listen(provider, { host: '127.0.0.1', port: 0 }, 'port');
  onTestFinished(() => closeServer(provider, 0));
  const shop = await startSuiteGateway(plane, undefined, () => ({ models: { providers: { main: { base_url } } } }));
  const post = (field: string) => shop.post(`{"model":"${shop.suite}","messages":[],${field}}`);

  const refused = [
    await post(`"a":${nested(100_000)}`),
    await post(`"a":[${'0,'.repeat(250_000)}0]`),
    await shop.post({}, { 'content-encoding': 'gzip' }),
  ];
  expect(await Promise.all(refused.map(async (reply) => [reply.status, (await reply.json()).error.message]))).toEqual([
    [413, 'The body is nested more than 128 levels deep.'],
    [413, 'The body holds more than 250,000 values.'],
    [415, expect.stringContaining('compressed')],
  ]);
  expect(received).toEqual([]);

  const fields = `"seed":9007199254740993,"a":[-9223372036854775807,0.30000000000000004,"9007199254740993",${nested(126)}]`;
  expect((await post(fields)).status).toBe(200);
  expect(received).toEqual([expect.stringContaining(fields)]);
});

test('requests that wait for a provider get a share of the heap, and those past it a 429', async () => {
  let letGo = () => {};
  const stalled = new Promise<void>((resolve) => {
    letGo = resolve;
  });
  const shop = await startSuiteGateway(plane, () => stalled.then(() => 'Right.'));
  const env = { DATABASE_URL: plane.databaseUrl, NODE_OPTIONS: '--max-old-space-size=100 --max-semi-space-size=1' };
  const gateway = await startForTest(/(http:\S+\d)/, ['gateway', '--port', '0', '--data', folderWith()], { env });
  // Two of these fit in an eighth of the heap.
  const padding = 'x'.repeat(5 * 2 ** 20);
  const post = () =>
    shop
      .openai(gateway.url)
      .post('/chat/completions', { body: { model: shop.suite, messages: userMessages('Hello'), padding } })
      .then(
        () => 200,
        ({ status }) => status,
      );

  const waiting = [post(), post()];
  await expect.poll(() => shop.provider.calls.length).toBe(2);
  expect(await post()).toBe(429);
  letGo();
  expect(await Promise.all(waiting)).toEqual([200, 200]);
  expect(await Promise.all([post(), post()])).toEqual([200, 200]);
});

test('a candidate’s stream that has no event in its first megabyte is passed on', async () => {
  const shop = await startSuiteGateway(plane);
  const { onCandidate } = await shop.canary();
  const [comment, answer] = [`: ${'x'.repeat(2 ** 20)}\n\n`, delta({ content: 'Late.' }, 'stop') + DONE];
  let finish = () => {};
  shop.provider.script = (_call, response) => {
    eventStream(response).write(comment);
    finish = () => response.end(answer);
    return undefined;
  };
  const response = await shop.post({ stream: true }, { 'x-conversation-id': onCandidate });
  finish();
  expect([response.headers.get('x-changeover-arm'), (await response.text()) === comment + answer]).toEqual([
    'candidate',
    true,
  ]);
});

test('what a recorder’s thread takes with it is counted, and the next thread stores the rest', async () => {
  const { suite } = await plane.client.apply(checkedSuite('http://127.0.0.1:1/v1', 'recorded'));
  const recorder = startRecorder({ databaseUrl: plane.databaseUrl, dataDir: folderWith(), spoolBytes: 0 });
  onTestFinished(() => recorder.stop());
  const record = (id: string) =>
    recorder.record({
      api: 'chat',
      suite,
      request: JSON.stringify({ messages: userMessages('Hello') }),
      reply: { status: 200, streamed: false, text: JSON.stringify(completion('m', 'Right.')) },
      abandoned: false,
      labels: { id },
      facts: { id, at: Date.now() },
    });
  const serving = await loadServing(plane.db);
  // The thread throws on this.
  recorder.configure({});
  recorder.configure(serving);
  record('lost');
  await expect.poll(() => plane.client.traffic(suite)).toMatchObject({ droppedBecause: { backlog: 1 } });
  record('stored');
  await expect.poll(() => plane.client.traffic(suite)).toMatchObject({ conversations: 1, dropped: 1 });
});

test('a conversation that cannot be redacted in time is answered, counted and stored without its text', async () => {
  const redact = { patterns: { code: 'ref (x+)+y' } };
  const shop = await startSuiteGateway(plane);
  const suite = checkedSuite(shop.provider.url, shop.suite);
  await plane.client.apply({ ...suite, config: { ...suite.config, traffic: { ...suite.config.traffic, redact } } });
  await shop.restart();
  const messages = userMessages(`ref ${'x'.repeat(60)}`);
  expect((await shop.post({ messages })).status).toBe(200);
  await expect(plane.client.sendTraffic([{ id: 'c', messages }], shop.suite)).rejects.toThrow(
    'traffic.redact.patterns (code)',
  );
  expect(await shop.stored()).toMatchObject([
    { arm: 'baseline', messages: [], textLost: true, calls: [{ textLost: true }] },
  ]);
  await expect.poll(async () => (await plane.client.traffic(shop.suite)).dropped).toBe(1);
});

async function importing() {
  const { suite } = await plane.client.apply(checkedSuite('http://127.0.0.1:1/v1', 'imports'));
  const authorization = `Bearer ${(await plane.client.createToken('importer', 'app')).token}`;
  const url = `${plane.url}/api/traffic`;
  const post = async (body: string | Buffer, headers = {}) => {
    const reply = await fetch(url, { method: 'POST', body: body as string, headers: { authorization, ...headers } });
    return [reply.status, (await reply.json()).error];
  };
  return { url, authorization, post, empty: JSON.stringify({ suite, conversations: [] }) };
}

test('the API refuses a body that is past a limit, and too many at once', async () => {
  const { url, authorization, post, empty } = await importing();
  const gzip = { 'content-encoding': 'gzip' };
  expect(await post(gzipSync(empty), gzip)).toEqual([200, undefined]);
  expect(await post(gzipSync(' '.repeat(33 * 2 ** 20)), gzip)).toEqual([413, expect.stringContaining('over 32 MB')]);
  expect(await post(nested(100_000))).toEqual([413, 'The body is nested more than 128 levels deep.']);
  expect(await post(`[${'0,'.repeat(2_000_000)}0]`)).toEqual([413, 'The body holds more than 2,000,000 values.']);
  expect(await post('{"a": jo@example.com}')).toEqual([400, 'The body is not valid JSON.']);

  // One more than there is room for, so that one of them is refused whichever comes first.
  const unfinished = Array.from({ length: 33 }, () => request(url, { method: 'POST', headers: { authorization } }));
  const refusal = new Promise((resolve) => {
    for (const one of unfinished)
      one
        .on('error', () => {})
        .on('response', resolve)
        .write('{');
  });
  expect(await refusal).toMatchObject({ statusCode: 429, headers: { 'retry-after': '1' } });
  for (const one of unfinished) one.destroy();
  await expect.poll(() => post(empty)).toEqual([200, undefined]);
});
