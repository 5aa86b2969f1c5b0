import { randomBytes } from 'node:crypto';
import { type Selectable, sql } from 'kysely';
import type { CalendarEvent } from '../../evals/retirement/calendar-events.ts';
import { hashToken } from '../access/tokens.ts';
import { recordAudit } from '../audit.ts';
import type { Database } from '../database.ts';
import type { Tables } from '../tables.ts';

export type CalendarLink = Omit<Selectable<Tables['calendarLink']>, 'hash'>;
export type RevisedEvent = Selectable<Tables['calendarEvent']>;

/**
 * Only the secret's hash is stored. It is kept apart from the tokens, so that it gives access to nothing but the feed.
 */
export async function createCalendarLink(
  db: Database,
  name: string,
  by: string,
): Promise<{ id: string; secret: string }> {
  const [id, secret] = [randomBytes(4).toString('hex'), `cal_${randomBytes(32).toString('base64url')}`];
  await db.transaction().execute(async (tx) => {
    await tx
      .insertInto('calendarLink')
      .values({ id, hash: hashToken(secret), name, createdBy: by })
      .execute();
    await recordAudit(tx, by, 'calendar.link', id, { name });
  });
  return { id, secret };
}

export function calendarLinks(db: Database): Promise<CalendarLink[]> {
  return db.selectFrom('calendarLink').select(['id', 'name', 'createdBy', 'createdAt']).orderBy('createdAt').execute();
}

export async function isCalendarSecret(db: Database, secret: string): Promise<boolean> {
  const link = await db
    .selectFrom('calendarLink')
    .select('id')
    .where('hash', '=', hashToken(secret))
    .executeTakeFirst();
  return link !== undefined;
}

/** Returns whether there was such a link. */
export function revokeCalendarLink(db: Database, id: string, by: string): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    const link = await tx.deleteFrom('calendarLink').where('id', '=', id).returning('name').executeTakeFirst();
    if (link) await recordAudit(tx, by, 'calendar.revoke', id, link);
    return link !== undefined;
  });
}

/**
 * Stores the events, and raises the sequence number of each that has changed. An event that leaves the feed stays
 * stored, so that its number never goes down.
 */
export async function reviseEvents(db: Database, events: CalendarEvent[]): Promise<RevisedEvent[]> {
  if (events.length === 0) return [];
  await db
    .insertInto('calendarEvent')
    // Every request inserts in the same order, so that two cannot deadlock.
    .values(events.toSorted((a, b) => a.uid.localeCompare(b.uid)))
    .onConflict((conflict) =>
      conflict
        .column('uid')
        .doUpdateSet((row) => ({
          day: row.ref('excluded.day'),
          summary: row.ref('excluded.summary'),
          description: row.ref('excluded.description'),
          revisedAt: row.ref('excluded.revisedAt'),
          sequence: sql`calendar_event.sequence + 1`,
        }))
        .where(
          sql<boolean>`(calendar_event.day, calendar_event.summary, calendar_event.description)
            != (excluded.day, excluded.summary, excluded.description)`,
        ),
    )
    .execute();
  const uids = events.map(({ uid }) => uid);
  return db.selectFrom('calendarEvent').selectAll().where('uid', 'in', uids).orderBy('day').orderBy('uid').execute();
}
