import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createSecureServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { sql } from 'kysely';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../../cli/api-client.ts';
import { openDatabase } from '../../../store/database.ts';
import { spendOfRollout } from '../../../store/spend.ts';
import { checkedSuite, NEW, OLD, scriptThatStallsAfter } from '../../support/checked-project.ts';
import { changeover, folderWith } from '../../support/cli.ts';
import { collector } from '../../support/collector.ts';
import { startForTest, startProcess } from '../../support/processes.ts';
import { fail, type Script, scriptedProvider, wordJudge } from '../../support/provider.ts';
import { proxyTo } from '../../support/proxy.ts';
import { newDatabase, newNamespace } from '../../support/servers.ts';
import { smallSuite } from '../../support/suite.ts';
import { certificates, mutualTlsProxy } from '../../support/tls.ts';
import { untilState } from '../../support/waiting.ts';

const LISTENING = ['--port', '0', '--monitor-port', '0'];
const RUNNING = /running at (\S+)\./;

let site: Awaited<ReturnType<typeof deploy>>;
beforeAll(async () => {
  site = await deploy();
});
afterAll(() => site.stop());

/** Every process here reaches Temporal over mTLS. */
async function deploy() {
  const temporal = await newNamespace();
  const tls = certificates();
  const proxy = await mutualTlsProxy(temporal.settings.address, tls.server);
  const anonymous = {
    DATABASE_URL: await newDatabase(),
    TEMPORAL_ADDRESS: proxy.address,
    TEMPORAL_NAMESPACE: temporal.settings.namespace,
    ...tls.trusting,
  };
  const env = { ...anonymous, ...tls.identified };
  const { token } = (await changeover(['migrate', '--json'], { env })).json;
  const api = await startProcess(RUNNING, ['serve', ...LISTENING], { env });
  const client = new ApiClient({ url: api.url, token });
  const ana = new ApiClient({ url: api.url, token: (await client.createToken('ana', 'approver')).token });
  const db = openDatabase(env.DATABASE_URL);
  const stop = async () => {
    await api.stop();
    await Promise.all([proxy.close(), temporal.close(), db.destroy()]);
    tls.remove();
  };
  return { temporal, tls, anonymous, env, api, client, ana, db, stop };
}

const startWorker = (env = {}, ...args: string[]) =>
  startForTest(/The worker is running/, ['worker', '--monitor-port', '0', ...args], { env: { ...site.env, ...env } });

const monitorOf = ({ output }: { output: { stderr: string } }) => /"monitor":"([^"]+)"/.exec(output.stderr)?.[1];
const textAt = async (url: string, headers = {}) => (await fetch(url, { headers })).text();
const statusAt = async (url: string) => (await fetch(url)).status;

async function providing(script: Script) {
  const provider = await scriptedProvider(script);
  onTestFinished(provider.close);
  return provider;
}

async function rolloutOf(suite: ReturnType<typeof smallSuite>) {
  await site.client.apply(suite);
  const acceptUncalibrated = suite.config.judge && 'It judges by one word.';
  const { id } = await site.client.start({ suite: suite.config.suite, model: NEW, acceptUncalibrated });
  return { id, status: () => site.client.status(id) };
}

test('a worker with no client certificate is turned away', async () => {
  expect(await changeover(['worker'], { env: site.anonymous })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('certificates'),
  });
});

test('a worker is told that its namespace does not exist', async () => {
  expect(await changeover(['worker'], { env: { ...site.env, TEMPORAL_NAMESPACE: 'nowhere' } })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/nowhere.*not found.*TEMPORAL_NAMESPACE/s),
  });
});

test('a worker that starts while Temporal is away checks the guardrails, and is ready once it is back', async () => {
  const temporal = await proxyTo(site.env.TEMPORAL_ADDRESS);
  onTestFinished(temporal.close);
  temporal.cut();
  const monitor = monitorOf(await startWorker({ TEMPORAL_ADDRESS: temporal.address, CHANGEOVER_LOG: '' }));
  expect(JSON.parse(await textAt(`${monitor}/ready`))).toMatchObject({ ready: false, waitingFor: ['temporal'] });
  await expect
    .poll(() => textAt(`${monitor}/metrics`))
    .toMatch(
      /(?=.*work="check the guardrails"} 0)(?=.*work="understand the database"} 0)(?=.*work="connect to Temporal"} 1)/s,
    );
  temporal.restore();
  await expect.poll(() => statusAt(`${monitor}/ready`)).toBe(200);
});

