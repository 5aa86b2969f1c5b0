import { randomUUID } from 'node:crypto';
import { Context } from '@temporalio/activity';
import type { Spend } from '../evals/suite/spending.ts';
import type { RolloutState } from '../rollout/state.ts';
import { startLoop } from '../runtime/background-loop.ts';
import type { Database } from '../store/database.ts';
import { type SpendAttempt, saveSpend, spentByOthers } from '../store/spend.ts';

const SAVE_MS = 1000;

type Work<T> = (spentElsewhere: () => number | null) => Promise<T>;

/** Saves the spend of one look of a rollout. */
export function withSpendSaved<T>(
  db: Database,
  { id, look, place }: { id: string; look: number; place: RolloutState },
  spent: () => Spend,
  work: Work<T>,
): Promise<T> {
  return saveAsItGoes(db, { scope: `${id}/${look}`, rolloutId: id, step: place.step }, spent, work);
}

/** Saves the spend of the current activity, in one run of a routine. */
export function withRoutineSpendSaved<T>(db: Database, spent: () => Spend, work: Work<T>): Promise<T> {
  const { workflowExecution, activityId } = Context.current().info;
  return saveAsItGoes(db, { scope: `${workflowExecution?.runId}/${activityId}` }, spent, work);
}

/** Saves what an attempt spends as it goes, so that a budget still holds after a retry or a killed worker. */
async function saveAsItGoes<T>(
  db: Database,
  owner: Omit<SpendAttempt, 'attempt'>,
  spent: () => Spend,
  work: Work<T>,
): Promise<T> {
  const attempt = { ...owner, attempt: randomUUID() };
  const save = (): Promise<void> => saveSpend(db, attempt, spent());
  let elsewhere = await spentByOthers(db, attempt);
  const saving = startLoop('save what is spent', SAVE_MS, async () => {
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
