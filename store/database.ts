import { CamelCasePlugin, Kysely, Migrator, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { log } from '../telemetry/log.ts';
import { initial } from './migrations/001/index.ts';
import type { Tables } from './tables.ts';

export type Database = Kysely<Tables>;

const MIGRATIONS = { '001-initial': initial };

/** A day stays YYYY-MM-DD. As a Date it would be midnight in this process's time zone. */
const TYPES = new pg.TypeOverrides();
TYPES.setTypeParser(pg.types.builtins.DATE, String);

/** With `queryMs`, a database that has stopped answering is an error, and not a wait with no end. */
export function openDatabase(url: string, queryMs?: number): Database {
  const pool = new pg.Pool({
    connectionString: url,
    max: 10,
    connectionTimeoutMillis: 5000,
    keepAlive: true,
    query_timeout: queryMs,
    types: TYPES,
  });
  // Unheard, the error of a dropped connection would end the process. A query that was using it still fails.
  pool.on('connect', (client) => client.on('error', () => {}));
  pool.on('error', ({ message }) => log.warn({ error: message }, 'lost a connection to PostgreSQL'));
  return new Kysely<Tables>({
    dialect: new PostgresDialect({ pool }),
    plugins: [new CamelCasePlugin({ maintainNestedObjectKeys: true })],
  });
}

/** Whether the database refused the values themselves, so that trying again cannot help. */
export function isDataError(error: unknown): boolean {
  return error instanceof pg.DatabaseError && /^(22|23|54)/.test(error.code ?? '');
}

export async function ping(db: Database): Promise<void> {
  await sql`select 1`.execute(db);
}

export class NewerDatabase extends Error {}

/** Throws if a later version has migrated the database: this one could misread it, or write what that one cannot read. */
export async function requireKnownSchema(db: Database): Promise<void> {
  const { rows } = await sql<{ name: string }>`select name from kysely_migration order by name`.execute(db);
  const unknown = rows.map(({ name }) => name).filter((name) => !(name in MIGRATIONS));
  if (unknown.length > 0)
    throw new NewerDatabase(
      `The database is from a newer Changeover: this version does not know its migration ${unknown.join(', ')}. Upgrade Changeover, or restore a backup from before the upgrade.`,
    );
}

/** Brings the schema up to date, and returns the migrations that ran. Safe to run from several processes at once. */
export async function migrate(db: Database): Promise<string[]> {
  const migrations = Object.fromEntries(
    Object.entries(MIGRATIONS).map(([name, statements]) => [
      name,
      {
        async up(tx: Kysely<unknown>): Promise<void> {
          await sql.raw(statements).execute(tx);
        },
      },
    ]),
  );
  const migrator = new Migrator({ db, provider: { getMigrations: async () => migrations } });
  const { error, results = [] } = await migrator.migrateToLatest();
  if (error) {
    // Kysely refuses a newer database too, and calls it corrupted.
    const cause = await requireKnownSchema(db).catch((refusal: unknown) => refusal);
    throw cause instanceof NewerDatabase ? cause : error;
  }
  return results.map(({ migrationName }) => migrationName);
}
