import { CamelCasePlugin, Kysely, type KyselyConfig, Migrator, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { initial } from './migrations/001/index.ts';
import { openPool } from './pool.ts';
import type { Tables } from './tables.ts';

export type Database = Kysely<Tables>;

const MIGRATIONS: Record<string, (tx: Database) => Promise<unknown>> = {
  '001-initial': (tx) => sql.raw(initial).execute(tx),
  // Loaded only when it runs, since it brings all that reads and redacts traffic.
  '002-calls': async (tx) => (await import('./migrations/002/index.ts')).storeCalls(tx),
};

const CONNECTIONS = 10;
const CONTROL = { connections: 5, queryMs: 10_000 };

function configOf(pool: pg.Pool): KyselyConfig {
  return {
    dialect: new PostgresDialect({ pool }),
    plugins: [new CamelCasePlugin({ maintainNestedObjectKeys: true })],
  };
}

/** A pool connects only when it is used, so a process with no control work pays nothing for the second. */
class Pools extends Kysely<Tables> {
  readonly control: Database;

  constructor(url: string, queryMs?: number) {
    super(configOf(openPool(url, CONNECTIONS, queryMs)));
    this.control = new Kysely(configOf(openPool(url, CONTROL.connections, CONTROL.queryMs)));
  }

  override async destroy(): Promise<void> {
    await Promise.all([super.destroy(), this.control.destroy()]);
  }
}

/** With `queryMs`, a query that takes longer fails, and its connection is closed. */
export function openDatabase(url: string, queryMs?: number): Database {
  return new Pools(url, queryMs);
}

/** The same database on a few connections of their own, with a time limit, for quick work that must not wait behind bulk. */
export function controlPool(db: Database): Database {
  return db instanceof Pools ? db.control : db;
}

/** Whether the database refused the values themselves, so that trying again cannot help. */
export function isDataError(error: unknown): boolean {
  return error instanceof pg.DatabaseError && /^(22|23|54)/.test(error.code ?? '');
}

export async function ping(db: Database): Promise<void> {
  await sql`select 1`.execute(db);
}

export class NewerDatabaseError extends Error {}

/** Throws if a later version has migrated the database: this one could misread it, or write what that one cannot read. */
export async function requireKnownSchema(db: Database): Promise<void> {
  const { rows } = await sql<{ name: string }>`select name from kysely_migration order by name`.execute(db);
  const unknown = rows.map(({ name }) => name).filter((name) => !(name in MIGRATIONS));
  if (unknown.length > 0)
    throw new NewerDatabaseError(
      `The database is from a newer Changeover: this version does not know its migration ${unknown.join(', ')}. Upgrade Changeover, or restore a backup from before the upgrade.`,
    );
}

/** Brings the schema up to date, and returns the migrations that ran. Safe to run from several processes at once. */
export async function migrate(db: Database): Promise<string[]> {
  const migrations = Object.fromEntries(
    Object.entries(MIGRATIONS).map(([name, run]) => [name, { up: (tx: Database) => run(tx).then(() => {}) }]),
  );
  const migrator = new Migrator({ db, provider: { getMigrations: async () => migrations } });
  const { error, results = [] } = await migrator.migrateToLatest();
  if (error) {
    // Kysely refuses a newer database too, and calls it corrupted.
    const cause = await requireKnownSchema(db).catch((refusal: unknown) => refusal);
    throw cause instanceof NewerDatabaseError ? cause : error;
  }
  return results.map(({ migrationName }) => migrationName);
}