test('the API and the worker send their API key, over TLS', async () => {
  const keys = new Set<unknown>();
  const cloud = createSecureServer(site.tls.server, ({ headers }, response) => {
    keys.add(headers.authorization);
    response.stream.respond({ 'content-type': 'application/grpc', 'grpc-status': 16 }, { endStream: true });
  });
  await once(cloud.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void cloud.close());
  const TEMPORAL_ADDRESS = `127.0.0.1:${(cloud.address() as AddressInfo).port}`;
  const keyed = (TEMPORAL_API_KEY: string) => ({ env: { ...site.anonymous, TEMPORAL_ADDRESS, TEMPORAL_API_KEY } });

  const [worker] = await Promise.all([
    changeover(['worker'], keyed('key-of-worker')),
    startForTest(RUNNING, ['serve', '--port', '0'], keyed('key-of-api')),
  ]);
  expect(worker).toMatchObject({ code: 2, stderr: expect.not.stringContaining('key-of-worker') });
  await expect.poll(() => keys).toEqual(new Set(['Bearer key-of-worker', 'Bearer key-of-api']));
});

test('workers share a budget and a pace, and control work goes on while evals fill every slot', async () => {
  const first = await startWorker({ SHOP_API_KEY: 'first' }, '--evals', '2');
  const waiting = await rolloutOf(checkedSuite((await providing(() => 'Right.')).url, 'waiting'));
  await untilState(waiting.status, 'suite', 'awaiting_approval');

  // Each call costs $1, and the whole suite $200.
  const stall = scriptThatStallsAfter(60);
  const costly = await providing(stall.script);
  const price = { provider: 'main', price: { input: 10_000, output: 0 } };
  const models = { providers: { main: { base_url: costly.url } }, models: { [OLD]: price, [NEW]: price } };
  const suite = checkedSuite(costly.url, 'budgeted', { models });
  const budgeted = await rolloutOf({ ...suite, config: { ...suite.config, budget: 140 } });

  // Only the first worker is ever throttled.
  const strict = await providing(({ headers }, response) =>
    headers.authorization === 'Bearer first' && strict.calls.length > 5
      ? fail(response, 429, {}, { 'retry-after': '1' })
      : 'Right.',
  );
  const providers = { main: { base_url: strict.url, api_key_env: 'SHOP_API_KEY' } };
  const paced = await rolloutOf(checkedSuite(strict.url, 'paced', { models: { providers } }));
  const slowed = async () =>
    (await sql`select worker from pace where starts_with(url, ${strict.url}) and gap_ms > 0`.execute(site.db)).rows;
  await expect.poll(slowed).toHaveLength(1);
  const spend = () => spendOfRollout(site.db, budgeted.id);
  await expect.poll(spend).toMatchObject([{ calls: 60, usd: 60 }]);

  await site.ana.decide(waiting.id, 'approve', { step: 'suite' });
  await expect.poll(waiting.status).toMatchObject({ step: 'shadow', decisions: [{ outcome: 'accepted' }] });
  const workflow = site.temporal.client.workflow.getHandle(waiting.id);
  await expect
    .poll(async () => (await workflow.describe()).raw.pendingActivities)
    .toMatchObject([{ activityType: { name: 'shadowGate' }, lastStartedTime: null }]);
  await site.ana.decide(waiting.id, 'abort', { reason: 'For the test' });
  expect(await workflow.result()).toBe('aborted');

  await startWorker({ SHOP_API_KEY: 'second' });
  stall.resume();
  await first.stop();
  await expect.poll(slowed).toHaveLength(2);
  await expect.poll(budgeted.status).toMatchObject({ state: 'blocked', gates: { suite: { verdict: 'inconclusive' } } });
  const [{ usd }] = await spend();
  expect(usd).toBeGreaterThan(100);
  expect(usd).toBeLessThanOrEqual(140);
  await site.ana.decide(paced.id, 'abort', { reason: 'For the test' });

  // A person who asks for another look gives it the budget again.
  await site.ana.decide(budgeted.id, 'extend', { reason: 'For the test' });
  await untilState(budgeted.status, 'suite', 'awaiting_approval');
  expect(await spend()).toMatchObject([{ usd: 200 }]);
});

