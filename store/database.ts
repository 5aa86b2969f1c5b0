import { CamelCasePlugin, Kysely, type KyselyConfig, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { openPool } from './pool.ts';
import type { Tables } from './tables.ts';

export { migrate, NewerDatabaseError, requireKnownSchema } from './migrate.ts'; // MOVED

export type Database = Kysely<Tables>;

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
