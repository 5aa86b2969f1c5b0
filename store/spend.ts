import { sql } from 'kysely';
import type { Step } from '../evals/rollout.ts';
import type { Database } from './database.ts';

export interface StepSpend {
  step: Step;
  calls: number;
  usd: number | null;
}

/** One try at a look, by one worker. */
export interface Attempt {
  rolloutId: string;
  look: number;
  attempt: string;
}

/** A cost that is unknown once stays unknown. */
const TOTAL_USD = sql<number | null>`case when count(usd) = count(*) then coalesce(sum(usd), 0) end`;

/** Takes the attempt's total so far, so it is safe to repeat. */
export async function saveSpend(db: Database, attempt: Attempt, { step, calls, usd }: StepSpend): Promise<void> {
  if (calls === 0) return;
  await db
    .insertInto('spend')
    .values({ ...attempt, step, calls, usd })
    .onConflict((conflict) => conflict.columns(['rolloutId', 'look', 'attempt']).doUpdateSet({ calls, usd }))
    .execute();
}

export async function spentByOthers(db: Database, { rolloutId, look, attempt }: Attempt): Promise<number | null> {
  const { usd } = await db
    .selectFrom('spend')
    .select(TOTAL_USD.as('usd'))
    .where('rolloutId', '=', rolloutId)
    .where('look', '=', look)
    .where('attempt', '<>', attempt)
    .executeTakeFirstOrThrow();
  return usd;
}

export function spendOfRollout(db: Database, rolloutId: string): Promise<StepSpend[]> {
  return db
    .selectFrom('spend')
    .select(['step', sql<number>`sum(calls)::integer`.as('calls'), TOTAL_USD.as('usd')])
    .where('rolloutId', '=', rolloutId)
    .groupBy('step')
    .orderBy(sql`min(look)`)
    .execute();
}
