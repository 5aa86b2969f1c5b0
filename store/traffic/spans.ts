import { sql } from 'kysely';
import type { HeldSpan } from '../../traffic/otlp/ingest/update-trace.ts';
import type { TraceSpan } from '../../traffic/otlp/span.ts';
import type { Database } from '../database.ts';

/** One writer at a time, so that a parent and its child cannot miss each other by arriving together. */
export function withSpans<T>(
  db: Database,
  traceIds: string[],
  work: (tx: Database, spans: TraceSpan[]) => Promise<T>,
): Promise<T> {
  return db.transaction().execute(async (tx) => {
    // `work` redacts between its queries, which can outlast the usual idle limit. Raising it is safe, since no route is
    // locked.
    await sql`set local idle_in_transaction_session_timeout = '5min'`.execute(tx);
    await sql`select pg_advisory_xact_lock(hashtext('changeover.span'))`.execute(tx);
    const rows = await tx
      .selectFrom('span')
      .select('content')
      .where(sql<boolean>`trace_id = any(${traceIds})`)
      .execute();
    return work(
      tx,
      rows.map(({ content }) => content),
    );
  });
}

export async function saveSpans(tx: Database, rows: HeldSpan[]): Promise<void> {
  if (rows.length === 0) return;
  await sql`
    insert into span (trace_id, id, suite, conversation_id, content)
    select * from unnest(
      ${rows.map(({ span }) => span.traceId)}::text[], ${rows.map(({ span }) => span.id)}::text[],
      ${rows.map(({ suite }) => suite)}::text[], ${rows.map(({ conversationId }) => conversationId)}::text[],
      ${rows.map(({ span }) => JSON.stringify(span))}::json[])
    on conflict (trace_id, id) do update
    set suite = excluded.suite, conversation_id = excluded.conversation_id, content = excluded.content, at = now()`.execute(
    tx,
  );
}

/** A span is needed only until the rest of its trace has come. Its conversation stays. */
export async function deleteSpansBefore(db: Database, date: Date, suite?: string): Promise<void> {
  const old = db.deleteFrom('span').where('at', '<', date);
  await (suite === undefined ? old : old.where('suite', '=', suite)).execute();
}
