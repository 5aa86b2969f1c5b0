import { Migrator, sql } from 'kysely';
import type { Database } from './database.ts';
import { initial } from './migrations/001/index.ts';

const MIGRATIONS: Record<string, (tx: Database) => Promise<unknown>> = {
  '001-initial': (tx) => sql.raw(initial).execute(tx),
  // Imported only when it runs, because it loads all the code that reads and redacts traffic.
  '002-calls': async (tx) => (await import('./migrations/002/index.ts')).storeCalls(tx),
};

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
    // Kysely reports a newer database as corrupted, so give the clearer error if that is the cause.
    const cause = await requireKnownSchema(db).catch((refusal: unknown) => refusal);
    throw cause instanceof NewerDatabaseError ? cause : error;
  }
  return results.map(({ migrationName }) => migrationName);
}
