import { CamelCasePlugin, Kysely, type KyselyConfig, sql } from 'kysely';
import pg from 'pg';
import { dialectFor } from './driver.ts';
import { openPool } from './pool.ts';
import type { Tables } from './tables.ts';

export type Database = Kysely<Tables>;

const CONNECTIONS = 10;
const CONTROL_POOL = { connections: 5, queryMs: 10_000 };

function configOf(pool: pg.Pool): KyselyConfig {
  return {
    dialect: dialectFor(pool),
    plugins: [new CamelCasePlugin({ maintainNestedObjectKeys: true })],
  };
}

/**
 * Two connection pools to one database. A pool connects on first use, so the control pool costs nothing in a process
 * that never uses it.
 */
class Pools extends Kysely<Tables> {
  readonly control: Database;

  constructor(url: string, queryMs?: number) {
    super(configOf(openPool(url, CONNECTIONS, queryMs)));
    this.control = new Kysely(configOf(openPool(url, CONTROL_POOL.connections, CONTROL_POOL.queryMs)));
  }

  override async destroy(): Promise<void> {
    await Promise.all([super.destroy(), this.control.destroy()]);
  }
}

/** With `queryMs`, a query that takes longer fails, and its connection is closed. */
export function openDatabase(url: string, queryMs?: number): Database {
  return new Pools(url, queryMs);
}

/**
 * The same database on a few reserved connections with a query timeout, so that quick work such as an abort never waits
 * behind bulk work.
 */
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
