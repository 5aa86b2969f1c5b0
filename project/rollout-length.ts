import { DAY_MS } from '../util/days.ts';
import { durationMs, type SuiteConfig } from './schema/config.ts';

/** The longest that a rollout takes when nothing is extended and each of its three approvals comes within a day. */
export function longestRolloutMs({ rollout: { shadow, canary, approvals } }: SuiteConfig): number {
  return durationMs(shadow.duration) + durationMs(canary.max) + 3 * Math.min(DAY_MS, durationMs(approvals.expire));
}
