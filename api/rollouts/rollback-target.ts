import { withdrawalReason } from '../../providers/retirement/availability.ts';
import type { Database } from '../../store/database.ts';
import { loadModelStatus } from '../../store/models/status.ts';
import { latestSwitch } from '../../store/rollouts/rollouts.ts';
import { releaseById } from '../../store/suites/suites.ts';

/** What rolling back a suite's latest switch returns to. */
export interface RollbackTarget {
  rollout: string;
  model: string;
  /** Why it is likely to be refused. This goes by the record, and a rollback asks the provider. */
  doubt: string | null;
}

/** An emergency began with its baseline gone, so it has none. */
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
