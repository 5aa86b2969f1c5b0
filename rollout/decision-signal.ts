import { z } from 'zod';
import { Step } from '../evals/gates/step.ts';
import { singleLineText } from '../util/single-line-text.ts';
import { type Decision, DecisionFields, DecisionKind, DecisionOutcome, isStop } from './decisions.ts';
import { Role } from './roles.ts';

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

/**
 * Whether a signal repeats the stored decision with the same id. A signal from the API (`fromApi`) always does. A person
 * may reuse an id, such as a ticket's number: to try a refused decision again, or to extend a second time.
 */
export function isRepeat(
  earlier: Pick<Decision, 'kind' | 'by'> & { step: Step | null; evidence: string | null; outcome: DecisionOutcome },
  { kind, by, step, evidence }: Decision,
  fromApi = false,
): boolean {
  const same =
    earlier.kind === kind &&
    earlier.by === by &&
    earlier.step === (step ?? null) &&
    earlier.evidence === (evidence ?? null);
  return same && (fromApi || earlier.outcome === 'pending' || (earlier.outcome === 'accepted' && kind !== 'extend'));
}
