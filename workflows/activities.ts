import { type ActivityOptions, proxyActivities } from '@temporalio/workflow';
import type { ControlActivities } from '../activities/control.ts';
import type { DailyActivities } from '../activities/daily.ts';
import type { GateActivities } from '../activities/gates.ts';
import type { OnlineActivities, RoutineActivities } from '../activities/online/index.ts';
import type { RetirementActivities } from '../activities/retirement.ts';
import { CANARY_QUEUE, EVALS_QUEUE } from '../temporal-config/names.ts';

/** These only touch Postgres, and nothing can go on without them, so they are tried until it is back. */
export const control = proxyActivities<ControlActivities & RetirementActivities & RoutineActivities>({
  startToCloseTimeout: '10s',
  retry: { maximumInterval: '10s' },
});

/** Work is stored as it is done, so a retry takes up where the last attempt stopped. */
const RESUMABLE: ActivityOptions = {
  taskQueue: EVALS_QUEUE,
  startToCloseTimeout: '24h',
  heartbeatTimeout: '10s',
  // Only a person can put an InputError right.
  retry: { maximumAttempts: 30, maximumInterval: '1m', nonRetryableErrorTypes: ['InputError'] },
};
const { suiteGate, shadowGate } = proxyActivities<GateActivities>(RESUMABLE);
const { canaryGate, switchGate } = proxyActivities<GateActivities>({ ...RESUMABLE, taskQueue: CANARY_QUEUE });
export const gates: GateActivities = { suiteGate, shadowGate, canaryGate, switchGate };
export const online = proxyActivities<OnlineActivities>(RESUMABLE);

/** What cannot be done in a few tries is left for tomorrow. */
export const daily = proxyActivities<DailyActivities>({
  taskQueue: EVALS_QUEUE,
  startToCloseTimeout: '2m',
  retry: { maximumAttempts: 5, initialInterval: '10s' },
});
