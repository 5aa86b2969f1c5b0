import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { changeover } from '../../support/cli.ts';
import { startControlPlane, startSuiteGateway } from '../../support/gateway.ts';
import { project } from '../../support/project.ts';

const refused = (reason: RegExp) => ({ code: 2, stderr: expect.stringMatching(reason) });

test('a newer database is refused, but a gateway serves from it, and holds its conversations back unless it was running', async () => {
  const plane = await startControlPlane();
  onTestFinished(() => plane.stop());
  const shop = await startSuiteGateway(plane);
  await shop.stored();
  await sql`insert into kysely_migration values ('999-later', '2999-01-01T00:00:00.000Z')`.execute(plane.db);

  const env = { DATABASE_URL: plane.databaseUrl };
  const commands = [['migrate'], ['serve', '--port', '0'], ['worker']];
  for (const ended of await Promise.all(commands.map((args) => changeover(args, { env }))))
    expect(ended).toMatchObject(refused(/^The database is from a newer Changeover.*999-later\. Upgrade/));

  await shop.armOf('running');
  expect(await shop.stored()).toMatchObject([{ id: 'running' }]);

  await shop.restart();
  expect(await shop.armOf('held-back')).toBe('baseline');
  await expect.poll(() => readdirSync(join(shop.dataDir, 'spool'))).toEqual([expect.stringMatching(/\.json$/)]);
  const stored = () => plane.db.selectFrom('conversation').select('id').where('id', '=', 'held-back').execute();
  expect(await stored()).toEqual([]);
  await sql`delete from kysely_migration where name = '999-later'`.execute(plane.db);
  await expect.poll(stored).toEqual([{ id: 'held-back' }]);
});

test('results carry their format, may be written by hand without it, and are refused when newer', async () => {
  const shop = await project();
  await shop.run('eval --out a.json');
  const rows: { format: number }[] = JSON.parse(shop.read('a.json'));
  expect(new Set(rows.map(({ format }) => format))).toEqual(new Set([1]));
  const inFormat = (format?: number) => JSON.stringify(rows.map((row) => ({ ...row, format })));
  shop.write({ 'hand.json': inFormat(), 'newer.json': inFormat(2), '.changeover/cache/v2/some.jsonl': '' });

  expect(await shop.run('gate a.json hand.json')).toMatchObject({ code: 0 });
  expect(await shop.run('gate a.json newer.json')).toMatchObject(refused(/newer\.json: a newer Changeover.*format 2/));
  expect(await shop.run('eval --out b.json')).toMatchObject(refused(/cache\/v2: a newer Changeover.*--no-cache/));
});
