import type { Step } from '../../evals/gates/step.ts';
import type { Rollout } from '../rollouts/rollouts.ts';

/** The conversations that one step of one rollout has drawn. */
export interface Sample {
  rollout: Pick<Rollout, 'id' | 'suite' | 'baselineId'>;
  step: Step;
}
