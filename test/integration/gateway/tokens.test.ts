import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { checkedSuite } from '../../support/checked-project.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway } from '../../support/gateway.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const bearing = (token: string) => ({ authorization: `Bearer ${token}` });

test('a token reaches only its own suites, also after a restart with PostgreSQL away', async () => {
  const shop = await startSuiteGateway(plane);
  await plane.client.apply(checkedSuite(shop.provider.url, 'bank'));
  const answers = async () => [
    (await shop.post()).status,
    (await shop.post({ model: 'bank' })).status,
    (await shop.openai().models.list()).data.map(({ id }) => id),
  ];
  expect(await answers()).toEqual([200, 403, [shop.suite]]);
  await shop.restart();
  shop.postgres.cut();
  await shop.restart();
  expect(await answers()).toEqual([200, 403, [shop.suite]]);
  expect(shop.provider.calls).toHaveLength(2);
  shop.postgres.restore();
});

test('a revoked token stops working, and one expires even while PostgreSQL is away', async () => {
  const shop = await startSuiteGateway(plane);
  const tokenOf = async (name: string) => bearing((await plane.client.createToken(name, 'app')).token);
  const [revoked, expiring] = [await tokenOf('revoked'), await tokenOf('expiring')];
  const statusOf = async (headers: Record<string, string>) => (await shop.post({}, headers)).status;
  expect([await statusOf(revoked), await statusOf(expiring)]).toEqual([200, 200]);

  await plane.client.post('/api/tokens/expiring/expire', { in: '1h' });
  await plane.client.post('/api/tokens/revoked/revoke');
  await expect.poll(() => statusOf(revoked)).toBe(401);

  shop.postgres.cut();
  expect(await statusOf(expiring)).toBe(200);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  expect([await statusOf(expiring), await statusOf({})]).toEqual([401, 200]);
  shop.postgres.restore();
});
