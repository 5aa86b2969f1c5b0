import { type RawBuilder, sql } from 'kysely';
import type { ThreadKeys, ThreadLink } from '../../traffic/storage/threads.ts';
import type { Database } from '../database.ts';

/** The links that these calls could match, and which of the calls are stored already. */
export async function matchingThreadLinks(
  tx: Database,
  suite: string,
  calls: (ThreadKeys & { callId: string })[],
): Promise<{ open: ThreadLink[]; stored: Set<string> }> {
  // Thousands of conversations can end in the same greeting, so read only as many links for a key as there are calls
  // that could continue one.
  const latest = (column: keyof ThreadKeys, keys: (string | undefined)[]): RawBuilder<unknown> => sql`
    select link.* from (select key, count(*) from unnest(${keys.filter(Boolean)}::text[]) key group by key) wanted,
    lateral (
      select * from thread_link where suite = ${suite} and ${sql.ref(column)} = wanted.key order by at desc limit wanted.count
    ) link`;
  const { rows } = await sql<ThreadLink>`
    select call_id, conversation_id, continues, ends, at from (
      ${latest(
        'ends',
        calls.map(({ continues }) => continues),
      )}
      union ${latest(
        'continues',
        calls.map(({ ends }) => ends),
      )}
      union select link.* from unnest(${calls.map(({ callId }) => callId)}::text[]) id,
      lateral (select * from thread_link where suite = ${suite} and call_id = id offset 0) link
    ) links`.execute(tx);
  return { open: rows, stored: new Set(rows.map(({ callId }) => callId)) };
}

export async function saveThreadLinks(tx: Database, suite: string, links: ThreadLink[]): Promise<void> {
  const column = (name: keyof ThreadLink): unknown[] => links.map((link) => link[name]);
  await sql`
    insert into thread_link (suite, call_id, conversation_id, continues, ends, at)
    select ${suite}, * from unnest(
      ${column('callId')}::text[], ${column('conversationId')}::text[],
      ${column('continues')}::text[], ${column('ends')}::text[], ${column('at')}::float8[])
    on conflict (suite, call_id) do update
    set conversation_id = excluded.conversation_id, continues = excluded.continues, ends = excluded.ends`.execute(tx);
}
