import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { applyRelease, RouteClient } from '../../client/index.ts';
import { NEW, OLD } from '../support/checked-project.ts';
import { asking, type ControlPlane, openShop, startControlPlane } from '../support/gateway.ts';
import { proxyTo } from '../support/proxy.ts';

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
  const shop = await openShop(plane, undefined, (base_url) => ({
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
    expect(applyRelease(release, { messages: asking('Hello') })).toEqual(shop.provider.calls.at(-1)?.body);
    const headers = { authorization: `Bearer ${token}` };
    const text = await (
      await fetch(`${plane.url}/api/suites/${suite}/route?conversation=c%20${at}`, { headers })
    ).text();
    expect(JSON.parse(text)).toMatchObject({ arm, release });
    expect(text).not.toContain('SHOP_API_KEY');
  }
  expect(arms.size).toBe(2);
});

test('it asks once for many conversations, and a quiet app hears of an abort before its next answer', async () => {
  const { suite, token, canary } = await openShop(plane);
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
  const { suite, token, canary } = await openShop(plane);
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
