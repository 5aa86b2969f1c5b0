import type { Release } from '../../providers/release.ts';
import type { Arm } from '../../traffic/route-schemas.ts';
import type { Database } from '../database.ts';

/** Which release and conversation a response that the provider stores belongs to. `R` is the release, or its id. */
export interface ResponseLink<R> {
  conversationId: string;
  release: R;
  arm: Arm;
  rolloutId: string | undefined;
  /** Whether the app put a system message of its own in the chain. */
  instructed: boolean;
}

export interface StoredResponseLink extends ResponseLink<string> {
  suite: string;
  /** The id of the response, or of one of its items. */
  id: string;
}

const BATCH = 5000;

export async function saveResponseLinks(db: Database, links: StoredResponseLink[]): Promise<void> {
  for (let at = 0; at < links.length; at += BATCH) {
    await db
      .insertInto('responseLink')
      .values(links.slice(at, at + BATCH).map(({ release, ...link }) => ({ ...link, releaseId: release })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export async function findResponseLink(
  db: Database,
  suite: string,
  id: string,
): Promise<ResponseLink<Release> | undefined> {
  const row = await db
    .selectFrom('responseLink')
    .innerJoin('release', 'release.id', 'responseLink.releaseId')
    .select(['conversationId', 'content as release', 'arm', 'rolloutId', 'instructed'])
    .where('suite', '=', suite)
    .where('responseLink.id', '=', id)
    .executeTakeFirst();
  return row && { ...row, rolloutId: row.rolloutId ?? undefined };
}