test('a worker exports spans with the pins and no content, and counts its calls', async () => {
  const { spans, sent, env } = await collector();
  const worker = await startWorker(env);
  const provider = await providing((call) => (call.body.model.startsWith('judge') ? wordJudge(call) : 'Aisle four.'));
  const judge = { model: 'judge-2026-06', rubric_version: 'v7' };
  const { id, status } = await rolloutOf(smallSuite(provider.url, { suite: 'traced', judge }));
  await untilState(status, 'suite', 'awaiting_approval');

  expect(await statusAt(`${monitorOf(worker)}/ready`)).toBe(200);
  const metrics = await textAt(`${monitorOf(worker)}/metrics`);
  expect(metrics).toContain('changeover_model_tokens_total{model="judge-2026-06",type="input"} 2000');
  expect(metrics).toContain('changeover_activities_total{activity="suiteGate",outcome="ok"}');
  const apiMetrics = await textAt(`${monitorOf(site.api)}/metrics`);
  expect(apiMetrics).toContain('route="GET /api/rollouts/:id",status="2xx"');
  expect(metrics + apiMetrics).not.toContain(id);

  await worker.stop();
  const own = spans.filter((span) => span['changeover.rollout'] === id);
  expect(own).toHaveLength(40);
  expect(own.filter((span) => span['changeover.assistant.model'] === OLD)).toHaveLength(20);
  expect(own).toContainEqual(
    expect.objectContaining({
      name: 'chat judge-2026-06',
      'gen_ai.request.model': 'judge-2026-06',
      'gen_ai.usage.input_tokens': 100,
      'changeover.suite': 'traced',
      'changeover.step': 'suite',
      'changeover.assistant.model': NEW,
      'changeover.judge.model': 'judge-2026-06',
      'changeover.judge.rubric_version': 'v7',
    }),
  );
  expect(sent()).not.toMatch(/Golden|Aisle|shoppers/);
});

test('a gateway that is told to stop fails readiness first, and lets a stream finish', async () => {
  const event = (delta: object, finish_reason?: string) =>
    `data: ${JSON.stringify({ model: OLD, choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  let stream: ServerResponse | undefined;
  const provider = await providing((_call, response) => {
    stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
    stream.write(event({ role: 'assistant', content: 'Aisle ' }));
    return undefined;
  });
  await site.client.apply(checkedSuite(provider.url, 'streamed'));
  const { token } = await site.client.createToken('shop', 'app');
  const traces = await collector();
  const env = { ...site.env, ...traces.env, CHANGEOVER_METRICS_TOKEN: 'scraper' };
  const gateway = await startForTest(RUNNING, ['gateway', ...LISTENING, '--data', folderWith()], { env });
  const monitor = monitorOf(gateway);
  const ask = () =>
    fetch(`${gateway.url}/v1/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({
        model: 'streamed',
        stream: true,
        messages: [{ role: 'user', content: 'Where is rice?' }],
      }),
    });
  const finish = (reply: Response) => {
    stream?.end(`${event({ content: 'four.' }, 'stop')}data: [DONE]\n\n`);
    return reply.text();
  };

  await expect.poll(() => statusAt(`${gateway.url}/ready`)).toBe(200);
  await finish(await ask());
  expect(await statusAt(`${monitor}/metrics`)).toBe(401);
  expect(await textAt(`${monitor}/metrics`, { authorization: 'Bearer scraper' })).toContain(
    'changeover_gateway_request_seconds_count{suite="streamed",arm="baseline",status="2xx"} 1',
  );

  const open = await ask();
  const ended = gateway.stop();
  await expect.poll(() => statusAt(`${monitor}/ready`)).toBe(503);
  expect(await statusAt(`${monitor}/health`)).toBe(200);
  expect(await finish(open)).toMatch(/Aisle[^]*four\.[^]*\[DONE\]/);

  const { code, stderr } = await ended;
  expect(code).toBe(0);
  for (const line of stderr.trim().split('\n')) expect(JSON.parse(line)).toMatchObject({ level: 'info' });
  const span = { 'changeover.suite': 'streamed', 'changeover.arm': 'baseline', 'changeover.assistant.model': OLD };
  expect(traces.spans).toMatchObject([span, span]);
  expect(traces.sent()).not.toMatch(/rice|Aisle/);
});

test('the API is ready only with its database, and goes on serving while it drains', async () => {
  const url = new URL(site.env.DATABASE_URL);
  const postgres = await proxyTo(url.host);
  url.host = postgres.address;
  onTestFinished(postgres.close);
  const env = { ...site.env, DATABASE_URL: url.href };
  const api = await startForTest(RUNNING, ['serve', '--port', '0', '--drain', '600'], { env });
  onTestFinished(async () => {
    await api.stop('SIGKILL');
  });
  const ready = async () => (await fetch(`${api.url}/api/ready`)).json();

  postgres.cut();
  await expect.poll(ready).toEqual({ ready: false, stopping: false, waitingFor: ['database'] });
  postgres.restore();
  await expect.poll(() => statusAt(`${api.url}/api/ready`)).toBe(200);
  expect((await fetch(`${api.url}/api/health`)).headers.get('keep-alive')).toBe('timeout=75');
  void api.stop();
  await expect.poll(ready).toEqual({ ready: false, stopping: true, waitingFor: [] });
  const { status, headers } = await fetch(`${api.url}/api/health`);
  expect([status, headers.get('connection')]).toEqual([200, 'close']);
});
