import { type RawBuilder, type Selectable, sql } from 'kysely';
import type { Database } from '../database.ts';
import type { Tables } from '../tables.ts';
import type { Notice } from './notices.ts';

export type Delivery = Selectable<Tables['delivery']>;
export type DueDelivery = Notice & Pick<Delivery, 'id' | 'attempts'>;

// Times come from the database's clock, because workers' clocks may disagree.
const fromNow = (ms: number): RawBuilder<Date> => sql<Date>`now() + make_interval(secs => ${ms / 1000})`;

/** From now on, a new notice gets a delivery for these channels and no other. */
export async function setChannels(db: Database, names: string[]): Promise<void> {
  await db.deleteFrom('channel').where(sql<boolean>`name <> all(${names})`).execute();
  for (const name of names) await enableChannel(db, name);
}

export async function enableChannel(db: Database, name: string): Promise<void> {
  await db
    .insertInto('channel')
    .values({ name })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function enabledChannels(db: Database): Promise<string[]> {
  return (await db.selectFrom('channel').select('name').orderBy('name').execute()).map(({ name }) => name);
}

/**
 * Reserves the channel for `leaseMs`, and returns its oldest due delivery. It uses a lease and not a lock, so that a
 * channel that hangs does not hold a database connection.
 */
export function claimDelivery(db: Database, channel: string, leaseMs: number): Promise<DueDelivery | undefined> {
  return db.transaction().execute(async (tx) => {
    const free = tx.selectFrom('channel').select('name').where('name', '=', channel).where('freeAt', '<=', fromNow(0));
    if (!(await free.forUpdate().skipLocked().executeTakeFirst())) return undefined;
    const due = await tx
      .selectFrom('delivery')
      .innerJoin('notice', 'notice.seq', 'delivery.noticeSeq')
      .selectAll('notice')
      .select(['id', 'attempts'])
      .where('channel', '=', channel)
      .where('state', '=', 'pending')
      .where('dueAt', '<=', fromNow(0))
      .orderBy('noticeSeq')
      .limit(1)
      .executeTakeFirst();
    if (due) await freeChannelIn(tx, channel, leaseMs);
    return due;
  });
}

export async function freeChannelIn(db: Database, channel: string, ms: number): Promise<void> {
  await db
    .updateTable('channel')
    .set({ freeAt: fromNow(ms) })
    .where('name', '=', channel)
    .execute();
}

export async function recordDeliveryAttempt(
  db: Database,
  id: string,
  { state, failure, retryMs }: Pick<Delivery, 'state' | 'failure'> & { retryMs: number },
): Promise<void> {
  await db
    .updateTable('delivery')
    .set((row) => ({ state, failure, attempts: row('attempts', '+', 1), dueAt: fromNow(retryMs) }))
    .where('id', '=', id)
    .where('state', '<>', 'delivered')
    .execute();
}

export function giveUpOlderThan(db: Database, ms: number): Promise<Pick<Delivery, 'channel' | 'noticeSeq'>[]> {
  return db
    .updateTable('delivery')
    .from('notice')
    .set({ state: 'given_up' })
    .whereRef('notice.seq', '=', 'delivery.noticeSeq')
    .where('state', '=', 'pending')
    .where('notice.at', '<', fromNow(-ms))
    .returning(['channel', 'noticeSeq'])
    .execute();
}

/** Newest first. */
export async function recentNotices(
  db: Database,
  { suite, limit }: { suite?: string; limit: number },
): Promise<(Notice & { deliveries: Delivery[] })[]> {
  const all = db.selectFrom('notice').selectAll().orderBy('seq', 'desc').limit(limit);
  const notices = await (suite ? all.where('suite', '=', suite) : all).execute();
  const deliveries = await db
    .selectFrom('delivery')
    .selectAll()
    .where(sql<boolean>`notice_seq = any(${notices.map(({ seq }) => seq)})`)
    .orderBy('channel')
    .execute();
  return notices.map((notice) => ({
    ...notice,
    deliveries: deliveries.filter(({ noticeSeq }) => noticeSeq === notice.seq),
  }));
}
