import { randomBytes } from 'node:crypto';
import { startApi } from '../../api/server.ts';
import { ApiClient } from '../../cli/api-client.ts';
import { createToken } from '../../store/access/tokens.ts';
import { openDatabase } from '../../store/database.ts';
import { migrate } from '../../store/migrate.ts';
import { CALL_ROWS, conversationFrom } from '../../store/traffic/conversations.ts';
import { checkedSuite } from './checked-project.ts';
import { scriptedProvider } from './provider.ts';
import { proxyTo } from './proxy.ts';
import { newDatabase, newNamespace } from './servers.ts';
import { withMessages } from './traffic.ts';

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;

/** Starts the API with these suites applied. It reaches PostgreSQL through a proxy that the test can cut. */
export async function startReceiver(...suites: string[]) {
  const url = new URL(await newDatabase());
  const db = openDatabase(url.href);
  await migrate(db);
  const postgres = await proxyTo(url.host);
  url.host = postgres.address;
  const proxied = openDatabase(url.href);
  const temporal = await newNamespace();
  const api = await startApi(proxied, temporal.settings, { host: '127.0.0.1', port: 0 });
  const provider = await scriptedProvider(() => 'Right.');
  const admin = new ApiClient({ url: api.url, token: await createToken(db, { name: 'root', role: 'admin' }, 'test') });
  for (const suite of suites) await admin.apply(checkedSuite(provider.url, suite));
  // Created directly in the store, so that the token also covers suites that a test applies later.
  const authorization = `Bearer ${await createToken(db, { name: 'shop', role: 'app' }, 'test')}`;

  const post = (path: string, body: object | string, headers: object = {}) =>
    fetch(`${api.url}/v1/${path}`, {
      method: 'POST',
      headers: { authorization, 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' || body instanceof Uint8Array ? (body as string) : JSON.stringify(body),
    });
  const send = async (path: string, body: object, headers?: object) => {
    const response = await post(path, body, headers);
    if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
    return (await response.json()) as { partialSuccess?: Record<string, string> };
  };

  return {
    db,
    admin,
    provider,
    postgres,
    post,
    exporting: (path: string) => ({ url: `${api.url}/v1/${path}`, headers: { authorization } }),
    spans: (spans: object[], resource: object = {}, headers?: object) =>
      send('traces', traces(spans, resource), headers),
    logs: (logRecords: object[]) => send('logs', { resourceLogs: [{ scopeLogs: [{ logRecords }] }] }),
    async stored() {
      const rows = db.selectFrom('conversation as c').selectAll().select(CALL_ROWS.as('callRows'));
      return (await rows.orderBy('id').execute()).map(conversationFrom).map(withMessages);
    },
    held: async () => JSON.stringify(await db.selectFrom('span').selectAll().execute()),
    async clear() {
      await db.deleteFrom('span').execute();
      await db.deleteFrom('loss').execute();
      await db.deleteFrom('conversation').execute();
    },
    async stop() {
      await Promise.all([api.stop(), provider.close()]);
      await Promise.all([temporal.close(), db.destroy(), proxied.destroy()]);
      await postgres.close();
    },
  };
}

export function anyValue(value: unknown): object {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === 'object') return { kvlistValue: { values: keyValues(value as object) } };
  if (typeof value === 'number') return Number.isInteger(value) ? { intValue: String(value) } : { doubleValue: value };
  return { stringValue: value };
}

export const keyValues = (fields: object) =>
  Object.entries(fields).map(([key, value]) => ({ key, value: anyValue(value) }));

export const traces = (spans: object[], resource: object = {}) => ({
  resourceSpans: [{ resource: { attributes: keyValues(resource) }, scopeSpans: [{ spans }] }],
});

const START = Date.now() - 86_400_000;
const nanos = (second: number) => `${START + second * 1000}000000`;

interface Ids {
  traceId: string;
  spanId: string;
}

/** A span of one second. Without a parent it begins a trace. */
export function span(attributes: object, parent?: Ids, second = 0) {
  return {
    traceId: parent?.traceId ?? randomBytes(16).toString('hex'),
    spanId: randomBytes(8).toString('hex'),
    parentSpanId: parent?.spanId,
    startTimeUnixNano: nanos(second),
    endTimeUnixNano: nanos(second + 1),
    attributes: keyValues(attributes),
  };
}

/** The log event that carries a span's messages. */
export function detailsEvent({ traceId, spanId }: Ids, attributes: object, second = 0) {
  const eventName = 'gen_ai.client.inference.operation.details';
  return { traceId, spanId, eventName, timeUnixNano: nanos(second), attributes: keyValues(attributes) };
}

export const CHAT = {
  'gen_ai.operation.name': 'chat',
  'gen_ai.request.model': 'old-2026-06',
  'gen_ai.usage.input_tokens': 1000,
  'gen_ai.usage.output_tokens': 200,
  'gen_ai.usage.cache_read.input_tokens': 900,
};

/** A call's message attributes. The texts alternate between the user and the model, and the last is the reply. */
export function messageAttributes(...texts: string[]) {
  const messages = texts.map((content, at) => ({
    role: at % 2 ? 'assistant' : 'user',
    parts: [{ type: 'text', content }],
  }));
  return { 'gen_ai.input.messages': messages.slice(0, -1), 'gen_ai.output.messages': messages.slice(-1) };
}
