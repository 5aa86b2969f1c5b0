import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startGateway } from '../../../dist/gateway/gateway.js';
import { contentHash } from '../../../util/hash.ts';
import { folderWith } from '../../support/cli.ts';
import { type Script, scriptedProvider, wordJudge } from '../../support/provider.ts';
import { smallSuite } from '../../support/suite.ts';
import { startWorld, type World } from '../../support/world.ts';

const [OLD, NEW] = ['old-2026-06', 'new-2026-10'];

let world: World;
beforeAll(async () => {
  for (const name of ['first', 'second', 'other']) vi.stubEnv(`${name.toUpperCase()}_API_KEY`, name);
  world = await startWorld();
});
afterAll(async () => {
  await world.stop();
  vi.unstubAllEnvs();
});

test('a new api_key_env is used at once, by its own suite and at its own URL, and changes no release', async () => {
  const script: Script = (call) => (call.body.model.startsWith('judge') ? wordJudge(call) : 'Right.');
  const [provider, elsewhere] = await Promise.all([scriptedProvider(script), scriptedProvider(script)]);
  const gateway = await startGateway({
    host: '127.0.0.1',
    port: 0,
    databaseUrl: world.databaseUrl,
    dataDir: folderWith(),
  });
  onTestFinished(async () => {
    await Promise.all([gateway.stop(), provider.close(), elsewhere.close()]);
  });
  const root = world.as('root');
  const config = { rollout: { shadow: { duration: '0s', lookback: '1d', min_conversations: 1 } } };
  const apply = (suite: string, api_key_env: string, base_url = provider.url) =>
    root.apply(
      smallSuite(base_url, { suite, ...config }, { models: { providers: { main: { base_url, api_key_env } } } }),
    );
  const ask = async (suite: string, headers = {}) => {
    const response = await fetch(`${gateway.url}/v1/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${world.tokens.root}`, ...headers },
      body: JSON.stringify({ model: suite, messages: [{ role: 'user', content: 'Hello' }] }),
    });
    await response.text();
    return provider.calls.at(-1)?.headers.authorization;
  };
  const keysUsed = () =>
    new Set(provider.calls.splice(0).map(({ body, headers }) => `${body.model} ${headers.authorization}`));
  const start = async (model = NEW) =>
    (await root.start({ suite: 'shop', model, acceptUncalibrated: 'A test' })).id ?? '';
  const settles = (id: string, step: string) =>
    expect.poll(() => root.status(id)).toMatchObject({ step, state: expect.not.stringMatching('running') });

  // The baseline is stored as 0.1.0 stored it, with its variable's name in its id.
  const content = {
    provider: { baseUrl: provider.url, apiKeyEnv: 'FIRST_API_KEY' },
    model: OLD,
    params: { drop: [], rename: {}, set: {} },
    prompt: 'You help shoppers.',
    tools: [],
  };
  const stored = { id: contentHash(content), ...content };
  await world.db
    .insertInto('release')
    .values({ id: stored.id, baseUrl: provider.url, model: OLD, content: JSON.stringify(stored) })
    .execute();
  await apply('shop', 'FIRST_API_KEY');
  const id = await start();
  await settles(id, 'suite');
  expect(await ask('shop', { 'x-category': 'delivery' })).toBe('Bearer first');
  await expect.poll(async () => (await root.traffic('shop')).conversations).toBe(1);
  await world.db
    .updateTable('conversation')
    .set({ at: new Date(Date.now() - 3_600_000) })
    .execute();

  expect(await apply('shop', 'SECOND_API_KEY')).toMatchObject({ changed: true, differences: [] });
  await apply('twin', 'OTHER_API_KEY');
  keysUsed();
  provider.script = (call, response) => (call.body.model === NEW ? 'Also right.' : script(call, response));
  await world.as('ana').decide(id, 'approve', { step: 'suite' });
  await settles(id, 'shadow');
  const used = [...keysUsed()];
  expect(used).toEqual(expect.arrayContaining([`${NEW} Bearer second`, 'judge-2026-06 Bearer second']));
  expect(used.filter((one) => !one.endsWith('second'))).toEqual([]);
  await expect.poll(() => ask('shop')).toBe('Bearer second');
  expect(await ask('twin')).toBe('Bearer other');

  const { releases } = await root.report(id);
  expect(releases.baseline.id).toBe(stored.id);
  await root.decide(id, 'abort', { reason: 'A test' });
  await expect(start(OLD)).rejects.toThrow('nothing to roll out');
  keysUsed();
  const again = await start();
  await settles(again, 'suite');
  // Only the question of whether the baseline is still served: the stored answers and grades stand.
  expect(keysUsed()).toEqual(new Set([`${OLD} Bearer second`]));
  expect((await root.report(again)).releases).toEqual(releases);

  expect(await apply('shop', 'OTHER_API_KEY', elsewhere.url)).toMatchObject({ differences: ['provider'] });
  await root.createToken('late', 'app').then(({ token }) => ask('shop', { authorization: `Bearer ${token}` }));
  expect([await ask('shop'), elsewhere.calls]).toEqual(['Bearer second', []]);
});
