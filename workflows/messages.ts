import { defineSignal, type SignalDefinition } from '@temporalio/workflow';
import type { DecisionKind } from '../evals/rollout.ts';

/** Each carries `{by, step, evidence}`, and a `reason` if it is typed by hand. So it is checked when it arrives. */
export const decisionSignals: Record<DecisionKind, SignalDefinition<[unknown]>> = {
  approve: defineSignal('approve'),
  abort: defineSignal('abort'),
  override: defineSignal('override'),
  extend: defineSignal('extend'),
  rollback: defineSignal('rollback'),
};
