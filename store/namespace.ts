import type { Database } from './database.ts';

const KEY = 'temporal_namespace';

/** The id of the Temporal namespace that runs this database's workflows. The first that is offered stands. */
export async function ownNamespace(db: Database, offered: string): Promise<string> {
  const stored = db.selectFrom('setting').select('value').where('key', '=', KEY);
  const known = await stored.executeTakeFirst();
  if (known) return known.value;
  await db
    .insertInto('setting')
    .values({ key: KEY, value: offered })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return (await stored.executeTakeFirstOrThrow()).value;
}

/** For an operator to run. */
export function statementToMove(namespaceId: string): string {
  return `update setting set value = '${namespaceId}' where key = '${KEY}';`;
}
