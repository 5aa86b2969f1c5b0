import ICAL from 'ical.js';
import { sql } from 'kysely';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { log } from '../../../telemetry/log.ts';
import { cliAgainstServer } from '../../support/checked-project.ts';
import { inDays, JUDGE, OLD, suiteWithOwnModels } from '../../support/retirement.ts';
import { startWorld, type World } from '../../support/world.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

async function read(url: string) {
  const response = await fetch(url);
  expect(response.headers.get('content-type')).toContain('text/calendar');
  return new ICAL.Component(ICAL.parse(await response.text())).getAllSubcomponents('vevent').map((component) => {
    const { uid, summary, description, sequence, startDate, duration } = new ICAL.Event(component);
    const stamp = String(component.getFirstPropertyValue('dtstamp'));
    return { uid, summary, description, sequence, stamp, day: String(startDate), lasts: String(duration) };
  });
}

test('an independent parser reads the feed, and a moved date updates the same event', async () => {
  const { url } = await world.as('root').createCalendarLink();
  expect(await read(url)).toEqual([]);
  const { suite, apply } = await suiteWithOwnModels(world);
  await apply({ [OLD]: inDays(100), [JUDGE]: inDays(200) });
  await read(url);
  // Stamps count in seconds, so an old one is needed to see whether it moves.
  await sql`update calendar_event set revised_at = '2020-01-01Z'`.execute(world.db);
  const before = await read(url);
  const first = { sequence: 0, lasts: 'P1D', stamp: '2020-01-01T00:00:00Z' };
  expect(before).toMatchObject([
    { ...first, day: inDays(88), summary: `Last safe start of a rollout from ${OLD}` },
    { ...first, day: inDays(100), summary: `${OLD} retires`, description: expect.stringContaining(`--suite ${suite}`) },
    { ...first, day: inDays(200), summary: `${JUDGE} retires` },
  ]);

  await apply({ [OLD]: inDays(130), [JUDGE]: inDays(200) });
  const revised = { sequence: 1, stamp: expect.stringContaining(inDays(0)) };
  expect(await read(url)).toMatchObject([
    { ...revised, uid: before[0].uid, day: inDays(118) },
    { ...revised, uid: before[1].uid, day: inDays(130) },
    before[2],
  ]);

  await apply({ [JUDGE]: inDays(200) });
  expect(await read(url)).toEqual([before[2]]);
  await apply({ [OLD]: inDays(100) });
  expect(await read(url)).toMatchObject(before.slice(0, 2).map(({ uid }) => ({ uid, sequence: 2 })));
});

test('a link opens the feed and nothing else, until it is revoked', async () => {
  const root = cliAgainstServer(world.url, world.tokens.root);
  const { id, url } = (await root('calendar', 'link', 'team', '--json')).json;
  const secret = new URL(url).searchParams.get('secret') ?? '';
  const status = async (to: string, token = '') =>
    (await fetch(to, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await status(url)).toBe(200);
  expect(await status(`${world.url}/api/models`, secret)).toBe(401);
  for (const query of ['', `?secret=${world.tokens.root}`, `?secret=${secret}&secret=${secret}`])
    expect(await status(`${world.url}/calendar.ics${query}`)).toBe(404);
  expect((await root('calendar', 'list')).stdout).toMatch(new RegExp(`${id} +team +root`));
  expect(JSON.stringify(await world.db.selectFrom('calendarLink').selectAll().execute())).not.toContain(secret);

  expect((await root('calendar', 'revoke', id)).code).toBe(0);
  expect(await status(url)).toBe(404);
  await expect(world.as('root').revokeCalendarLink(id)).rejects.toThrow('No calendar link has that id');
  const trail = await world.db.selectFrom('audit').selectAll().where('subject', '=', id).orderBy('seq').execute();
  expect(trail).toMatchObject(['calendar.link', 'calendar.revoke'].map((action) => ({ action, actor: 'root' })));
  expect(JSON.stringify(trail)).not.toContain(secret);
});

test('a request for the feed that fails is logged without its secret', async () => {
  const { url } = await world.as('root').createCalendarLink();
  const logged = vi.spyOn(log, 'error').mockImplementation(() => {});
  await sql`alter table calendar_link rename to away`.execute(world.db);
  expect((await fetch(url)).status).toBe(500);
  await sql`alter table away rename to calendar_link`.execute(world.db);
  expect(logged).toHaveBeenCalledOnce();
  expect(JSON.stringify(logged.mock.calls)).not.toContain('cal_');
});
