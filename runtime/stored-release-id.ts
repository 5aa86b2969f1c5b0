import { isSameRelease, type Release } from '../providers/release.ts';
import type { Database } from '../store/database.ts';
import { releasesOnModel } from '../store/suites/releases.ts';

/**
 * Gives a release the id under which it was first stored, so that it keeps its results when its key's variable changes.
 */
export async function withStoredId(db: Database, suite: string, release: Release): Promise<Release> {
  const stored = (await releasesOnModel(db, suite, release)).find((one) => isSameRelease(one, release));
  return { ...release, id: stored?.id ?? release.id };
}
