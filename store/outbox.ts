import type { Selectable } from 'kysely';
import type { Database } from './database.ts';
import type { Tables } from './tables.ts';

export type Unsent = Selectable<Tables['outbox']>;

/** Oldest first, so that a rollout is started before it is signalled. */
export function unsent(db: Database): Promise<Unsent[]> {
  return db.selectFrom('outbox').selectAll().orderBy('seq').execute();
}

export async function markSent(db: Database, { seq }: Unsent): Promise<void> {
  await db.deleteFrom('outbox').where('seq', '=', seq).execute();
}
