import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { closeServer, isLoopback, listen } from '../../../runtime/listen.ts';
import { startTracing } from '../../../telemetry/tracing.ts';
import { temporalSettings } from '../../../temporal-config/connection.ts';
import { collector } from '../../support/collector.ts';
import { NEW, project } from '../../support/project.ts';

test.for([
  [{}, undefined],
  [{ TEMPORAL_TLS: 'true' }, {}],
  [{ TEMPORAL_TLS: 'false', TEMPORAL_API_KEY: 'key' }, false],
  [{ TEMPORAL_TLS_SERVER_NAME: 'temporal.test' }, { serverNameOverride: 'temporal.test' }],
] as const)('%j gives TLS of %j', ([env, tls]) => {
  expect(temporalSettings(env).tls).toEqual(tls);
});

test.for([
  [{ TEMPORAL_TLS: 'maybe' }, 'true or false'],
  [{ TEMPORAL_TLS_CLIENT_CERT_DATA: 'pem' }, 'Set TEMPORAL_TLS_CLIENT_KEY_PATH'],
  [{ TEMPORAL_TLS_CLIENT_KEY_PATH: 'key.pem', TEMPORAL_TLS_CLIENT_KEY_DATA: 'pem' }, 'both set'],
  [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'missing.pem' }, 'TEMPORAL_TLS_SERVER_CA_CERT_PATH (ENOENT)'],
] as const)('%j is refused', ([env, message]) => {
  expect(() => temporalSettings(env)).toThrow(message);
});

test('only loopback counts as closed', () => {
  const hosts = ['127.0.0.1', 'localhost', '::1', '0.0.0.0', '::', '127.0.0.1.example.com'];
  expect(hosts.filter(isLoopback)).toEqual(['127.0.0.1', 'localhost', '::1']);
});

test('a server that closes tells a request in flight not to come back, and does not wait for an unused connection', async () => {
  const server = createServer();
  const url = await listen(server, { host: '127.0.0.1', port: 0 }, '');
  connect(Number(new URL(url).port), '127.0.0.1');
  await once(server, 'connection');
  const reply = fetch(url);
  const [, response] = await once(server, 'request');
  const closed = closeServer(server, 3_600_000);
  response.end();
  expect((await reply).headers.get('connection')).toBe('close');
  await closed;
});

test('tracing is off with no endpoint', async () => {
  expect(await startTracing()).toBeUndefined();
});

test('--help and the gate load neither Prometheus nor OpenTelemetry', async () => {
  const listing = `process.on('exit', () => console.error(Object.keys(require.cache).join('\\n')));`;
  const shop = await project({}, { 'loaded.cjs': listing });
  const env = { ...(await collector()).env, NODE_OPTIONS: `--require ${join(shop.root, 'loaded.cjs')}` };
  for (const args of ['--help', `gate --candidate ${NEW}`]) {
    const { code, stderr } = await shop.run(args, env);
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('node_modules/commander') });
    expect(stderr).not.toMatch(/prom-client|@opentelemetry/);
  }
});
