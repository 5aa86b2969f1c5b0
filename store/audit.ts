import type { Database } from './database.ts';

/** The actor when no person acted. */
export const SYSTEM = 'changeover';

export async function audit(
  db: Database,
  actor: string,
  action: string,
  subject: string,
  detail: object = {},
): Promise<void> {
  await db
    .insertInto('audit')
    .values({ actor, action, subject, detail: JSON.stringify(detail) })
    .execute();
}
