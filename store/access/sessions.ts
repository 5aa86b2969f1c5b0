import { sql } from 'kysely';
import { recordAudit } from '../audit.ts';
import type { Database } from '../database.ts';
import { activeTokenPrincipal, hashToken, newSecret, type Principal, type TokenPrincipal } from './tokens.ts';

export const SESSION_MS = 12 * 3_600_000;
const LINK_MS = 10 * 60_000;

const NOW = sql<Date>`now()`;

/** Returns the cookie's secret. Only its hash is stored. With no `tokenId`, the session belongs to a person. */
export async function openSession(
  db: Database,
  { name, roles, tokenId }: Principal & { tokenId?: string },
  via: 'token' | 'link' | 'oidc',
): Promise<string> {
  const secret = newSecret();
  const owner = tokenId ? { tokenId } : { person: name };
  await db.deleteFrom('session').where('expiresAt', '<=', NOW).execute();
  await db.transaction().execute(async (tx) => {
    await tx
      .insertInto('session')
      .values({ hash: hashToken(secret), ...owner, expiresAt: new Date(Date.now() + SESSION_MS) })
      .execute();
    await recordAudit(tx, name, 'session.start', name, { via, roles, token: tokenId });
  });
  return secret;
}

/** A session has no roles of its own, so revoking its token or removing its person takes effect at once. */
export async function sessionPrincipal(db: Database, secret: string): Promise<Principal | undefined> {
  const session = await db
    .selectFrom('session')
    .leftJoin('person', 'person.name', 'session.person')
    .select(['tokenId', 'name', 'roles'])
    .where('hash', '=', hashToken(secret))
    .where('expiresAt', '>', NOW)
    .executeTakeFirst();
  if (session?.tokenId) return activeTokenPrincipal(db, 'id', session.tokenId);
  return session?.name && session.roles?.length ? { name: session.name, roles: session.roles } : undefined;
}

export async function endSession(db: Database, secret: string): Promise<void> {
  await db.transaction().execute(async (tx) => {
    const holder = await sessionPrincipal(tx, secret);
    await tx.deleteFrom('session').where('hash', '=', hashToken(secret)).execute();
    if (holder) await recordAudit(tx, holder.name, 'session.end', holder.name);
  });
}

export async function createSignInLink(db: Database, { tokenId }: TokenPrincipal): Promise<string> {
  const secret = newSecret();
  await db.deleteFrom('signInLink').where('expiresAt', '<=', NOW).execute();
  await db
    .insertInto('signInLink')
    .values({ hash: hashToken(secret), tokenId, expiresAt: new Date(Date.now() + LINK_MS) })
    .execute();
  return secret;
}

/** One statement finds and deletes the link, so of two requests only one gets it. */
export async function redeemSignInLink(db: Database, secret: string): Promise<TokenPrincipal | undefined> {
  const link = await db
    .deleteFrom('signInLink')
    .where('hash', '=', hashToken(secret))
    .where('expiresAt', '>', NOW)
    .returning('tokenId')
    .executeTakeFirst();
  return link && activeTokenPrincipal(db, 'id', link.tokenId);
}
