import { sql } from 'kysely';
import type { Database } from './database.ts';
import { initial } from './migrations/001/index.ts';

const MIGRATIONS: Record<string, (tx: Database) => Promise<unknown>> = {
  '001-initial': (tx) => sql.raw(initial).execute(tx),
  // Imported only when it runs, because it loads all the code that reads and redacts traffic.
  '002-calls': async (tx) => (await import('./migrations/002/index.ts')).storeCalls(tx),
};

/** The advisory lock of Kysely's migrator, which 0.1.0 uses, so that the two versions never migrate at once. */
const MIGRATION_LOCK = 3853314791062309107n;

export class NewerDatabaseError extends Error {}

/**
 * Returns the migrations that have run. Throws if a later version has migrated the database: this one could misread it,
 * or write what that one cannot read.
 */
export async function requireKnownSchema(db: Database): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`select name from kysely_migration order by name`.execute(db);
  const applied = rows.map(({ name }) => name);
  const unknown = applied.filter((name) => !(name in MIGRATIONS));
  if (unknown.length > 0)
    throw new NewerDatabaseError(
      `The database is from a newer Changeover: this version does not know its migration ${unknown.join(', ')}. Upgrade Changeover, or restore a backup from before the upgrade.`,
    );
  return applied;
}

/**
 * Brings the schema up to date, and returns the migrations that ran. Safe to run from several processes at once.
 * Kysely's migrator is not used because it locks a session, and PgBouncer can send the unlock to another.
 */
export function migrate(db: Database): Promise<string[]> {
  // At a stricter level, a process that had waited for the lock would not see what its holder did.
  return db
    .transaction()
    .setIsolationLevel('read committed')
    .execute(async (tx) => {
      await sql`select pg_advisory_xact_lock(${sql.lit(MIGRATION_LOCK)})`.execute(tx);
      await createHistoryTable(tx);
      const applied = await requireKnownSchema(tx);
      const pending = Object.entries(MIGRATIONS).filter(([name]) => !applied.includes(name));
      for (const [name, run] of pending) {
        await run(tx);
        await sql`insert into kysely_migration values (${name}, ${new Date().toISOString()})`.execute(tx);
      }
      return pending.map(([name]) => name);
    });
}

/** It looks first, because `if not exists` fails for a role that may use the tables and not create any. */
async function createHistoryTable(tx: Database): Promise<void> {
  const { rows } = await sql`
    select from pg_tables where tablename = 'kysely_migration' and schemaname = any(current_schemas(false))`.execute(
    tx,
  );
  if (rows.length === 0)
    await sql`create table kysely_migration (name varchar(255) primary key, timestamp varchar(255) not null)`.execute(
      tx,
    );
}
