/** Workflows, and the quick activities that record decisions and move traffic. */
export const CONTROL_QUEUE = 'changeover-control';

/** Activities that call models. They have their own slots, so that a large eval cannot hold up a rollback. */
export const EVALS_QUEUE = 'changeover-evals';

/** Looks at a live canary. They renew its lease and may roll it back, so they must not wait behind evals either. */
export const CANARY_QUEUE = 'changeover-canary';

export const ROLLOUT_WORKFLOW = 'rollout';

export const RETIREMENT_WORKFLOW = 'retirement';

/** Tells a retirement workflow to read its model's uses and date again. */
export const CHANGED_SIGNAL = 'changed';

export const DAILY_WORKFLOW = 'dailyCheck';

export const ROUTINES_SCHEDULE = 'routines';

export const ROUTINES_WORKFLOW = 'startRoutines';

/** `days` scores the days that someone asks for. `daily` does that for the days that are due, and then runs `baseline`. */
export const ROUTINE_WORKFLOWS = {
  arrivals: 'onlineArrivals',
  daily: 'onlineDaily',
  days: 'onlineDays',
  baseline: 'onlineBaseline',
  weekly: 'onlineWeekly',
};

export const ROUTINE_PREFIX = 'routine:';

export function routineId(routine: keyof typeof ROUTINE_WORKFLOWS, suite: string, period: string): string {
  return `${ROUTINE_PREFIX}${suite}:${routine}:${period}`;
}
