import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { applyRelease, RouteClient } from '../../../client/index.ts';
import { leaseCanary } from '../../../store/routes/routes.ts';
import { checkedSuite, NEW, OLD } from '../../support/checked-project.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { proxyTo } from '../../support/proxy.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const fallback = { model: 'fallback-2026-01' };

/** Time stands still until the test moves it. */
function stopClock() {
  vi.setSystemTime(Date.now());
  onTestFinished(() => void vi.useRealTimers());
  return (ms: number) => vi.setSystemTime(Date.now() + ms);
}

test('the client, the endpoint and the gateway agree on each arm and on the request', async () => {
  const shop = await startSuiteGateway(plane, undefined, (base_url) => ({
    models: {
      providers: { main: { base_url, api_key_env: 'SHOP_API_KEY' } },
      models: { [NEW]: { params: { set: { seed: 7 } } } },
    },
  }));
  const { suite, token } = shop;
  await shop.canary();
  const routes = new RouteClient({ url: plane.url, token, suite, fallback });
  const arms = new Set();
  for (let at = 0; at < 30; at++) {
    const { arm, release } = await routes.assign(`c ${at}`);
    arms.add(arm);
    expect(await shop.armOf(`c ${at}`)).toBe(arm);
    expect(applyRelease(release, { messages: userMessages('Hello') })).toEqual(shop.provider.calls.at(-1)?.body);
    const headers = { authorization: `Bearer ${token}` };
    const text = await (
      await fetch(`${plane.url}/api/suites/${suite}/route?conversation=c%20${at}`, { headers })
    ).text();
    const { knownPrompts, ...served } = release;
    expect(JSON.parse(text)).toMatchObject({ arm, release: served, knownPrompts });
    expect(text).not.toContain('SHOP_API_KEY');
  }
  expect(arms.size).toBe(2);
});

test('it asks once for many conversations, and a quiet app hears of an abort before its next answer', async () => {
  const { suite, token, canary } = await startSuiteGateway(plane);
  const { id, onCandidate } = await canary();
  const wait = stopClock();
  const fetching = vi.spyOn(globalThis, 'fetch');
  onTestFinished(() => fetching.mockRestore());
  const routes = new RouteClient({ url: plane.url, token, suite, fallback });
  await Promise.all(Array.from({ length: 50 }, (_, at) => routes.assign(`c${at}`)));
  expect((await routes.assign(onCandidate)).release.model).toBe(NEW);
  expect(fetching).toHaveBeenCalledTimes(1);

  await plane.client.decide(id, 'abort', { reason: 'For the test' });
  wait(1000);
  expect((await routes.assign(onCandidate)).release.model).toBe(OLD);
});

test('with the API away it serves its fallback, or leaves the canary for the last baseline', async () => {
  const { suite, token, canary } = await startSuiteGateway(plane);
  const { onCandidate } = await canary();
  const api = await proxyTo(new URL(plane.url).host);
  onTestFinished(api.close);
  const wait = stopClock();
  const onError = vi.fn<(error: unknown) => void>();
  const options = { url: `http://${api.address}`, token, suite, fallback, onError };
  const modelFrom = async (routes: RouteClient) => (await routes.assign(onCandidate)).release.model;
  const routes = new RouteClient(options);
  expect(await modelFrom(routes)).toBe(NEW);
  expect(await modelFrom(new RouteClient({ ...options, token: 'unknown' }))).toBe(fallback.model);
  expect(String(onError.mock.calls[0])).toContain('token');

  api.cut();
  expect(await modelFrom(new RouteClient(options))).toBe(fallback.model);
  wait(4000);
  expect(await modelFrom(routes)).toBe(NEW);
  wait(1000);
  expect(await modelFrom(routes)).toBe(OLD);

  api.restore();
  await expect
    .poll(() => {
      wait(500);
      return modelFrom(routes);
    })
    .toBe(NEW);
});

/** The releases that an app is given while a new version of a templated prompt is in its canary. */
async function promptCanary() {
  const vars = { store: 'Leeds' };
  const cases = checkedSuite('http://provider.invalid/v1', 'any').cases.map((one) => ({ ...one, vars }));
  const { suite, token } = await startSuiteGateway(plane, undefined, () => ({
    prompt: 'Help shoppers in {{store}}.',
    cases,
  }));
  const { id } = await plane.client.start({ suite, prompt: 'You work in {{store}}. Be brief.', percent: 50 });
  await leaseCanary(plane.db, id ?? '', 600_000);
  const routes = new RouteClient({ url: plane.url, token, suite, fallback });
  const assigned = await Promise.all(Array.from({ length: 60 }, (_, at) => routes.assign(`c${at}`)));
  const { baseline, candidate } = Object.fromEntries(assigned.map(({ arm, release }) => [arm, release]));
  return { baseline, candidate };
}

const instructed = (content: string) => ({ messages: [{ role: 'system', content }, ...userMessages('Hi')] });

test('a system message of either version becomes that of the release, and any other is left alone', async () => {
  const { baseline, candidate } = await promptCanary();
  const [old, current] = ['Help shoppers in {{York}}.', 'You work in {{York}}. Be brief.'];
  for (const built of [old, current]) {
    expect(applyRelease(baseline, instructed(built))).toEqual({ model: OLD, ...instructed(old) });
    expect(applyRelease(candidate, instructed(built))).toEqual({ model: OLD, ...instructed(current) });
    expect(applyRelease(candidate, { instructions: built, input: 'Hi' }, 'responses').instructions).toBe(current);
  }
  expect(applyRelease(candidate, instructed('Write a title.'))).toMatchObject(instructed('Write a title.'));
});

test('a template is filled from vars, and is never sent unfilled', async () => {
  const { candidate } = await promptCanary();
  const [chat, responses] = [{ messages: userMessages('Hi') }, { input: 'Hi' }];
  const [vars, filled] = [{ store: 'York' }, 'You work in York. Be brief.'];
  expect(applyRelease(candidate, chat, 'chat', { vars })).toMatchObject(instructed(filled));
  expect(applyRelease(candidate, responses, 'responses', { vars })).toMatchObject({ instructions: filled });
  for (const options of [undefined, { vars: { town: 'York' } }]) {
    expect(applyRelease(candidate, chat, 'chat', options)).toEqual({ model: OLD, ...chat });
    expect(applyRelease(candidate, responses, 'responses', options)).toEqual({ model: OLD, ...responses });
  }
});

test('the built client loads no library', async () => {
  const { metafile } = await build({
    entryPoints: [fileURLToPath(new URL('../../../dist/client/index.js', import.meta.url))],
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    packages: 'external',
  });
  const imports = Object.values(metafile.inputs).flatMap((input) => input.imports);
  expect(imports.map(({ path }) => path)).toContainEqual(expect.stringContaining('prompts.js'));
  expect(imports.filter(({ external, path }) => external && !path.startsWith('node:'))).toEqual([]);
});
