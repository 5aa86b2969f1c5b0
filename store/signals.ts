import type { Database } from './database.ts';

/** A conversation has each signal once, so one that is sent again changes nothing. */
export async function saveSignals(
  db: Database,
  suite: string,
  signals: { conversationId: string; name: string }[],
): Promise<void> {
  await db
    .insertInto('signal')
    .values(signals.map((signal) => ({ suite, ...signal })))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
