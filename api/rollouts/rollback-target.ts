import { withdrawalReason } from '../../providers/retirement/availability.ts';
import type { RollbackTarget } from '../../rollout/status/facts.ts';
import type { Database } from '../../store/database.ts';
import { loadModelStatus } from '../../store/models/status.ts';
import { latestSwitch } from '../../store/rollouts/rollouts.ts';
import { releaseById } from '../../store/suites/releases.ts';

/** Null if the suite has never switched, or if its latest switch was an emergency, whose baseline had already gone. */
export async function loadRollbackTarget(db: Database, suite: string): Promise<RollbackTarget | null> {
  const switched = await latestSwitch(db, suite);
  if (!switched || switched.plan.emergency) return null;
  const release = await releaseById(db, switched.baselineId);
  const doubt = withdrawalReason(
    release.model,
    { unscored: '' },
    await loadModelStatus(db, suite, release),
    Date.now(),
  );
  return { rollout: switched.id, model: release.model, doubt: doubt ?? null };
}
