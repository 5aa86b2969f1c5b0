import { sql } from 'kysely';
import type { Step } from '../evals/gates/step.ts';
import type { Database } from './database.ts';

export interface StepSpend {
  step: Step;
  calls: number;
  usd: number | null;
}

/** One worker's attempt at a rollout's look or at a routine. */
export interface SpendAttempt {
  /** The attempts of one scope share a budget. */
  scope: string;
  attempt: string;
  rolloutId?: string;
  step?: Step;
}

/** The total is null if the cost of any row is unknown. */
const TOTAL_USD = sql<number | null>`case when count(usd) = count(*) then coalesce(sum(usd), 0) end`;

/** Stores the attempt's running total, and not an increment, so it is safe to repeat. */
export async function saveSpend(
  db: Database,
  attempt: SpendAttempt,
  { calls, usd }: Omit<StepSpend, 'step'>,
): Promise<void> {
  if (calls === 0) return;
  await db
    .insertInto('spend')
    .values({ ...attempt, calls, usd })
    .onConflict((conflict) => conflict.columns(['scope', 'attempt']).doUpdateSet({ calls, usd }))
    .execute();
}

export async function spentByOthers(db: Database, { scope, attempt }: SpendAttempt): Promise<number | null> {
  const { usd } = await db
    .selectFrom('spend')
    .select(TOTAL_USD.as('usd'))
    .where('scope', '=', scope)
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
    .orderBy(sql`min(began_at)`)
    .$narrowType<{ step: Step }>()
    .execute();
}
