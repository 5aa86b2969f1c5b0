import type { Role } from '../../rollout/roles.ts';
import { recordAudit } from '../audit.ts';
import type { Database } from '../database.ts';
import type { Tables } from '../tables.ts';

export type Person = Tables['person'];

/** An account at an identity provider. Its issuer and subject never change. */
export interface IdentityAccount {
  issuer: string;
  subject: string;
  name: string;
  roles: Role[];
}

/**
 * Stores an account's roles, and returns the name from its first sign-in, because a person who changed their name could
 * otherwise approve twice. Returns undefined for a new account that has no role, or whose name another account has.
 */
export async function recordSignIn(db: Database, account: IdentityAccount): Promise<string | undefined> {
  const { issuer, subject, roles } = account;
  const signedInAt = new Date();
  if (roles.length > 0)
    await db
      .insertInto('person')
      .values({ ...account, signedInAt })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  const person = await db
    .updateTable('person')
    .set({ roles, signedInAt })
    .where('issuer', '=', issuer)
    .where('subject', '=', subject)
    .returning('name')
    .executeTakeFirst();
  return person?.name;
}

export function listPeople(db: Database): Promise<Person[]> {
  return db.selectFrom('person').selectAll().orderBy('name').execute();
}

/** Ends their sessions, and frees their name. */
export function removePerson(db: Database, name: string, by: string): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    const person = await tx
      .deleteFrom('person')
      .where('name', '=', name)
      .returning(['issuer', 'subject'])
      .executeTakeFirst();
    if (person) await recordAudit(tx, by, 'person.remove', name, person);
    return person !== undefined;
  });
}
