import type { Selectable } from 'kysely';
import type { Database } from '../database.ts';
import type { Tables } from '../tables.ts';

export type OutboxEntry = Selectable<Tables['outbox']>;

/** Oldest first, so that a rollout is started before it is signalled. */
export function pendingOutbox(db: Database): Promise<OutboxEntry[]> {
  return db.selectFrom('outbox').selectAll().orderBy('seq').execute();
}

export async function markSent(db: Database, { seq }: OutboxEntry): Promise<void> {
  await db.deleteFrom('outbox').where('seq', '=', seq).execute();
}
