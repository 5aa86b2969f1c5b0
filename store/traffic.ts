import { type RawBuilder, sql } from 'kysely';
import type { Reach } from '../evals/reach.ts';
import type { Conversation } from '../models/conversation.ts';
import { LOST_TEXT } from './conversations.ts';
import type { Database } from './database.ts';
import type { Tables } from './tables.ts';

export type Loss = Tables['loss'];

const DELETE_AT_ONCE = 5000;

export async function countLosses(db: Database, losses: Loss[]): Promise<void> {
  if (losses.length === 0) return;
  await db
    .insertInto('loss')
    .values(losses)
    .onConflict((conflict) =>
      conflict.columns(['suite', 'reason']).doUpdateSet({ count: sql`loss.count + excluded.count` }),
    )
    .execute();
}

export function lossesOf(db: Database, suites: string[]): Promise<Loss[]> {
  return db.selectFrom('loss').selectAll().where('suite', '=', sql<string>`any(${suites})`).execute();
}

export interface TrafficCount {
  source: Conversation['source'];
  category: string | null;
  count: number;
  /** How many of them have lost text. */
  textLost: number;
  last: Date;
}

export function countTraffic(db: Database, suites: string[]): Promise<TrafficCount[]> {
  return db
    .selectFrom('conversation as c')
    .select(['source', 'category', sql<number>`count(*)::int`.as('count'), sql<Date>`max(at)`.as('last')])
    .select(sql<number>`count(*) filter (where ${LOST_TEXT})::int`.as('textLost'))
    .where('suite', '=', sql<string>`any(${suites})`)
    .groupBy(['source', 'category'])
    .execute();
}

/** Returns how many were deleted. */
export async function deleteConversations(
  db: Database,
  suite: string,
  which: { id: string } | { user: string },
): Promise<number> {
  // Retention leaves a confirmed case, which is no longer traffic. Being asked to forget does not.
  const reviews = db.deleteFrom('review').where('suite', '=', suite);
  await ('id' in which
    ? reviews.where('conversationId', '=', which.id)
    : reviews.where('userHash', '=', which.user)
  ).execute();
  return deleteWhere(db, suite, 'id' in which ? sql`id = ${which.id}` : sql`user_hash = ${which.user}`);
}

export async function deleteTrafficBefore(db: Database, suite: string, before: Date): Promise<void> {
  await deleteWhere(db, suite, sql`at < ${before}`);
  await db.deleteFrom('signal').where('suite', '=', suite).where('at', '<', before).execute();
  await db.deleteFrom('traceSignal').where('suite', '=', suite).where('at', '<', before).execute();
  await db.deleteFrom('responseLink').where('suite', '=', suite).where('at', '<', before).execute();
}

/** A verdict keeps its counts, and loses the text behind them. */
async function deleteWhere(db: Database, suite: string, condition: RawBuilder<unknown>): Promise<number> {
  const count = await db.transaction().execute(async (tx) => {
    const { rows } = await sql<{ id: string }>`
      delete from conversation
      where suite = ${suite} and id in (select id from conversation where suite = ${suite} and ${condition} limit ${DELETE_AT_ONCE})
      returning id`.execute(tx);
    if (rows.length === 0) return 0;
    const gone = sql`conversation_id = any(${rows.map(({ id }) => id)})`;
    const sampled = sql`${gone} and rollout_id in (select id from rollout where suite = ${suite})`;
    const theirs = sql`${gone} and suite = ${suite}`;
    // In this order, and each on its own: a grade that is being stored then either has no row, or has its reasons wiped.
    for (const statement of [
      sql`delete from online_result where ${theirs} and outcome = 'unscored'`,
      sql`update online_result set reasons = null where ${theirs}`,
      sql`delete from sample where ${sampled} and outcome = 'unscored'`,
      sql`update sample set detail = null where ${sampled}`,
      sql`delete from signal where ${theirs}`,
      sql`delete from review where ${theirs} and golden is null`,
    ])
      await statement.execute(tx);
    return rows.length;
  });
  return count < DELETE_AT_ONCE ? count : count + (await deleteWhere(db, suite, condition));
}

export async function reachSince(db: Database, suite: string, since: Date): Promise<Reach> {
  const latest = db
    .selectFrom('conversation')
    .where('suite', '=', suite)
    .where('at', '>=', since)
    .orderBy('at', 'desc')
    .limit(100);
  const { routeAskedAt } = await db
    .selectFrom('suite')
    .select('routeAskedAt')
    .where('name', '=', suite)
    .executeTakeFirstOrThrow();
  return {
    recent: await latest.select(['source', 'messages', 'params']).execute(),
    routeAsked: routeAskedAt !== null && routeAskedAt >= since,
  };
}

export async function noteRouteAsked(db: Database, suite: string): Promise<void> {
  await db
    .updateTable('suite')
    .set({ routeAskedAt: new Date() })
    .where('name', '=', suite)
    .where(sql<boolean>`coalesce(route_asked_at < now() - interval '1 hour', true)`)
    .execute();
}
