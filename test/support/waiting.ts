import { setTimeout as sleep } from 'node:timers/promises';
import type { RolloutView } from '../../api/rollouts/schemas.ts';
import type { Step } from '../../evals/gates/step.ts';
import type { StateName } from '../../rollout/state.ts';

export const WAIT_LIMIT_MS = 270_000;

/**
 * Polls until the answer is truthy, and returns it. An error ends the wait at once.
 * The pauses grow, because polling takes CPU from the work that it waits for.
 */
export async function until<T>(poll: () => Promise<T>, describeTimeout = async () => 'It never happened.') {
  for (const began = Date.now(); ; ) {
    const answer = await poll();
    if (answer) return answer as Exclude<NonNullable<T>, false>;
    const waited = Date.now() - began;
    if (waited > WAIT_LIMIT_MS) throw new Error(await describeTimeout());
    await sleep(Math.min(1000, 40 + waited / 8));
  }
}

/** Where a rollout is, why it ended if it has, and what its gate found. */
export function describeRollout({ step, state, ended, gates, progress }: RolloutView) {
  const findings = (progress?.sofar ?? gates[step])?.findings.map(({ message }) => `Finding: ${message}`) ?? [];
  return [`it is at ${step} ${state}.`, ...(ended ? [`It ended: ${ended.because}`] : []), ...findings].join('\n');
}

/** Whether a rollout is in this state. Throws if it has ended otherwise, since no wait would then help. */
export function hasReached(view: RolloutView, step: Step, state: StateName) {
  if (view.step === step && view.state === state) return true;
  // A switch is the only ending that can still change.
  const mayRollBack = view.state === 'switched' && step === 'switch' && state === 'rolled_back';
  if (view.ended && !mayRollBack) throw new Error(`Expected ${step} ${state}, but ${describeRollout(view)}`);
  return false;
}

/** Waits for a rollout to be in this state, and returns its status. `worthReading` can spare a costly read of that. */
export function untilState(
  status: () => Promise<RolloutView>,
  step: Step,
  state: StateName,
  worthReading = async () => true,
) {
  return until(
    async () => {
      const view = (await worthReading()) && (await status());
      return view && hasReached(view, step, state) && view;
    },
    async () => `Expected ${step} ${state}, but ${describeRollout(await status())}`,
  );
}
