import { isOverridable } from '../evals/gates/gate.ts';
import type { Gate } from '../evals/gates/result.ts';
import type { Step } from '../evals/gates/step.ts';
import type { DecisionKind } from './decisions.ts';
import { DecisionOutcome } from './decisions.ts';
import { isLiveStep } from './live.ts';
import type { RolloutPlan, RolloutState } from './state.ts';

interface RecordedVerdict {
  step: Step;
  look: number;
  gate: Gate;
}

/** What PostgreSQL holds of a rollout. The verdicts are oldest first. */
export interface RolloutRecord {
  plan: RolloutPlan;
  place: RolloutState | null;
  verdicts: RecordedVerdict[];
  decisions: { kind: DecisionKind; step: Step | null; outcome: DecisionOutcome }[];
}

/** Whether the candidate failed on live traffic. That is final, whatever a later look finds. */
export function isRegression({ step, gate }: RecordedVerdict): boolean {
  return gate.verdict === 'fail' && isLiveStep(step);
}

/** The first step that was not both passed (or overridden) and approved. Traffic may switch only if there is none. */
export function firstUnprovenStep({ plan, place, verdicts, decisions }: RolloutRecord): Step | undefined {
  const latest = (step: Step): RecordedVerdict | undefined => verdicts.findLast((one) => one.step === step);
  const approvals = decisions.filter(
    ({ kind, outcome }) => outcome === 'accepted' && (kind === 'approve' || kind === 'override'),
  );
  const isProven = (step: Step): boolean =>
    !!latest(step)?.gate.findings.every(isOverridable) &&
    approvals.filter((one) => one.step === step).length >= plan.approvals.required;
  const steps: Step[] = plan.emergency ? ['suite'] : ['suite', 'shadow', 'canary'];
  const last = latest('switch');
  // The last checks must have passed after the latest approval, so their look must be newer than any that people saw.
  const ready = place?.step === 'switch' && place.approved && last?.gate.verdict === 'pass' && last.look > place.seen;
  return steps.find((step) => !isProven(step)) ?? (ready ? undefined : 'switch');
}
