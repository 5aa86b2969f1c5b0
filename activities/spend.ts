import { randomUUID } from 'node:crypto';
import type { Place } from '../evals/rollout.ts';
import type { Spend } from '../evals/spending.ts';
import { repeat } from '../runtime/repeat.ts';
import type { Database } from '../store/database.ts';
import { saveSpend, spentByOthers } from '../store/spend.ts';

const SAVE_MS = 1000;

/** Saves what an attempt spends as it goes, so that a budget outlasts a retry, and a worker that is killed. */
export async function withSpendSaved<T>(
  db: Database,
  { id, look, place }: { id: string; look: number; place: Place },
  spent: () => Spend,
  work: (spentElsewhere: () => number | null) => Promise<T>,
): Promise<T> {
  const attempt = { rolloutId: id, look, attempt: randomUUID() };
  const save = (): Promise<void> => saveSpend(db, attempt, { ...spent(), step: place.step });
  let elsewhere = await spentByOthers(db, attempt);
  const saving = repeat('save what is spent', SAVE_MS, async () => {
    await save();
    // An attempt that has timed out may still be running.
    elsewhere = await spentByOthers(db, attempt);
  });
  try {
    return await work(() => elsewhere);
  } finally {
    await saving.stop();
    await save();
  }
}
