import type { Selectable } from 'kysely';
import { audit } from './audit.ts';
import type { Database } from './database.ts';
import type { Tables } from './tables.ts';

export type StoredDecision = Selectable<Tables['decision']>;

export async function answer(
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
  await audit(tx, by, `decision.${kind}`, rolloutId, { outcome, answer: text, role, step, evidence, reason, percent });
  return { ...decision, outcome, answer: text };
}

export function tooLate(ending: string): string {
  return `The rollout has already ended as ${ending}.`;
}
