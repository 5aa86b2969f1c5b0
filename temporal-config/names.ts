/** Workflows, and the quick activities that record decisions and move traffic. */
export const CONTROL_QUEUE = 'changeover-control';

/** Activities that call models. They have their own slots, so that a large eval cannot hold up a rollback. */
export const EVALS_QUEUE = 'changeover-evals';

export const ROLLOUT_WORKFLOW = 'rollout';
