import type { Ending, RolloutPlan } from '../rollout/state.ts';
import { gates } from './activities.ts';
import { type Checkpoint, RolloutRun } from './run.ts';
import { approval, gate, switchTraffic } from './steps.ts';

/** The runbook. Any line can end the rollout, an abort ends it wherever it is, and only the last moves all traffic. */
export function rollout(plan: RolloutPlan, checkpoint?: Checkpoint): Promise<Ending> {
  const run = new RolloutRun(plan, checkpoint);
  return run.follow(
    async () =>
      (await gate(run, 'suite', gates.suiteGate)) ??
      (await approval(run, 'suite')) ??
      (await gate(run, 'shadow', gates.shadowGate)) ??
      (await approval(run, 'shadow')) ??
      (await gate(run, 'canary', gates.canaryGate)) ??
      (await approval(run, 'canary')) ??
      (await gate(run, 'switch', gates.switchGate)) ??
      (await switchTraffic(run)),
  );
}
