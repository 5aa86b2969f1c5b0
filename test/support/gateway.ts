import { randomUUID } from 'node:crypto';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { expect, onTestFinished, vi } from 'vitest';
import { startApi } from '../../api/server.ts';
import { ApiClient } from '../../cli/api-client.ts';
// The built gateway, because its recorder thread needs a compiled file.
import { startGateway } from '../../dist/gateway/gateway.js';
import { createToken } from '../../store/access/tokens.ts';
import { openDatabase } from '../../store/database.ts';
import { migrate } from '../../store/migrate.ts';
import { leaseCanary } from '../../store/routes/routes.ts';
import { checkedSuite, cliAgainstServer, NEW } from './checked-project.ts';
import { folderWith } from './cli.ts';
import { type Script, scriptedProvider } from './provider.ts';
import { proxyTo } from './proxy.ts';
import { newDatabase, newNamespace } from './servers.ts';
import { storedIn } from './traffic.ts';

const LOOPBACK = { host: '127.0.0.1', port: 0 };

const unique = () => randomUUID().slice(0, 8);

export type ControlPlane = Awaited<ReturnType<typeof startControlPlane>>;

/** The API with no worker, so that only the test moves a route or calls the provider. */
export async function startControlPlane(url?: string) {
  const databaseUrl = url ?? (await newDatabase());
  const db = openDatabase(databaseUrl);
  await migrate(db);
  const temporal = await newNamespace();
  const api = await startApi(db, temporal.settings, LOOPBACK);
  const token = await createToken(db, { name: 'root', role: 'admin' }, 'test');
  return {
    db,
    databaseUrl,
    url: api.url,
    client: new ApiClient({ url: api.url, token }),
    admin: cliAgainstServer(api.url, token),
    async stop() {
      await api.stop();
      await Promise.all([temporal.close(), db.destroy()]);
    },
  };
}

export const userMessages = (content: string) => [{ role: 'user' as const, content }];

/** A suite with its own provider and gateway, for one test. The gateway reaches PostgreSQL through a proxy that the test can cut. */
export async function startSuiteGateway(
  plane: ControlPlane,
  script: Script = () => 'Right.',
  parts: (providerUrl: string) => object = () => ({}),
) {
  const provider = await scriptedProvider(script);
  const suite = `shop-${unique()}`;
  await plane.client.apply(checkedSuite(provider.url, suite, parts(provider.url)));
  const { token } = await plane.client.createToken('shop', 'app');

  const url = new URL(plane.databaseUrl);
  const postgres = await proxyTo(url.host);
  url.host = postgres.address;
  const dataDir = folderWith();
  let gateway = await startGateway({ ...LOOPBACK, databaseUrl: url.href, dataDir });
  onTestFinished(async () => {
    await provider.close();
    await gateway.stop();
    await postgres.close();
  });

  const post = (body: object | string = {}, headers: Record<string, string> = {}, signal?: AbortSignal) =>
    fetch(`${gateway.url}/v1/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, ...headers },
      body:
        typeof body === 'string' ? body : JSON.stringify({ model: suite, messages: userMessages('Hello'), ...body }),
      signal,
    });

  const armOf = async (conversation: string) => {
    const response = await post({}, { 'x-conversation-id': conversation });
    await response.text();
    expect(response.status).toBe(200);
    return response.headers.get('x-changeover-arm');
  };

  /** Starts a canary, and finds a conversation that is on the candidate. */
  const canary = async (percent = 50) => {
    const { id } = await plane.client.start({ suite, model: NEW, percent });
    await leaseCanary(plane.db, id, 600_000);
    const find = async () => {
      const conversation = `probe-${unique()}`;
      return (await armOf(conversation)) === 'candidate' && conversation;
    };
    return { id, onCandidate: await vi.waitUntil(find, { timeout: 60_000, interval: 5 }) };
  };

  const rows = () => storedIn(plane.db, suite);

  /** Returns the stored conversations. Batches are stored in order, so two later marker calls prove that all earlier ones are in. */
  const stored = async (answering: Script = () => 'Right.') => {
    provider.script = answering;
    for (const last of [`last-${unique()}`, `last-${unique()}`]) {
      await armOf(last);
      await expect.poll(async () => (await rows()).map(({ id }) => id)).toContain(last);
    }
    return (await rows()).filter(({ id }) => !id.startsWith('last-'));
  };

  return {
    suite,
    provider,
    postgres,
    dataDir,
    token,
    post,
    armOf,
    canary,
    stored,
    url: () => gateway.url,
    /** Starts a second gateway, which shares only the database, and gives its URL. */
    another: async () => {
      const other = await startGateway({ ...LOOPBACK, databaseUrl: plane.databaseUrl, dataDir: folderWith() });
      onTestFinished(() => other.stop());
      return other.url;
    },
    health: async () => (await fetch(`${gateway.url}/health`)).status,
    openai: (at = gateway.url) => new OpenAI({ baseURL: `${at}/v1`, apiKey: token, maxRetries: 0, logLevel: 'off' }),
    anthropic: (at = gateway.url) =>
      new Anthropic({ baseURL: at, apiKey: token, authToken: null, maxRetries: 0, logLevel: 'off' }),
    restart: async (folder = dataDir, spoolMb?: number, longestReplyMs?: number) => {
      await gateway.stop();
      gateway = await startGateway({ ...LOOPBACK, databaseUrl: url.href, dataDir: folder, spoolMb, longestReplyMs });
    },
  };
}
