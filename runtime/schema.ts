import { controlOf, type Database, NewerDatabase, requireKnownSchema } from '../store/database.ts';
import { type Repeating, repeat } from './repeat.ts';

const EVERY_MS = 5000;

/** Says when a newer version has migrated the database. The process goes on, since an abort must still get in. */
export function watchSchema(db: Database): Repeating {
  let refusal: NewerDatabase | undefined;
  return repeat('understand the database', EVERY_MS, async () => {
    try {
      await requireKnownSchema(controlOf(db));
      refusal = undefined;
    } catch (error) {
      // An outage changes nothing, and logging it here would keep the refusal after it from being logged.
      if (error instanceof NewerDatabase) refusal = error;
    }
    if (refusal) throw refusal;
  });
}
