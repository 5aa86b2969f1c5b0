import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import type { RolloutView } from '../api/rollouts/schemas.ts';
import type { ApiClient } from '../cli/api-client.ts';
import type { Step } from '../evals/gates/step.ts';
import { assist } from '../examples/simulator/assistant/assistant.ts';
import { BASELINE } from '../examples/simulator/assistant/versions.ts';
import { seeded } from '../examples/simulator/random.ts';
import { customerVisit, playVisit } from '../examples/simulator/visits.ts';
import type { Suite } from '../project/schema/suite.ts';
import type { Database } from '../store/database.ts';

export const DAYS = 35;
const ORIGINALS = 2000;
const CANARY_CONVERSATIONS = 6000;
/** The percentage of conversations that get each signal. */
const SIGNALS = { thumbs_up: 2, thumbs_down: 1, hand_off: 2, abandoned: 5 };

/** Imports the simulator's conversations as an app would, and copies them evenly over the last 35 days. */
export async function fillTraffic(db: Database, admin: ApiClient, suite: Suite, count: number): Promise<void> {
  const tools = suite.tools.map(({ name }) => name);
  const random = seeded('bench');
  const conversations = [];
  for (let n = 0; n < ORIGINALS; n++) {
    // The API runs in this process, so yield to let its connections' timers run.
    await setImmediate();
    const { category, turns } = customerVisit(random);
    const said = await playVisit(turns, (messages) => assist(BASELINE, messages, tools, random));
    conversations.push({ id: `n${n}`, category, messages: said, usage: { input: 900, output: 80 }, latencyMs: 1200 });
  }
  await admin.sendTraffic(conversations);
  await db.transaction().execute(async (tx) => {
    await sql`
      create table original as select *, (row_number() over () - 1)::int as k from conversation;
      create index on original (k);
      create table original_call as select call.*, k from call join original on original.id = conversation_id;
      delete from conversation;
      -- Foreign keys are not checked, for speed.
      set local session_replication_role = replica`.execute(tx);
    await sql`
      insert into conversation (suite, id, source, complete, call_count, prompted_calls, text_lost, textless, called, category,
        user_hash, trace_id, model, input_tokens, output_tokens, latency_ms, began_at, at)
      select suite, md5('c' || n)::uuid, source, complete, call_count, prompted_calls, text_lost, textless, called, category,
        left(md5('u' || n % 200003), 16), md5('t' || n), ${suite.config.assistant_model}, input_tokens, output_tokens, latency_ms,
        moment, moment
      from generate_series(1, ${count}::int) n, lateral (select * from original where k = n % ${ORIGINALS} limit 1) copied,
        date_trunc('milliseconds', now() - interval '1 day' * ${DAYS} * (1 - n::float8 / ${count})) moment`.execute(tx);
    await sql`
      insert into call select suite, md5('c' || n)::uuid, id, head, texts
      from generate_series(1, ${count}::int) n join original_call on k = n % ${ORIGINALS}`.execute(tx);
    await sql`insert into trace select suite, trace_id, id from conversation order by trace_id`.execute(tx);
    await sql`
      insert into signal select suite, id, key, at from conversation, jsonb_each(${JSON.stringify(SIGNALS)})
      where abs(hashtext(key || id) % 100) < value::int`.execute(tx);
  });
}

/** Gives each earlier day as many results as the day that was really judged, with its grades and reasons. */
export async function copyDay(db: Database, day: string): Promise<void> {
  await sql`
    insert into online_day select (json_populate_record(d, json_build_object('day', day - back))).*
    from online_day d, generate_series(1, ${DAYS - 2}::int) back where day = ${day}`.execute(db);
  await sql`
    with real as (select r, row_number() over () as k from online_result r where day = ${day}),
    drawn as (
      select id, trace_id, at, (at at time zone 'UTC')::date as day, row_number() over (partition by (at at time zone 'UTC')::date order by id) as k
      from conversation where at < ${new Date(day)}
    )
    insert into online_result select copied.* from real join drawn using (k), json_populate_record(r, json_build_object(
      'day', day, 'conversation_id', id, 'trace_id', trace_id, 'as_of', at, 'judged_at', at + interval '12 hours')) copied
    order by drawn.day`.execute(db);
}

/** Takes a real rollout to its canary's verdict. */
export async function rollOut(db: Database, lead: ApiClient, approver: ApiClient): Promise<string> {
  const id = (await lead.start({ model: 'large-2026-11', percent: 50 })).id ?? '';
  const verdictOf = async (step: Step): Promise<RolloutView> => {
    for (; ; await sleep(200)) {
      const view = await lead.status(id);
      if (view.step === step && view.state !== 'running' && view.gates[step]) return view;
      if (view.ended) throw new Error(`The rollout ended in its ${view.step}: ${view.ended.because}`);
    }
  };
  for (const step of ['suite', 'shadow'] as const) {
    const { state, gates } = await verdictOf(step);
    if (state !== 'awaiting_approval')
      throw new Error(`The ${step} did not pass: ${JSON.stringify(gates[step]?.findings)}`);
    await approver.decide(id, 'approve', { step, evidence: gates[step]?.evidence });
  }
  while (!(await db.selectFrom('route').select('canaryId').executeTakeFirst())?.canaryId) await sleep(50);
  await sql`
    update conversation set rollout_id = ${id}, arm = case when id < '8' then 'baseline' else 'candidate' end,
      at = date_trunc('milliseconds', now() + interval '1 second' * (1 + 3 * random()))
    where (suite, id) in (select suite, id from conversation order by suite desc, at desc limit ${CANARY_CONVERSATIONS})`.execute(
    db,
  );
  await verdictOf('canary');
  return id;
}

/**
 * Adds earlier rollouts with the same evidence, decisions, notices and audit trail. The latest five have its samples
 * too.
 */
export async function copyRollout(db: Database, id: string, copies: number): Promise<void> {
  const each = (count: number): ReturnType<typeof sql> => sql`generate_series(1, ${count}::int) n`;
  await sql`
    insert into rollout select copied.* from rollout r, ${each(copies)}, json_populate_record(r, json_build_object(
      'id', r.id || '-' || n, 'started_at', r.started_at - n * interval '1 day', 'ended_at', r.started_at - n * interval '1 day',
      'ending', case when n % 2 = 0 then 'switched' else 'aborted' end)) copied where r.id = ${id}`.execute(db);
  for (const table of ['evidence', 'decision', 'spend', 'sample'])
    await sql`
      insert into ${sql.table(table)} select copied.* from ${sql.table(table)} r, ${each(table === 'sample' ? 4 : copies)},
        json_populate_record(r, json_build_object('rollout_id', r.rollout_id || '-' || n, 'scope', r.rollout_id || '-' || n)) copied where r.rollout_id = ${id}`.execute(
      db,
    );
  await sql`
    insert into notice (key, kind, suite, rollout_id, text)
    select key || '-' || n, kind, suite, rollout_id || '-' || n, text from notice, ${each(copies)} where rollout_id = ${id}`.execute(
    db,
  );
  await sql`
    insert into audit (actor, action, subject, detail)
    select actor, action, subject || '-' || n, detail from audit, ${each(copies)} where subject = ${id}`.execute(db);
}
