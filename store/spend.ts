import { sql } from 'kysely';
import type { Step } from '../evals/rollout.ts';
import type { Database } from './database.ts';
import type { Tables } from './tables.ts';

export type StepSpend = Omit<Tables['spend'], 'rolloutId'>;

/** A cost that is unknown once stays unknown. */
export async function addSpend(
  db: Database,
  rolloutId: string,
  step: Step,
  { calls, usd }: Omit<StepSpend, 'step'>,
): Promise<void> {
  if (calls === 0) return;
  await db
    .insertInto('spend')
    .values({ rolloutId, step, calls, usd })
    .onConflict((conflict) =>
      conflict
        .columns(['rolloutId', 'step'])
        .doUpdateSet({ calls: sql`spend.calls + excluded.calls`, usd: sql`spend.usd + excluded.usd` }),
    )
    .execute();
}

export function spendOfRollout(db: Database, rolloutId: string): Promise<StepSpend[]> {
  return db.selectFrom('spend').select(['step', 'calls', 'usd']).where('rolloutId', '=', rolloutId).execute();
}
