import { probe, withdrawal } from '../models/availability.ts';
import type { Release } from '../models/release.ts';
import { isUnscored } from '../models/service.ts';
import type { Database } from '../store/database.ts';
import { fateOf, noteGone } from '../store/fates.ts';
import type { Rollout } from '../store/rollouts.ts';
import { releaseById } from '../store/suites.ts';

/** Short, since a rollback waits for it. With no answer by then, the record decides. */
const PROBE_MS = 3000;

/** Why a release is no longer served, or undefined if it may be. The API and the worker both ask. */
export async function withdrawn(db: Database, suite: string, release: Release): Promise<string | undefined> {
  const probed = await probe(release, PROBE_MS);
  if (!isUnscored(probed) || probed.gone) await noteGone(db, release, isUnscored(probed));
  return withdrawal(release.model, probed, await fateOf(db, suite, release), Date.now());
}

/** Why a switch cannot be undone. Anything short of a withdrawn model lets a rollback go ahead. */
export async function wayBackClosed(
  db: Database,
  { suite, ending, baselineId }: Rollout,
  kind: string,
): Promise<string | undefined> {
  if (ending !== 'switched' || (kind !== 'rollback' && kind !== 'abort')) return undefined;
  const reason = await withdrawn(db, suite, await releaseById(db, baselineId));
  return reason && `${reason} There is no way back to it: roll out another release instead.`;
}
