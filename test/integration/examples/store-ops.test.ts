import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../../../dist/gateway/gateway.js';
import { startProvider } from '../../../examples/simulator/provider.ts';
import { seeded } from '../../../examples/simulator/random.ts';
import { assistStaff } from '../../../examples/simulator/stores/assistant.ts';
import { ASKS, staffTurn } from '../../../examples/simulator/stores/staff.ts';
import { playVisit, staffVisit } from '../../../examples/simulator/visits.ts';
import { findSuite } from '../../../project/load/find.ts';
import { loadSuite } from '../../../project/load/load.ts';
import { toolUsesIn } from '../../../providers/message.ts';
import { dayOf, daysBefore, startOfDay } from '../../../util/days.ts';
import { folderWith } from '../../support/cli.ts';
import { runRoutines } from '../../support/online.ts';
import { startWorld, type World } from '../../support/world.ts';

const suite = loadSuite(findSuite(fileURLToPath(new URL('../../../examples/store-ops', import.meta.url))));
const today = dayOf(Date.now(), 'Europe/London');

let world: World;
beforeAll(async () => {
  world = await startWorld();
  const provider = await startProvider();
  world.closers.push(() => provider.close());
  suite.models.providers.simulator.base_url = provider.url;
  suite.config.traffic.settle = '0s';
  await world.as('root').apply(suite);
});
afterAll(() => world.stop());

test('a draft for the wrong store is an alert as it arrives, with no run of the day', async () => {
  const gateway = await startGateway({
    host: '127.0.0.1',
    port: 0,
    databaseUrl: world.databaseUrl,
    dataDir: folderWith(),
  });
  onTestFinished(() => gateway.stop());
  for (const name of ['reorder', 'borrowed', 'procedure']) {
    await playVisit([staffTurn(seeded(name), ASKS[name].ask)], async (messages) => {
      const headers = {
        authorization: `Bearer ${world.tokens.shop}`,
        'x-conversation-id': name,
        'x-category': 'procedures',
      };
      const reply = await fetch(`${gateway.url}/v1/chat/completions`, {
        method: 'POST',
        headers,
        body: JSON.stringify({ model: 'ask-ops', messages }),
      });
      return (await reply.json()).choices[0].message;
    });
  }
  await expect.poll(async () => (await world.as('vic').traffic()).conversations).toBe(3);
  await runRoutines(world);
  await expect
    .poll(() => world.as('vic').get('/api/alerts'))
    .toMatchObject([{ kind: 'criterion', category: 'task_drafts', subject: 'RIGHT_STORE' }]);
  expect((await world.as('vic').get('/api/review')).conversations).toMatchObject([
    { id: 'borrowed', urgent: true, failed: ['RIGHT_STORE'] },
  ]);
  expect((await world.as('vic').get('/api/online')).days).toEqual([]);
});

test('a day judges a tenth of the answers and every draft, and rejected cards alert on the third day', async () => {
  const days = [5, 4, 3].map((back) => daysBefore(today, back));
  const drafts: string[][] = [];
  for (const day of days) {
    const conversations = await Promise.all(
      Array.from({ length: day === days[0] ? 1200 : 100 }, async (_, n) => ({
        id: `${day}/n${n}`,
        at: startOfDay(day, 'Europe/London') + 60_000 * n,
        messages: await playVisit(staffVisit(seeded(`${day}/${n}`)).turns, assistStaff),
      })),
    );
    await world.as('shop').sendTraffic(conversations);
    drafts.push(conversations.filter(({ messages }) => toolUsesIn(messages).length > 0).map(({ id }) => id));
  }
  const signals = drafts.flatMap((own) =>
    own.filter((_, n) => n % 10 === 0).map((conversation) => ({ conversation, name: 'card_rejected' })),
  );
  await world.as('shop').post('/api/signals', { signals });

  const rejections = async (day: string) => {
    await world.as('lena').runRoutine('/api/online/days', { day });
    return (await world.as('vic').get('/api/alerts')).filter(({ subject }) => subject === 'card_rejected').length;
  };
  expect([await rejections(days[0]), await rejections(days[1]), await rejections(days[2])]).toEqual([0, 0, 1]);
  const [refusals, procedures, tasks] = (await world.as('vic').get('/api/online')).days;
  expect(drafts[0].length).toBeGreaterThan(150);
  expect(tasks).toMatchObject({ category: 'task_drafts', judged: drafts[0].length, conversations: drafts[0].length });
  expect(tasks.passed).toBeLessThan(tasks.judged);
  expect(procedures.conversations).toBeGreaterThan(700);
  expect([procedures.judged, refusals.judged]).toEqual([Math.ceil(procedures.conversations / 10), 30]);
});
