import { type RawBuilder, sql } from 'kysely';
import { MatchEvidence, MatchStats } from '../../evals/online/alert-evidence.ts';
import type { Database } from '../database.ts';

/**
 * At most this many conversations are read from each slice of time, so that the cost does not grow with the traffic.
 */
const MAX_PER_SLICE = 50;

export interface SampledMatchStats extends MatchStats {
  /** How many conversations were stored while the suite had no prompt. */
  uncompared: number;
}

// Rows with no share are filtered out here, after the limit. Filtering before it would scan every row of a suite with
// no prompt.
const STATS_COLUMNS = sql`
  count(share)::int as conversations, coalesce(sum(share), 0) as sum, coalesce(sum(share * share), 0) as squares,
  (count(*) - count(share))::int as uncompared`;

function sharesBetween(
  suite: string,
  from: RawBuilder<unknown> | Date,
  to: RawBuilder<unknown> | Date,
): RawBuilder<unknown> {
  return sql`
    select at, prompted_calls::float8 / nullif(call_count, 0) as share from conversation
    where suite = ${suite} and at > ${from} and at <= ${to}`;
}

/** Stats from a sample of each slice of time that has traffic. `back` is the number of slices between it and `end`. */
export async function matchStatsBySlice(
  db: Database,
  suite: string,
  { end, count, lengthMs }: { end: number; count: number; lengthMs: number },
): Promise<(SampledMatchStats & { back: number })[]> {
  const edge = (back: RawBuilder<unknown>): RawBuilder<unknown> =>
    sql`${new Date(end)}::timestamptz - (${back}) * ${lengthMs}::float8 * interval '1 millisecond'`;
  // Take the earliest of each slice, since the very latest conversations may have made only their first call.
  const { rows } = await sql<SampledMatchStats & { back: number }>`
    select back, ${STATS_COLUMNS} from generate_series(0, ${count - 1}::int) back,
      lateral (${sharesBetween(suite, edge(sql`back + 1`), edge(sql`back`))} order by at limit ${MAX_PER_SLICE}) sampled
    group by back`.execute(db);
  return rows;
}

/** Stats of the latest `limit` conversations of a period. `first` is when the earliest of them ended. */
export async function latestMatchStats(
  db: Database,
  suite: string,
  { from, to, limit }: { from: number; to: number; limit: number },
): Promise<SampledMatchStats & { first: Date | null }> {
  const latest = sql`${sharesBetween(suite, new Date(from), new Date(to))} order by at desc limit ${limit}`;
  const { rows } = await sql`select min(at) as first, ${STATS_COLUMNS} from (${latest}) latest`.execute(db);
  return rows[0] as SampledMatchStats & { first: Date | null };
}

/** The evidence of the latest `prompt_match` alert that has been open at any time since `since`. */
export async function lastMatchAlert(db: Database, suite: string, since: Date): Promise<MatchEvidence | undefined> {
  const alert = await db
    .selectFrom('alert')
    .select('evidence')
    .where('suite', '=', suite)
    .where('kind', '=', 'prompt_match')
    .where(sql<boolean>`coalesce(closed_at >= ${since}, true)`)
    .orderBy('id', 'desc')
    .limit(1)
    .executeTakeFirst();
  return alert && 'usual' in alert.evidence ? alert.evidence : undefined;
}
