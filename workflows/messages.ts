import { defineSignal, type SignalDefinition } from '@temporalio/workflow';
import type { DecisionKind } from '../evals/rollout.ts';

/** Each carries `{by, step, evidence, reason}`. The payload is checked when it arrives, since it may be typed by hand. */
export const decisionSignals: Record<DecisionKind, SignalDefinition<[unknown]>> = {
  approve: defineSignal('approve'),
  abort: defineSignal('abort'),
  override: defineSignal('override'),
  extend: defineSignal('extend'),
  rollback: defineSignal('rollback'),
};
