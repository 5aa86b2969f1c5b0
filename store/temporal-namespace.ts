import type { Database } from './database.ts';

const KEY = 'temporal_namespace';
const FOREIGN = 'temporal_foreign_namespace';

/** The id of the Temporal namespace that runs this database's workflows. */
export async function ownNamespace(db: Database): Promise<string | undefined> {
  return (await db.selectFrom('setting').select('value').where('key', '=', KEY).executeTakeFirst())?.value;
}

/** The first that is offered stands, and is returned. */
export async function claimNamespace(db: Database, offered: string): Promise<string | undefined> {
  const known = await ownNamespace(db);
  if (known) return known;
  await db
    .insertInto('setting')
    .values({ key: KEY, value: offered })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return ownNamespace(db);
}

export interface WatchStatus {
  suite: string;
  /** When its canary's share lapses. */
  leaseUntil: Date | null;
  /** What an API has reached in place of the database's own namespace, unless one has reached its own since. */
  foreignNamespace: string | null;
}

/** What shows whether each suite's open rollout is being looked after. */
export function loadWatchStatus(db: Database): Promise<WatchStatus[]> {
  const foreign = db.selectFrom('setting').select('value').where('key', '=', FOREIGN);
  return db
    .selectFrom('route')
    .select(['suite', 'leaseUntil', foreign.as('foreignNamespace')])
    .execute();
}

export async function saveForeignNamespace(db: Database, value: string): Promise<void> {
  await db
    .insertInto('setting')
    .values({ key: FOREIGN, value })
    .onConflict((conflict) => conflict.column('key').doUpdateSet({ value }))
    .execute();
}

export async function clearForeignNamespace(db: Database): Promise<void> {
  await db.deleteFrom('setting').where('key', '=', FOREIGN).execute();
}

/** For an operator to run. */
export function moveNamespaceSql(namespaceId: string): string {
  return `update setting set value = '${namespaceId}' where key = '${KEY}';`;
}
