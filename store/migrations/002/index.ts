import { sql } from 'kysely';
import { summaryOf } from '../../../traffic/conversation.ts';
import { type MergedConversation, packerFor, storedCaptures } from '../../../traffic/format-1.ts';
import { append } from '../../../traffic/packed.ts';
import { insertCalls } from '../../calls.ts';
import type { Database } from '../../database.ts';
import { ownTextOf } from '../../suites.ts';

export const before = `
lock table conversation;

-- Written for every request, so it has no foreign key to check, and short rows are not compressed.
create table call (
  suite text collate "C" not null,
  conversation_id text collate "C" not null,
  id text collate "C" not null,
  head json not null,
  texts json not null,
  primary key (suite, conversation_id, id)
) with (toast_tuple_target = 8000);
do $$ begin
  alter table call alter head set compression lz4, alter texts set compression lz4;
exception when feature_not_supported then
  null;
end $$;

-- How the calls that came with no conversation id follow each other. Its time is in milliseconds.
create table thread_link (
  suite text collate "C" not null,
  call_id text collate "C" not null,
  conversation_id text collate "C" not null,
  continues text collate "C",
  ends text collate "C",
  at double precision not null,
  primary key (suite, call_id)
);
create index on thread_link (suite, continues, at) where continues is not null;
create index on thread_link (suite, ends, at) where ends is not null;
create index on thread_link (conversation_id);

create function delete_calls() returns trigger language plpgsql as $$ begin
  delete from call where suite = old.suite and conversation_id = old.id;
  delete from thread_link where suite = old.suite and conversation_id = old.id;
  return null;
end $$;
create trigger delete_calls after delete on conversation for each row execute function delete_calls();

-- Every release that a suite has had. Its prompts are those that the app may be building.
create table suite_release (
  suite text not null references suite,
  release_id text not null references release,
  at timestamptz not null default now(),
  primary key (suite, release_id)
);
insert into suite_release
select suite, id, max(at) from (
  select name as suite, release_id as id, now() as at from suite
  union all select suite, baseline_id, now() from route
  union all select suite, unnest(array[baseline_id, candidate_id]), started_at from rollout
) had group by suite, id;

alter table suite_version add own_text json not null default '[]';
alter table rollout add warnings json not null default '[]';
alter table sample add reached text[], add side text, add control text, add against_replay boolean not null default false;

create temporary table converted (
  suite text collate "C", id text collate "C", began_at timestamptz, call_count integer,
  text_lost boolean, textless boolean, called text[]
) on commit drop;
`;

export const after = `
alter table conversation
  drop messages, drop parts, drop params, drop hosted_tools,
  add began_at timestamptz, add call_count integer, add prompted_calls integer,
  add abandoned boolean not null default false, add text_lost boolean, add textless boolean, add called text[];
update conversation c
set began_at = n.began_at, call_count = n.call_count, text_lost = n.text_lost, textless = n.textless, called = n.called
from converted n where n.suite = c.suite and n.id = c.id;
alter table conversation
  alter began_at set not null, alter call_count set not null, alter text_lost set not null,
  alter textless set not null, alter called set not null;
`;

const PAGE = { rows: 1000, bytes: 32 * 2 ** 20 };

/** SQL cannot look inside JSON that holds a NUL, so the transcripts are taken apart here. */
export async function storeCalls(tx: Database): Promise<void> {
  await sql.raw(before).execute(tx);
  const key = await sql<{ value: string }>`select value from setting where key = 'redaction_key'`.execute(tx);
  const packer = packerFor(key.rows[0]?.value ?? '');
  for (let page = await pageAfter(tx); page.length > 0; page = await pageAfter(tx, page.at(-1))) {
    const converted = page.map((conversation) => {
      const { suite, id } = conversation;
      const packed = storedCaptures(conversation).map((capture) => packer.pack(capture));
      const facts = packed.map((call) => call.facts);
      return {
        summary: summaryOf(suite, id, facts),
        rows: append([], packed, false).added.map((call) => ({ suite, id, ...call })),
      };
    });
    await tx.executeQuery(insertCalls(converted.flatMap(({ rows }) => rows)));
    const summaries = converted.map(({ summary: { suite, id, beganAt, callCount, textLost, textless, called } }) => ({
      suite,
      id,
      began_at: new Date(beganAt),
      call_count: callCount,
      text_lost: textLost,
      textless,
      called,
    }));
    await sql`insert into converted select * from json_populate_recordset(null::converted, ${JSON.stringify(summaries)})`.execute(
      tx,
    );
  }
  await sql.raw(after).execute(tx);

  for (const { id } of await tx.selectFrom('suiteVersion').select('id').execute()) {
    const { content } = await tx
      .selectFrom('suiteVersion')
      .select('content')
      .where('id', '=', id)
      .executeTakeFirstOrThrow();
    await tx
      .updateTable('suiteVersion')
      .set({ ownText: JSON.stringify(ownTextOf(content)) })
      .where('id', '=', id)
      .execute();
  }
}

async function pageAfter(tx: Database, last?: MergedConversation): Promise<MergedConversation[]> {
  const { rows } = await sql<Record<string, unknown>>`
    select suite, id, source, messages, parts, params, complete, hosted_tools, case when not classified then category end as category,
      user_hash as user, trace_id, model, release_id, arm, rollout_id, fault, latency_ms, 1000 * date_part('epoch', at) as at,
      case when input_tokens + output_tokens is not null then json_build_object('input', input_tokens, 'output', output_tokens) end as usage
    from (
      select *, sum(pg_column_size(messages)) over (order by suite, id) - pg_column_size(messages) as bytes_before from (
        select * from conversation where (suite, id) > (${last?.suite ?? ''}, ${last?.id ?? ''}) order by suite, id limit ${PAGE.rows}
      ) page
    ) sized where bytes_before < ${PAGE.bytes} order by suite, id`.execute(tx);
  return rows.map(
    (row) =>
      Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as unknown as MergedConversation,
  );
}
