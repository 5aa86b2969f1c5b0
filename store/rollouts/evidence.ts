import { randomBytes } from 'node:crypto';
import type { Selectable } from 'kysely';
import type { Gate } from '../../evals/gates/result.ts';
import type { Step } from '../../evals/gates/step.ts';
import type { Database } from '../database.ts';
import type { Tables } from '../tables.ts';

export type Evidence = Selectable<Tables['evidence']>;

/** The first evidence stored for a look stands, whatever a retry of that look finds. */
export async function saveEvidence(
  db: Database,
  rolloutId: string,
  step: Step,
  look: number,
  gate: Gate,
): Promise<Evidence> {
  // Random, so that nobody can name evidence before it exists.
  const id = `${step}-${randomBytes(4).toString('hex')}`;
  await db
    .insertInto('evidence')
    .values({ id, rolloutId, step, look, verdict: gate.verdict, gate: JSON.stringify(gate) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return db
    .selectFrom('evidence')
    .selectAll()
    .where('rolloutId', '=', rolloutId)
    .where('look', '=', look)
    .executeTakeFirstOrThrow();
}

/** Oldest first. */
export function evidenceOf(db: Database, rolloutIds: string[]): Promise<Evidence[]> {
  return db.selectFrom('evidence').selectAll().where('rolloutId', 'in', rolloutIds).orderBy('look').execute();
}
