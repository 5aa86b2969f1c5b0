import { durationMs, type SuiteConfig } from '../project/schema/config.ts';
import type { RolloutPlan } from './state.ts';

const [SECOND, HOUR] = [1000, 3_600_000];
/** Well under the 4,096 events at which Temporal advises a new run. */
const MAX_EVENTS = 3000;

/** The part of a suite's rules that the workflow keeps time and counts approvals by. */
export function buildPlan(
  { rollout }: SuiteConfig,
  { max, ...start }: Pick<RolloutPlan, 'id' | 'startedBy' | 'percent' | 'emergency'> & { max: number },
): RolloutPlan {
  const { shadow, canary, approvals } = rollout;
  const day = durationMs(shadow.duration);
  const looksEvery = durationMs(canary.check_every);
  const atOnce = { lasts: 0, extendsBy: 0, looksEvery };
  return {
    ...start,
    approvals: {
      required: Math.max(approvals.required, start.emergency ? 2 : 1),
      allowSelf: approvals.allow_self,
      expire: durationMs(approvals.expire),
    },
    timing: {
      suite: atOnce,
      shadow: { lasts: day, extendsBy: day, looksEvery: Math.min(HOUR, Math.max(SECOND, Math.round(day / 24))) },
      canary: {
        lasts: max,
        extendsBy: durationMs(canary.min) || durationMs(canary.max),
        looksEvery,
      },
      switch: atOnce,
    },
    maxEvents: MAX_EVENTS,
  };
}

/** The longest that a rollout takes when nothing is extended and each of its three approvals comes within a day. */
export function longestRolloutMs({ rollout: { shadow, canary, approvals } }: SuiteConfig): number {
  return durationMs(shadow.duration) + durationMs(canary.max) + 3 * Math.min(24 * HOUR, durationMs(approvals.expire));
}
