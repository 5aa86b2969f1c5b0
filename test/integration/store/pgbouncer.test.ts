import { sql } from 'kysely';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../../store/database.ts';
import { migrate } from '../../../store/migrate.ts';
import { changeover } from '../../support/cli.ts';
import { startControlPlane, startSuiteGateway } from '../../support/gateway.ts';
import { behindPgBouncer, PGBOUNCER } from '../../support/pgbouncer.ts';
import { newDatabase } from '../../support/servers.ts';
import { certificates } from '../../support/tls.ts';

function open(url: string) {
  const db = openDatabase(url);
  onTestFinished(() => db.destroy());
  return db;
}

/** Makes PgBouncer open several sessions, as it has in production. */
async function withSessions(count: number) {
  const url = await behindPgBouncer(await newDatabase());
  const db = open(url);
  const held = await Promise.all(Array.from({ length: count }, () => db.startTransaction().execute()));
  for (const tx of held) await tx.commit().execute();
  return { url, db };
}

describe.skipIf(!PGBOUNCER)('PgBouncer in transaction mode', () => {
  test('a migration leaves no lock for a later start to wait on', async () => {
    const { db } = await withSessions(5);
    expect(await migrate(db)).toContain('001-initial');
    const locks = sql`select from pg_locks where locktype = 'advisory'
      and database = (select oid from pg_database where datname = current_database())`;
    expect((await locks.execute(db)).rows).toEqual([]);
    expect(await migrate(db)).toEqual([]);
  });

  test('of several processes that start at once, one migrates', async () => {
    const { url } = await withSessions(5);
    const ran = await Promise.all([1, 2, 3].map(() => migrate(open(url))));
    expect(ran.filter((names) => names.length > 0)).toHaveLength(1);
  });

  test('the limit on an idle transaction holds in every transaction, and stays in no session', async () => {
    const { db } = await withSessions(3);
    const limit = sql`select current_setting('idle_in_transaction_session_timeout') as idle`;
    for (let turn = 0; turn < 3; turn++) {
      expect((await db.transaction().execute((tx) => limit.execute(tx))).rows).toEqual([{ idle: '30s' }]);
      expect((await limit.execute(db)).rows).toEqual([{ idle: '0' }]);
    }
  });

  test('the API starts a rollout, and a gateway routes and stores its traffic', async () => {
    const plane = await startControlPlane((await withSessions(3)).url);
    onTestFinished(() => plane.stop());
    const shop = await startSuiteGateway(plane);
    const { onCandidate } = await shop.canary();
    expect(await shop.stored()).toContainEqual(expect.objectContaining({ id: onCandidate }));
  });
});

describe.skipIf(!PGBOUNCER)('TLS with a private authority', () => {
  async function served(name: string) {
    const { server, trusting, remove } = certificates(name);
    onTestFinished(remove);
    const url = new URL(await behindPgBouncer(await newDatabase(), server));
    url.hostname = 'localhost';
    const migrateWith = (query: string) => changeover(['migrate'], { env: { DATABASE_URL: `${url.href}?${query}` } });
    return { migrateWith, trusted: `sslrootcert=${trusting.TEMPORAL_TLS_SERVER_CA_CERT_PATH}`, password: url.password };
  }

  test('the error names sslrootcert, which then works', async () => {
    const { migrateWith, trusted, password } = await served('localhost');
    const refused = await migrateWith('sslmode=require');
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('Add sslrootcert=FILE') });
    expect(refused.stderr).not.toContain(password);
    expect(await migrateWith(`sslmode=require&${trusted}`)).toMatchObject({ code: 0 });
  });

  test("a certificate for another host is refused, and the error's advice works", async () => {
    const { migrateWith, trusted } = await served('elsewhere.test');
    expect(await migrateWith(`sslmode=verify-full&${trusted}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('uselibpqcompat=true&sslmode=verify-ca'),
    });
    expect(await migrateWith(`uselibpqcompat=true&sslmode=verify-ca&${trusted}`)).toMatchObject({ code: 0 });
  });
});
