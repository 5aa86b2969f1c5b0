import { type RawBuilder, sql } from 'kysely';
import { DAY_MS } from '../../evals/days.ts';
import { type Matching, MIN_CONVERSATIONS, pooled, type Shares } from '../../evals/online/prompt-match.ts';
import type { Database } from '../database.ts';

const HOUR_MS = 3_600_000;
export const USUAL_DAYS = 7;
/** So many conversations are read from each slice of time, so the cost does not grow with the traffic. */
const PER_SLICE = 50;
const RECENT_SLICES = 6;

interface Slice extends Shares {
  /** How many slices lie between it and the end. */
  back: number;
  uncompared: number;
}

// Rows with no count are left out only after the limit. Else a suite with no prompt would be read whole.
const SHARES = sql`
  count(share)::int as conversations, coalesce(sum(share), 0) as sum, coalesce(sum(share * share), 0) as squares,
  (count(*) - count(share))::int as uncompared`;

function between(suite: string, from: RawBuilder<unknown> | Date, to: RawBuilder<unknown> | Date): RawBuilder<unknown> {
  return sql`
    select at, prompted_calls::float8 / nullif(call_count, 0) as share from conversation
    where suite = ${suite} and at > ${from} and at <= ${to}`;
}

async function slicesTo(db: Database, suite: string, end: number, count: number, lengthMs: number): Promise<Slice[]> {
  const edge = (back: RawBuilder<unknown>): RawBuilder<unknown> =>
    sql`${new Date(end)}::timestamptz - (${back}) * ${lengthMs}::float8 * interval '1 millisecond'`;
  // The first of each slice, since the very latest conversations may have made only their first call.
  const { rows } = await sql<Slice>`
    select back, ${SHARES} from generate_series(0, ${count - 1}::int) back,
      lateral (${between(suite, edge(sql`back + 1`), edge(sql`back`))} order by at limit ${PER_SLICE}) sampled
    group by back`.execute(db);
  return rows;
}

/** The last hour. Where that has too few conversations, the latest of the last day. */
export async function recentMatching(
  db: Database,
  suite: string,
  now: number,
): Promise<Pick<Matching, 'recent' | 'uncompared'> & { from: number }> {
  const slices = await slicesTo(db, suite, now, RECENT_SLICES, HOUR_MS / RECENT_SLICES);
  const [recent, uncompared] = [pooled(slices), slices.reduce((sum, slice) => sum + slice.uncompared, 0)];
  if (recent.conversations + uncompared >= MIN_CONVERSATIONS.recent) return { recent, uncompared, from: now - HOUR_MS };
  const { rows } = await sql<Slice & { first: Date | null }>`
    select min(at) as first, ${SHARES}
    from (${between(suite, new Date(now - DAY_MS), new Date(now))} order by at desc limit ${MIN_CONVERSATIONS.recent}) latest`.execute(
    db,
  );
  return { recent: pooled(rows), uncompared: rows[0]?.uncompared ?? 0, from: rows[0]?.first?.getTime() ?? now };
}

/** The hours of the week before `from`. */
export async function usualMatching(
  db: Database,
  suite: string,
  now: number,
  from: number,
): Promise<Pick<Matching, 'usual' | 'sameHour'>> {
  const hours = await slicesTo(db, suite, now, 24 * USUAL_DAYS + 1, HOUR_MS);
  const before = hours.filter(({ back }) => now - back * HOUR_MS <= from);
  return { usual: pooled(before), sameHour: pooled(before.filter(({ back }) => back % 24 === 0)) };
}

/** The evidence of the latest such alert that was open at any time since then. */
export async function lastMatchAlert(db: Database, suite: string, since: Date): Promise<object | undefined> {
  const alerts = db
    .selectFrom('alert')
    .select('evidence')
    .where('suite', '=', suite)
    .where('kind', '=', 'prompt_match');
  const recent = alerts.where(sql<boolean>`coalesce(closed_at >= ${since}, true)`);
  return (await recent.orderBy('id', 'desc').limit(1).executeTakeFirst())?.evidence;
}
