import { type Selectable, sql } from 'kysely';
import type { AuditPopulation } from '../../evals/review/audit.ts';
import type { LabelTask } from '../../evals/review/labelling.ts';
import { PassFailLabel, RoundPurpose } from '../../evals/review/labelling.ts';
import type { Database } from '../database.ts';
import { randomKey, randomRank } from '../samples/draws.ts';
import type { Tables } from '../tables.ts';
import type { SuiteDayRange } from './results.ts';

export type LabelRound = Selectable<Tables['labelRound']>;

/**
 * Draws a round from the sampled conversations that these graders judged. An audit gets `size` passes and `size`
 * failures. A calibration round gets `size` in all, because favouring the judge's own failures would inflate its
 * recall. If the day already has a round for this purpose, that is returned. Undefined if there is nothing to draw
 * from.
 */
export function openRound(
  db: Database,
  { suite, first, last }: SuiteDayRange,
  purpose: RoundPurpose,
  graders: string[],
  size: number,
): Promise<LabelRound | undefined> {
  const seed = `${purpose} ${last}`;
  const pool = sql`
    select distinct on (c.id) c.id, r.category, r.outcome from online_result r join conversation c on c.suite = r.suite and c.id = r.conversation_id
    where r.suite = ${suite} and day between ${first} and ${last} and sampled and grader = any(${graders})
      and outcome in ('pass', 'fail') and c.fault is null and c.at = r.as_of
    order by c.id, day desc`;
  return db.transaction().execute(async (tx) => {
    const { rows } = await sql<AuditPopulation>`
      select count(*) filter (where outcome = 'pass')::int as pass, count(*) filter (where outcome = 'fail')::int as fail
      from (${pool}) c having count(*) > 0`.execute(tx);
    if (!rows[0]) return undefined;
    const round = await tx
      .insertInto('labelRound')
      .values({ suite, purpose, day: last, population: JSON.stringify(rows[0]) })
      .onConflict((conflict) => conflict.doNothing())
      .returningAll()
      .executeTakeFirst();
    if (!round) return latestRound(tx, suite, purpose);
    // Shuffle with another seed, so that a task's position does not reveal its grade.
    await sql`
      insert into label_task (round_id, position, conversation_id, category, judged)
      select ${round.id}, row_number() over (order by ${randomKey(`${seed} order`)}), id, category, outcome
      from (select *, ${randomRank(seed, purpose === 'audit' ? sql`outcome` : sql`true`)} as place from (${pool}) c) c where place <= ${size}`.execute(
      tx,
    );
    return round;
  });
}

/** Newest first. */
export function recentRounds(db: Database, suite: string, purpose: RoundPurpose, limit: number): Promise<LabelRound[]> {
  return db
    .selectFrom('labelRound')
    .selectAll()
    .where('suite', '=', suite)
    .where('purpose', '=', purpose)
    .orderBy('day', 'desc')
    .limit(limit)
    .execute();
}

export async function latestRound(db: Database, suite: string, purpose: RoundPurpose): Promise<LabelRound | undefined> {
  return (await recentRounds(db, suite, purpose, 1))[0];
}

export function findRound(db: Database, id: number): Promise<LabelRound | undefined> {
  return db.selectFrom('labelRound').selectAll().where('id', '=', id).executeTakeFirst();
}

/** A task is left out if its conversation was deleted before anyone labelled it. */
export async function roundTasks(db: Database, { id, suite }: LabelRound): Promise<LabelTask[]> {
  const { rows } = await sql<LabelTask>`
    select position, conversation_id, category, judged,
      exists (select from conversation c where c.suite = ${suite} and c.id = t.conversation_id) as readable,
      (select coalesce(json_agg(json_build_object('by', by, 'label', label) order by at), '[]') from label l
        where l.round_id = t.round_id and l.position = t.position) as labels
    from label_task t where round_id = ${id} order by position`.execute(db);
  return rows.filter(({ readable, labels }) => readable || labels.length > 0);
}

/** The time of last activity of the round's oldest remaining conversation. */
export async function oldestConversationAt(db: Database, { id, suite }: LabelRound): Promise<Date | null> {
  const { rows } = await sql<{ at: Date | null }>`
    select min(c.at) as at from label_task t join conversation c on c.suite = ${suite} and c.id = t.conversation_id
    where round_id = ${id}`.execute(db);
  return rows[0]?.at ?? null;
}

/** A person has one label for each task, and may correct it. */
export async function saveLabel(
  db: Database,
  roundId: number,
  position: number,
  by: string,
  label: PassFailLabel,
): Promise<void> {
  await db
    .insertInto('label')
    .values({ roundId, position, by, label })
    .onConflict((conflict) => conflict.columns(['roundId', 'position', 'by']).doUpdateSet({ label }))
    .execute();
}
