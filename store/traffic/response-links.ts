import { sql } from 'kysely';
import type { Release } from '../../providers/release.ts';
import type { Arm } from '../../traffic/route-schemas.ts';
import type { Database } from '../database.ts';

/**
 * Which release and conversation a response that the provider stores belongs to, or which release made a tool call. `R`
 * is the release, or its id.
 */
export interface ResponseLink<R> {
  /** Empty for a tool call. */
  conversationId: string;
  release: R;
  arm: Arm;
  rolloutId: string | undefined;
  /** Whether the app put a system message of its own in the chain. */
  instructed: boolean;
}

export interface StoredResponseLink extends ResponseLink<string> {
  suite: string;
  /** The id of the response, or of one of its items, or a keyed hash of a tool call. */
  id: string;
}

export interface FoundLink extends ResponseLink<Release> {
  suite: string;
}

const BATCH = 5000;

/** The latest link with an id wins, since two releases can make the very same tool call. */
export async function saveResponseLinks(db: Database, all: StoredResponseLink[]): Promise<void> {
  // One statement cannot update a row twice, and a fixed order keeps two gateways from deadlocking.
  const latest = new Map(all.map((link) => [`${link.suite}\n${link.id}`, link]));
  const links = [...latest].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, link]) => link);
  for (let at = 0; at < links.length; at += BATCH) {
    await db
      .insertInto('responseLink')
      .values(links.slice(at, at + BATCH).map(({ release, ...link }) => ({ ...link, releaseId: release })))
      .onConflict((conflict) =>
        conflict.columns(['suite', 'id']).doUpdateSet((eb) => ({
          releaseId: eb.ref('excluded.releaseId'),
          arm: eb.ref('excluded.arm'),
          rolloutId: eb.ref('excluded.rolloutId'),
          at: eb.ref('excluded.at'),
        })),
      )
      .execute();
  }
}

/** Returns those of the ids that one of the suites has a link for. */
export async function findLinkedIds(db: Database, suites: string[], ids: string[]): Promise<string[]> {
  // PostgreSQL refuses text with a NUL, and one such id must not keep the others from being found.
  const storable = ids.filter((id) => !id.includes('\0'));
  const rows = await db
    .selectFrom('responseLink')
    .select('id')
    .where('suite', 'in', suites)
    .where(sql<boolean>`id = any(${storable})`)
    .execute();
  return rows.map(({ id }) => id);
}

export async function findResponseLink(db: Database, suites: string[], id: string): Promise<FoundLink | undefined> {
  const row = await db
    .selectFrom('responseLink')
    .innerJoin('release', 'release.id', 'responseLink.releaseId')
    .select(['suite', 'conversationId', 'content as release', 'arm', 'rolloutId', 'instructed'])
    .where('suite', 'in', suites)
    .where('responseLink.id', '=', id)
    .executeTakeFirst();
  return row && { ...row, rolloutId: row.rolloutId ?? undefined };
}
