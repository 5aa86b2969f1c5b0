import { isSameRelease, type Release } from '../providers/release.ts';
import type { Database } from '../store/database.ts';
import { releasesOnModel } from '../store/suites/suites.ts';

/** A release keeps the id under which the server first stored it, and with that its results, whatever its key is now. */
export async function withStoredId(db: Database, suite: string, release: Release): Promise<Release> {
  const stored = (await releasesOnModel(db, suite, release)).find((one) => isSameRelease(one, release));
  return { ...release, id: stored?.id ?? release.id };
}
