import { hash, randomBytes } from 'node:crypto';
import type { Role } from '../evals/rollout.ts';
import { audit, SYSTEM } from './audit.ts';
import type { Database } from './database.ts';

export interface Identity {
  name: string;
  role: Role;
}

// A token is 256 random bits, so a fast hash is enough.
export function hashToken(token: string): string {
  return hash('sha256', token);
}

export function bearerToken(authorization: string | undefined): string {
  return /^Bearer +(\S+)/i.exec(authorization ?? '')?.[1] ?? '';
}

/** Returns the token. Only its hash is stored. */
export async function createToken(db: Database, { name, role }: Identity, by: string): Promise<string> {
  const token = `chg_${randomBytes(32).toString('base64url')}`;
  await db.transaction().execute(async (tx) => {
    await tx
      .insertInto('token')
      .values({ hash: hashToken(token), name, role })
      .execute();
    await audit(tx, by, 'token.create', name, { role });
  });
  return token;
}

export function identify(db: Database, token: string): Promise<Identity | undefined> {
  return db.selectFrom('token').select(['name', 'role']).where('hash', '=', hashToken(token)).executeTakeFirst();
}

/** The way into a new server. Undefined once any token exists. */
export async function createFirstToken(db: Database): Promise<string | undefined> {
  const existing = await db.selectFrom('token').select('hash').limit(1).executeTakeFirst();
  return existing ? undefined : createToken(db, { name: 'admin', role: 'admin' }, SYSTEM);
}

/** The people who could sign in with one of these roles. */
export async function namesWith(db: Database, roles: Role[]): Promise<string[]> {
  const rows = await db
    .selectFrom('token')
    .select('name')
    .distinct()
    .where('role', 'in', roles)
    .orderBy('name')
    .execute();
  return rows.map(({ name }) => name);
}
