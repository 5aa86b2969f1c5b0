import DataLoader from 'dataloader';
import { sql } from 'kysely';
import { LEDGER_FORMAT, type Ledger } from '../evals/suite/ledger.ts';
import type { Database } from './database.ts';

/**
 * Reads and writes are batched over a few milliseconds, because one commit for each answer would slow a suite run down.
 */
const BATCH_OPTIONS = {
  cache: false,
  maxBatchSize: 500,
  batchScheduleFn: (run: () => void) => void setTimeout(run, 2),
};

const ledgers = new WeakMap<Database, Ledger>();

/** There is one ledger for each database, so concurrent suite runs share their batches and use few connections. */
export function storedLedger(db: Database): Ledger {
  const ledger = ledgers.get(db) ?? batchedLedger(db);
  ledgers.set(db, ledger);
  return ledger;
}

function keyOf(scope: string, key: string): string {
  return `v${LEDGER_FORMAT}:${scope}:${key}`;
}

function batchedLedger(db: Database): Ledger {
  const read = async (keys: readonly string[]): Promise<unknown[]> => {
    const rows = await db.selectFrom('ledger').selectAll().where('key', '=', sql<string>`any(${keys})`).execute();
    const values = new Map(rows.map(({ key, value }) => [key, value]));
    return keys.map((key) => values.get(key));
  };
  const write = async (entries: readonly { key: string; value: unknown }[]): Promise<unknown[]> => {
    // Every writer inserts in the same order, so that two cannot deadlock.
    const sorted = entries.toSorted((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
    const added = await db
      .insertInto('ledger')
      .values(sorted.map(({ key, value }) => ({ key, value: JSON.stringify(value) })))
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirst();
    const allNew = Number(added.numInsertedOrUpdatedRows) === entries.length;
    return allNew ? entries.map(({ value }) => value) : read(entries.map(({ key }) => key));
  };
  const reads = new DataLoader(read, BATCH_OPTIONS);
  const writes = new DataLoader(write, BATCH_OPTIONS);
  return {
    get: async <T>(scope: string, key: string) => (await reads.load(keyOf(scope, key))) as T | undefined,
    put: async <T>(scope: string, key: string, value: T) => (await writes.load({ key: keyOf(scope, key), value })) as T,
  };
}
