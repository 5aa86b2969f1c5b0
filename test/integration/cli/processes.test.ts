import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../../cli/api-client.ts';
import { temporalProgram } from '../../../cli/stack/servers/index.ts';
import {
  checkedSuite,
  cliAgainstServer,
  NEW,
  OLD,
  scriptThatStallsAfter,
  startRollout,
} from '../../support/checked-project.ts';
import { changeover, folderWith } from '../../support/cli.ts';
import { startForTest, startProcess } from '../../support/processes.ts';
import { type Script, scriptedProvider } from '../../support/provider.ts';
import { proxyTo } from '../../support/proxy.ts';
import { newDatabase, newNamespace } from '../../support/servers.ts';
import { untilState } from '../../support/waiting.ts';

let server: Awaited<ReturnType<typeof startServer>>;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

/** `migrate` and `serve`. The API alone reaches Temporal through a proxy. */
async function startServer() {
  const temporal = await newNamespace();
  const { address, namespace } = temporal.settings;
  const proxy = await proxyTo(address);
  const env = { DATABASE_URL: await newDatabase(), TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  const { token } = (await changeover(['migrate', '--json'], { env })).json;
  const api = await startProcess(/running at (\S+)\./, ['serve', '--port', '0'], {
    env: { ...env, TEMPORAL_ADDRESS: proxy.address },
  });
  const client = new ApiClient({ url: api.url, token });
  return {
    env,
    temporal,
    proxy,
    client,
    admin: cliAgainstServer(api.url, token),
    ana: cliAgainstServer(api.url, (await client.createToken('ana', 'approver')).token),
    async stop() {
      await api.stop();
      await Promise.all([proxy.close(), temporal.close()]);
    },
  };
}

const startWorker = () => startForTest(/The worker is running/, ['worker'], { env: server.env });

async function rolloutOf(suite: string, script: Script = () => 'Right.') {
  const provider = await scriptedProvider(script);
  onTestFinished(provider.close);
  await server.client.apply(checkedSuite(provider.url, suite));
  const id = await startRollout(server.admin, NEW, '--suite', suite);
  return { id, status: () => server.client.status(id) };
}

async function awaitingApproval(suite: string) {
  const rollout = await rolloutOf(suite);
  await untilState(rollout.status, 'suite', 'awaiting_approval');
  return rollout;
}

async function approveWithTemporal(id: string) {
  const { TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE } = server.env;
  const input = JSON.stringify({ by: 'ben', step: 'suite' });
  await promisify(execFile)(
    await temporalProgram({ say() {} }),
    ['workflow', 'signal', '--workflow-id', id, '--name', 'approve', '--input', input],
    // A home of its own keeps the developer's Temporal profiles out of it.
    { env: { HOME: folderWith(), TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE } },
  );
}

const approvedBy = (by: string) => ({
  step: 'shadow',
  state: 'running',
  decisions: [{ kind: 'approve', by, step: 'suite', outcome: 'accepted' }],
});

test('a second migrate changes nothing, and prints no token', async () => {
  const { code, json } = await changeover(['migrate', '--json'], { env: server.env });
  expect({ code, json }).toEqual({ code: 0, json: { migrations: [] } });
});

test.for(['migrate', 'serve', 'worker', 'gateway'])('%s says that it needs DATABASE_URL', async (command) => {
  expect(await changeover([command])).toMatchObject({ code: 2, stderr: expect.stringContaining('DATABASE_URL') });
});

test('a gateway of its own serves the route, and stops on SIGTERM', async () => {
  const provider = await scriptedProvider(() => 'Aisle four.');
  onTestFinished(provider.close);
  await server.client.apply(checkedSuite(provider.url, 'served'));
  const { token } = await server.client.createToken('shop', 'app');
  const args = ['gateway', '--port', '0', '--data', folderWith()];
  const gateway = await startForTest(/running at (\S+)\./, args, { env: server.env });

  const response = await fetch(`${gateway.url}/v1/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify({ model: 'served', messages: [{ role: 'user', content: 'Where is the rice?' }] }),
  });
  expect(await response.json()).toMatchObject({ model: OLD, choices: [{ message: { content: 'Aisle four.' } }] });
  expect((await gateway.stop()).code).toBe(0);
});

test('an approve sent with Temporal’s own CLI advances a rollout', async () => {
  await startWorker();
  const { id, status } = await awaitingApproval('signalled');
  await approveWithTemporal(id);
  await expect.poll(status).toMatchObject(approvedBy('ben'));
});

test('approvals sent while every worker is down are acted on when one returns', async () => {
  const worker = await startWorker();
  const [signalled, commanded] = await Promise.all([awaitingApproval('by-temporal'), awaitingApproval('by-command')]);
  await worker.stop('SIGKILL');

  await approveWithTemporal(signalled.id);
  const stored = await server.ana('rollout', 'approve', commanded.id, '--step', 'suite', '--json');
  expect(stored).toMatchObject({ code: 3, json: { outcome: 'pending' } });
  for (const { status } of [signalled, commanded])
    expect(await status()).toMatchObject({ step: 'suite', state: 'awaiting_approval' });

  await startWorker();
  await expect.poll(signalled.status).toMatchObject(approvedBy('ben'));
  await expect.poll(commanded.status).toMatchObject(approvedBy('ana'));
});

test('a worker that gets SIGTERM in mid-suite hands over to the next', async () => {
  const worker = await startWorker();
  const stall = scriptThatStallsAfter(60);
  const { id, status } = await rolloutOf('handed-over', stall.script);
  await expect.poll(async () => (await status()).progress?.done).toBe(60);

  expect((await worker.stop()).code).toBe(0);
  expect(await status()).toMatchObject({ step: 'suite', state: 'running' });
  stall.resume();
  await startWorker();

  expect(await server.ana('rollout', 'watch', id, '--json')).toMatchObject({
    code: 0,
    json: { state: 'awaiting_approval', gates: { suite: { verdict: 'pass' } } },
  });
  expect(stall.inFlight()).not.toEqual([]);
  expect(stall.repeated()).toEqual(stall.inFlight());
});

test('an abort works while the API cannot reach Temporal, and the workflow hears of it later', async () => {
  await startWorker();
  const { id, status } = await awaitingApproval('cut-off');
  const workflow = server.temporal.client.workflow.getHandle(id);
  server.proxy.cut();
  onTestFinished(() => server.proxy.restore());

  const abort = await server.ana('rollout', 'abort', id, '--reason', 'Wrong model', '--json');
  expect(abort).toMatchObject({ code: 0, json: { outcome: 'accepted' } });
  expect((await status()).state).toBe('aborted');
  await expect.poll(server.proxy.turnedAway).toBeGreaterThan(0);
  expect((await workflow.describe()).status.name).toBe('RUNNING');

  server.proxy.restore();
  expect(await workflow.result()).toBe('aborted');
});
