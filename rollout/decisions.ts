import { z } from 'zod';
import { Step } from '../evals/gates/step.ts';
import { CanaryPercent } from '../project/schema/config.ts';
import { singleLineText } from '../util/single-line-text.ts';
import { allowedRoles, permissionRefusal, Role } from './roles.ts';
import type { RolloutState } from './state.ts';

export const DecisionKind = z.enum(['approve', 'abort', 'override', 'extend', 'rollback']);
export type DecisionKind = z.infer<typeof DecisionKind>;

/** What a person may send with a decision. */
export const DecisionFields = z.object({
  step: Step.optional(),
  evidence: singleLineText(100).optional(),
  reason: singleLineText(2000).optional(),
  /** With `extend`: a larger share for the canary. */
  percent: CanaryPercent.optional(),
});
export type DecisionFields = z.infer<typeof DecisionFields>;

export interface Decision extends DecisionFields {
  id: string;
  kind: DecisionKind;
  by: string;
  role: Role;
  at: number;
}

/** A decision as the workflow sees it. The reason may quote a customer, so it stays in PostgreSQL. */
export interface DecisionInput extends Omit<Decision, 'reason'> {
  hasReason: boolean;
  /** Absent in the histories of 0.1.0, where anyone who could extend could also raise the share. */
  shareNeedsApproval?: boolean;
}

/** The workflow's answer to a decision. */
export interface DecisionResult {
  answer: string;
  /** The rollout's new state. Absent when the decision is refused. */
  place?: RolloutState;
}

/** An abort or a rollback returns traffic to the baseline at once, without waiting for the workflow. */
export function isStop(kind: DecisionKind): kind is 'abort' | 'rollback' {
  return kind === 'abort' || kind === 'rollback';
}

/** Why a role may not make a decision. Raising the canary's share adds risk, so it takes the same role as an approval. */
export function decisionPermissionRefusal(
  { kind, role, percent = 0 }: Pick<Decision, 'kind' | 'role' | 'percent'>,
  currentPercent: number,
): string | undefined {
  const refusal = permissionRefusal(role, kind);
  if (refusal || kind !== 'extend' || percent <= currentPercent || !permissionRefusal(role, 'approve')) return refusal;
  return `The ${role} role may not give the canary a larger share than ${currentPercent}%. That takes ${allowedRoles('approve').join(' or ')}.`;
}

const DecisionSignal = DecisionFields.extend({
  id: singleLineText(100).optional(),
  by: singleLineText(100),
  /** Anyone who can reach Temporal has an admin's power, so a signal that names no role is an admin's. */
  role: Role.default('admin'),
  /** Set by the API, which stores a decision before it sends it. */
  stored: z.boolean().optional(),
});

/** Reads a signal, which anyone may have written by hand with Temporal's CLI. `fallbackId` is for one that has no id. */
export function parseDecisionSignal(
  kind: DecisionKind,
  payload: unknown,
  fallbackId: string,
  at: number,
): { decision: Decision; stored?: boolean; refusal?: string } {
  const { data, error } = DecisionSignal.safeParse(payload);
  if (data) {
    const { stored, id = fallbackId, ...fields } = data;
    return { decision: { ...fields, id, kind, at }, stored };
  }
  const decision: Decision = { id: fallbackId, kind, by: 'unknown', role: 'admin', at };
  // Stopping a rollout is the safe direction, so it is accepted even when the signal is malformed.
  if (isStop(kind)) return { decision };
  const fields = error.issues.map(({ path }) => path.join('.') || 'the input').join(', ');
  return { decision, refusal: `The signal has no valid ${fields}. Send {"by": NAME, "step": STEP, "evidence": ID}.` };
}
