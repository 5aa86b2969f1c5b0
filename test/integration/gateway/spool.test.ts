import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith } from '../../support/cli.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

function spooled(dataDir: string) {
  const folder = join(dataDir, 'spool');
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

test('what waits on disk is redacted and private, and is stored after a restart', async () => {
  const shop = await startSuiteGateway(plane);
  shop.postgres.cut();
  await shop.post(
    { messages: userMessages('I am jo@example.com'), user: 'jo-1234' },
    { 'x-conversation-id': 'waiting' },
  );
  await shop.restart();
  const [file] = spooled(shop.dataDir);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readFileSync(file, 'utf8')).toContain('I am [email:');
  expect(readFileSync(file, 'utf8')).not.toMatch(/example\.com|jo-1234/);

  shop.postgres.restore();
  await expect.poll(() => spooled(shop.dataDir)).toEqual([]);
  expect(await shop.stored()).toMatchObject([{ id: 'waiting', calls: { length: 1 } }]);
});

test('the spool keeps to its bound, and what it drops is counted, also across a restart', async () => {
  const shop = await startSuiteGateway(plane);
  const boundMb = 0.1;
  shop.postgres.cut();
  // Each restart closes a batch, and there is room for two.
  await shop.restart(shop.dataDir, boundMb);
  for (let at = 0; at < 4; at++) {
    const response = await shop.post(
      { messages: userMessages('word '.repeat(8000)) },
      { 'x-conversation-id': `c${at}` },
    );
    expect(response.status).toBe(200);
    await shop.restart(shop.dataDir, boundMb);
  }
  expect(spooled(shop.dataDir).reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(boundMb * 2 ** 20);

  shop.postgres.restore();
  await expect
    .poll(() => plane.client.traffic(shop.suite))
    .toMatchObject({ conversations: 2, dropped: 2, droppedBecause: { spool_full: 2 } });
  const { stdout } = await plane.admin('traffic', 'stats', '--suite', shop.suite);
  expect(stdout).toMatch(/2 conversations stored.* 2 dropped\.\s+- 2 because the database was away/);
});

test('what version 0.1.0 left in the spool is stored as calls', async () => {
  const shop = await startSuiteGateway(plane);
  const [at, messages] = [
    Date.now(),
    [...userMessages('I am [email:0123456789ab]'), { role: 'assistant', content: 'Noted.' }],
  ];
  const facts = { id: 'left', source: 'gateway', arm: 'baseline', at, usage: { input: 9, output: 4 } };
  const conversation = {
    ...facts,
    suite: shop.suite,
    messages,
    params: { seed: 1 },
    parts: [{ id: 'p', at, count: 2 }],
  };
  const folder = folderWith({
    'spool/1.json': JSON.stringify({ format: 1, conversations: [conversation], links: [], losses: [] }),
  });
  await shop.restart(folder);
  await expect.poll(() => spooled(folder)).toEqual([]);
  expect(await shop.stored()).toMatchObject([
    { ...facts, messages, calls: [{ ending: 'answered', request: { seed: 1 } }] },
  ]);
});

test('saved routes of another format are not served from', async () => {
  const shop = await startSuiteGateway(plane);
  await shop.armOf('first');
  shop.postgres.cut();
  await shop.restart();
  expect(await shop.health()).toBe(200);

  const file = join(shop.dataDir, 'gateway-routes.json');
  writeFileSync(file, JSON.stringify({ format: 2, routes: 'of another shape' }));
  await shop.restart();
  expect(await shop.health()).toBe(503);
  shop.postgres.restore();
  await expect.poll(shop.health).toBe(200);
});
