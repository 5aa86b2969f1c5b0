import { defineQuery, defineSignal, type SignalDefinition } from '@temporalio/workflow';
import type { DecisionKind } from '../rollout/decisions.ts';
import type { RolloutStatus } from './status.ts';

export const statusQuery = defineQuery<RolloutStatus>('status');

/** Each carries `{by, step, evidence}`. Anyone may type one by hand, so the payload is unknown until an activity checks it. */
export const decisionSignals: Record<DecisionKind, SignalDefinition<[unknown]>> = {
  approve: defineSignal('approve'),
  abort: defineSignal('abort'),
  override: defineSignal('override'),
  extend: defineSignal('extend'),
  rollback: defineSignal('rollback'),
};
