import { withdrawal } from '../models/availability.ts';
import type { Database } from '../store/database.ts';
import { fateOf } from '../store/fates.ts';
import { latestSwitch } from '../store/rollouts.ts';
import { releaseById } from '../store/suites.ts';

/** What rolling back a suite's latest switch returns to. */
export interface WayBack {
  rollout: string;
  model: string;
  /** Why it is likely to be refused. This goes by the record, and a rollback asks the provider. */
  doubt: string | null;
}

/** An emergency began with its baseline gone, so it has none. */
export async function wayBackOf(db: Database, suite: string): Promise<WayBack | null> {
  const switched = await latestSwitch(db, suite);
  if (!switched || switched.plan.emergency) return null;
  const release = await releaseById(db, switched.baselineId);
  const doubt = withdrawal(release.model, { unscored: '' }, await fateOf(db, suite, release), Date.now());
  return { rollout: switched.id, model: release.model, doubt: doubt ?? null };
}
