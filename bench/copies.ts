import { sql } from 'kysely';
import type { Database } from '../store/database.ts';

// History that would take hours to make through the API is copied from rows that were made through it.

/** Adds copies of an ended rollout, each with its evidence, decisions and notices. */
export async function copyRollout(db: Database, id: string, copies: number): Promise<void> {
  const each = sql`generate_series(1, ${copies}::int) n`;
  const copied = sql`${id} || '-' || n`;
  await sql`
    insert into rollout select copy.* from rollout r, ${each},
      json_populate_record(r, json_build_object('id', ${copied}, 'started_at', started_at - n * interval '1 day')) copy
    where r.id = ${id}`.execute(db);
  for (const table of ['evidence', 'decision'].map((name) => sql.table(name))) {
    await sql`
      insert into ${table} select copy.* from ${table} t, ${each}, json_populate_record(t, json_build_object('rollout_id', ${copied})) copy
      where t.rollout_id = ${id}`.execute(db);
  }
  await sql`
    insert into notice (key, kind, suite, rollout_id, text) select key || '-' || n, kind, suite, ${copied}, text from notice, ${each}
    where rollout_id = ${id}`.execute(db);
}

/** Adds copies of a suite's conversations, spread evenly over the last days, and vacuums as PostgreSQL would have. */
export async function copyConversations(db: Database, suite: string, count: number, days: number): Promise<void> {
  await sql`
    with originals as materialized (
      select c, row_number() over () - 1 as place, count(*) over () as size from conversation c where suite = ${suite}
    ), copies as not materialized (
      select c, md5(n::text) as id, now() - ${days} * interval '1 day' * (1 - n::float8 / ${count}) as at
      from generate_series(0, ${count} / (select max(size) from originals)) round, lateral (
        select c, round * size + place as n from originals offset 0
      ) numbered where n < ${count}
    ), calls as (
      insert into call select suite, copies.id, call.id, head, texts
      from copies join call on suite = ${suite} and conversation_id = (c).id
    )
    insert into conversation select copy.* from copies,
      json_populate_record(c, json_build_object('id', id, 'rollout_id', null, 'began_at', at, 'at', at)) copy`.execute(
    db,
  );
  await sql`vacuum analyze conversation, call`.execute(db);
}
