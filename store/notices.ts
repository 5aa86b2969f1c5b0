import { log } from '../telemetry/log.ts';
import type { Database } from './database.ts';

export interface Notice {
  rolloutId: string;
  text: string;
  at: Date;
}

/** Something people should hear about a rollout. The key makes a retry say it once. */
export async function addNotice(db: Database, rolloutId: string, key: string, text: string): Promise<void> {
  const added = await db
    .insertInto('notice')
    .values({ rolloutId, key, text })
    .onConflict((conflict) => conflict.doNothing())
    .returning('key')
    .executeTakeFirst();
  if (added) log.info({ rollout: rolloutId }, text);
}

export function noticesOf(db: Database, rolloutIds: string[]): Promise<Notice[]> {
  return db
    .selectFrom('notice')
    .select(['rolloutId', 'text', 'at'])
    .where('rolloutId', 'in', rolloutIds)
    .orderBy('at')
    .execute();
}
