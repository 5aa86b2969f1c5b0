import { sql } from 'kysely';
import type { Conversation } from '../models/conversation.ts';
import type { Span } from '../models/otlp/span.ts';
import { conversationFrom, insertion, keyOf, saveTraces } from './conversations.ts';
import type { Database } from './database.ts';

export interface SpanRow {
  span: Span;
  suite?: string;
  /** Of the conversation that its call is in. */
  conversationId?: string;
}

/** One writer at a time, so that a parent and its child cannot miss each other by arriving together. */
export function withSpans<T>(
  db: Database,
  traceIds: string[],
  work: (tx: Database, spans: Span[]) => Promise<T>,
): Promise<T> {
  return db.transaction().execute(async (tx) => {
    // The work redacts between its queries, for up to the usual limit and more. It holds no route.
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

export async function saveSpans(tx: Database, rows: SpanRow[]): Promise<void> {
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

/** Stores what `revise` makes of the conversations that these calls name. One that it leaves out is deleted. */
export async function reviseConversations(
  tx: Database,
  calls: Conversation[],
  revise: (stored: Conversation[]) => Conversation[],
): Promise<void> {
  if (calls.length === 0) return;
  const among = (some: Conversation[]): ReturnType<typeof sql<boolean>> =>
    sql<boolean>`(suite, id) in (select * from unnest(${some.map(({ suite }) => suite)}::text[], ${some.map(({ id }) => id)}::text[]))`;
  const rows = await tx
    .selectFrom('conversation')
    .selectAll()
    .where(among(calls))
    .orderBy('suite')
    .orderBy('id')
    .forUpdate()
    .execute();
  const stored = rows.map(conversationFrom);
  const revised = revise(stored);

  const [before, after] = [new Set(stored.map(keyOf)), new Set(revised.map(keyOf))];
  const emptied = stored.filter((one) => !after.has(keyOf(one)));
  const known = revised.filter((one) => before.has(keyOf(one)));
  const added = revised.filter((one) => !before.has(keyOf(one)));
  if (emptied.length > 0) await tx.deleteFrom('conversation').where(among(emptied)).execute();
  // If a gateway has just stored the same id, this fails and the exporter sends again. Nothing is overwritten.
  if (added.length > 0) await tx.executeQuery(insertion(added, 'fail'));
  if (known.length > 0) await tx.executeQuery(insertion(known, 'replace'));
  await saveTraces(tx, calls);
}
