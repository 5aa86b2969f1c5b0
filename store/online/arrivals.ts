import { sql } from 'kysely';
import type { SampleUnit } from '../../evals/online/sample.ts';
import type { Database } from '../database.ts';
import { type Period, randomKey, settledIn } from '../samples/draws.ts';
import { daySeed, type SuiteDayPeriod } from './sampling-frame.ts';

/** The time up to which the `arrivals` routine has drawn a day, and how many conversations it has had classified. */
export interface ArrivalsProgress {
  to: number;
  classified: number;
}

export async function arrivalsProgress(db: Database, { suite, day, from }: SuiteDayPeriod): Promise<ArrivalsProgress> {
  const row = await db
    .selectFrom('onlineDay')
    .select(['arrivalsTo', 'arrivalsClassified'])
    .where('suite', '=', suite)
    .where('day', '=', day)
    .executeTakeFirst();
  return { to: row?.arrivalsTo?.getTime() ?? from, classified: row?.arrivalsClassified ?? 0 };
}

/** `classified` is added to the day's count. */
export async function advanceArrivals(
  db: Database,
  { suite, day }: SuiteDayPeriod,
  { to, classified }: ArrivalsProgress,
): Promise<void> {
  await sql`
    insert into online_day as d (suite, day, arrivals_to, arrivals_classified)
    values (${suite}, ${day}, ${new Date(to)}, ${classified})
    on conflict (suite, day) do update set arrivals_to = greatest(d.arrivals_to, excluded.arrivals_to),
      arrivals_classified = d.arrivals_classified + excluded.arrivals_classified`.execute(db);
}

/**
 * The answered conversations in `period` whose lot is below `share`, lowest first. `names` maps normalised category
 * names to the suite's own.
 */
export async function arrivalsIn(
  db: Database,
  day: SuiteDayPeriod,
  period: Period,
  names: Map<string, string>,
  share: number,
): Promise<SampleUnit[]> {
  const lot = randomKey(daySeed(day));
  const { rows } = await sql<{ id: string; lot: number; category: string | null }>`
    select c.id, c.category, ${lot} as lot from conversation c
    where c.suite = ${day.suite} and ${settledIn(period, day.quietSince)}
      and fault is distinct from 'error' and ${lot} < ${share}
    order by lot`.execute(db);
  return rows.map(({ category, ...row }) => ({ ...row, category: names.get(category ?? '') }));
}
