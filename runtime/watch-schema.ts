import { controlPool, type Database } from '../store/database.ts';
import { NewerDatabaseError, requireKnownSchema } from '../store/migrate.ts';
import { type BackgroundLoop, startLoop } from './background-loop.ts';

const EVERY_MS = 5000;

/**
 * Logs a warning when a newer version has migrated the database. The process keeps running, so that an abort still
 * works.
 */
export function watchSchema(db: Database): BackgroundLoop {
  let refusal: NewerDatabaseError | undefined;
  return startLoop('understand the database', EVERY_MS, async () => {
    try {
      await requireKnownSchema(controlPool(db));
      refusal = undefined;
    } catch (error) {
      // Ignore an outage. The loop logs only its first failure, so reporting one would hide a later schema error.
      if (error instanceof NewerDatabaseError) refusal = error;
    }
    if (refusal) throw refusal;
  });
}
