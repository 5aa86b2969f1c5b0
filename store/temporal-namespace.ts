import type { Database } from './database.ts';

const OWN_KEY = 'temporal_namespace';
const FOREIGN_KEY = 'temporal_foreign_namespace';

/** The id of the Temporal namespace that runs this database's workflows. */
export async function ownNamespace(db: Database): Promise<string | undefined> {
  return (await db.selectFrom('setting').select('value').where('key', '=', OWN_KEY).executeTakeFirst())?.value;
}

/** Binds the database to a namespace unless it already has one. Returns the one that it is bound to. */
export async function claimNamespace(db: Database, offered: string): Promise<string | undefined> {
  const known = await ownNamespace(db);
  if (known) return known;
  await db
    .insertInto('setting')
    .values({ key: OWN_KEY, value: offered })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return ownNamespace(db);
}

export interface WatchStatus {
  suite: string;
  /** When its canary's share lapses. */
  leaseUntil: Date | null;
  /**
   * The namespace that an API has reached, if that is not the database's own. It is cleared when an API reaches the
   * right one.
   */
  foreignNamespace: string | null;
}

/** For each suite, the facts that show whether its open rollout's workflow is running. */
export function loadWatchStatus(db: Database): Promise<WatchStatus[]> {
  const foreign = db.selectFrom('setting').select('value').where('key', '=', FOREIGN_KEY);
  return db
    .selectFrom('route')
    .select(['suite', 'leaseUntil', foreign.as('foreignNamespace')])
    .execute();
}

export async function saveForeignNamespace(db: Database, value: string): Promise<void> {
  await db
    .insertInto('setting')
    .values({ key: FOREIGN_KEY, value })
    .onConflict((conflict) => conflict.column('key').doUpdateSet({ value }))
    .execute();
}

export async function clearForeignNamespace(db: Database): Promise<void> {
  await db.deleteFrom('setting').where('key', '=', FOREIGN_KEY).execute();
}

/** The statement that an operator runs to bind the database to another namespace. */
export function moveNamespaceSql(namespaceId: string): string {
  return `update setting set value = '${namespaceId}' where key = '${OWN_KEY}';`;
}
