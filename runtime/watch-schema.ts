import { controlPool, type Database, NewerDatabaseError, requireKnownSchema } from '../store/database.ts';
import { type BackgroundLoop, startLoop } from './background-loop.ts';

const EVERY_MS = 5000;

/** Says when a newer version has migrated the database. The process goes on, since an abort must still get in. */
export function watchSchema(db: Database): BackgroundLoop {
  let refusal: NewerDatabaseError | undefined;
  return startLoop('understand the database', EVERY_MS, async () => {
    try {
      await requireKnownSchema(controlPool(db));
      refusal = undefined;
    } catch (error) {
      // An outage changes nothing, and logging it here would keep the refusal after it from being logged.
      if (error instanceof NewerDatabaseError) refusal = error;
    }
    if (refusal) throw refusal;
  });
}
