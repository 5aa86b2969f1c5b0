import type { Selectable } from 'kysely';
import { recordAudit } from '../audit.ts';
import type { Database } from '../database.ts';
import type { Tables } from '../tables.ts';

export type StoredDecision = Selectable<Tables['decision']>;

export async function saveDecisionOutcome(
  tx: Database,
  decision: StoredDecision,
  outcome: 'accepted' | 'refused',
  text: string,
): Promise<StoredDecision> {
  const { rolloutId, id, kind, by, role, step, evidence, reason, percent } = decision;
  await tx
    .updateTable('decision')
    .set({ outcome, answer: text })
    .where('rolloutId', '=', rolloutId)
    .where('id', '=', id)
    .execute();
  await recordAudit(tx, by, `decision.${kind}`, rolloutId, {
    outcome,
    answer: text,
    role,
    step,
    evidence,
    reason,
    percent,
  });
  return { ...decision, outcome, answer: text };
}
