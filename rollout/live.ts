import type { Step } from '../evals/gates/step.ts';

// Whether an open rollout's candidate is answering users. Workflows import this file, so it imports only types.

/** Whether a step's verdicts are about live traffic. The canary stays live through the last checks of the switch. */
export function isLiveStep(step: Step): boolean {
  return step === 'canary' || step === 'switch';
}

/** Whether an open rollout has reached its canary. An emergency skips it. */
export function hasCanary({ step, emergency }: { step: Step; emergency: boolean }): boolean {
  return !emergency && isLiveStep(step);
}

/**
 * Whether an open rollout's candidate has traffic now. A canary's share is a lease, which only the workflow renews, so
 * when the rollout is `unwatched` the answer depends on that lease.
 */
export function isCandidateLive(rollout: {
  step: Step;
  emergency: boolean;
  unwatched: { leaseUntil: string | null; lapsed: boolean } | null;
}): boolean {
  const { unwatched } = rollout;
  return hasCanary(rollout) && (!unwatched || (unwatched.leaseUntil !== null && !unwatched.lapsed));
}
