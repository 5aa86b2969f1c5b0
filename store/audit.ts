import { type Selectable, sql } from 'kysely';
import type { Database } from './database.ts';
import type { Tables } from './tables.ts';

/** The actor when no person acted. */
export const SYSTEM_ACTOR = 'changeover';

export async function recordAudit(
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

export interface AuditFilter {
  before?: number;
  actor?: string;
  /** A whole action, such as `token.create`, or only its first word. */
  action?: string;
  subject?: string;
}

/** Newest first. */
export function auditEntries(
  db: Database,
  { before, actor, action, subject }: AuditFilter,
  limit: number,
): Promise<Selectable<Tables['audit']>[]> {
  let query = db.selectFrom('audit').selectAll().orderBy('seq', 'desc').limit(limit);
  if (before) query = query.where('seq', '<', String(before));
  if (actor) query = query.where('actor', '=', actor);
  if (action) query = query.where(action.includes('.') ? 'action' : sql`split_part(action, '.', 1)`, '=', action);
  if (subject) query = query.where('subject', '=', subject);
  return query.execute();
}
