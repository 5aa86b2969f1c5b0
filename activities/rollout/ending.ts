import { firstUnprovenStep, isRegression } from '../../rollout/record.ts';
import type { Ending, RolloutState } from '../../rollout/state.ts';
import type { Database } from '../../store/database.ts';
import { decisionsOf } from '../../store/rollouts/decisions.ts';
import { evidenceOf } from '../../store/rollouts/evidence.ts';
import { withLockedRollout } from '../../store/rollouts/rollouts.ts';
import { endIfOpen } from '../../store/routes/routes.ts';

// Endings that the workflow asks for, and that the record may contradict. Each is checked under the route's lock.

export function switchIfProven(db: Database, id: string, because: string): Promise<Ending> {
  return withLockedRollout(db, id, async (tx, rollout) => {
    const [verdicts, decisions] = [await evidenceOf(tx, [id]), await decisionsOf(tx, [id])];
    if (verdicts.some(isRegression))
      return endIfOpen(tx, rollout, 'rolled_back', 'The canary showed a regression just before the switch.');
    const step = firstUnprovenStep({ ...rollout, verdicts, decisions });
    const refusal = `Its workflow asked to switch, but the record does not show that the ${step} step passed and was approved.`;
    return step ? endIfOpen(tx, rollout, 'aborted', refusal) : endIfOpen(tx, rollout, 'switched', because);
  });
}

/** Declines while a decision that was made in time is on its way, or has just moved the rollout on from `place`. */
export function expireUnlessDecided(
  db: Database,
  id: string,
  place: RolloutState,
  because: string,
): Promise<Ending | undefined> {
  const { version, deadline = 0 } = place;
  return withLockedRollout(db, id, async (tx, rollout) => {
    const onItsWay = (await decisionsOf(tx, [id])).some(
      ({ outcome, at }) => outcome === 'pending' && at.getTime() <= deadline,
    );
    const decided = onItsWay || (rollout.place?.version ?? 0) > version;
    return decided && !rollout.ending ? undefined : endIfOpen(tx, rollout, 'expired', because);
  });
}
