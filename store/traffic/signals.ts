import { type RawBuilder, sql } from 'kysely';
import type { SignalWeights } from '../../project/schema/signal-weights.ts';
import type { ConversationSignal } from '../../traffic/signals.ts';
import type { Database } from '../database.ts';
import { type Period, randomKey, settledIn } from '../samples/draws.ts';

/** A conversation has each signal once, so one that is sent again changes nothing. */
export async function saveSignals(db: Database, signals: ConversationSignal[]): Promise<void> {
  const keyOf = (signal: ConversationSignal): string => ('traceId' in signal ? signal.traceId : signal.conversationId);
  const save = async (table: string, some: ConversationSignal[]): Promise<void> => {
    if (some.length === 0) return;
    await sql`
      insert into ${sql.table(table)}
      select * from unnest(${some.map(({ suite }) => suite)}::text[], ${some.map(keyOf)}::text[], ${some.map(({ name }) => name)}::text[])
      order by 1, 2, 3 on conflict do nothing`.execute(db);
  };
  await save(
    'signal',
    signals.filter((signal) => 'conversationId' in signal),
  );
  await save(
    'trace_signal',
    signals.filter((signal) => 'traceId' in signal),
  );
}

/**
 * Attaches each signal that named a trace to that trace's conversation, once the trace has arrived. The original is
 * kept for an hour, because a late span may still move the trace to another conversation.
 */
export async function attachTraceSignals(db: Database, suite: string): Promise<void> {
  const traced = sql`s.suite = ${suite} and t.suite = s.suite and t.id = s.trace_id`;
  await sql`
    with settled as (delete from trace_signal s using trace t where ${traced} and s.at < now() - interval '1 hour')
    insert into signal select s.suite, t.conversation_id, s.name, s.at from trace_signal s, trace t where ${traced}
    order by 2, 3 on conflict do nothing`.execute(db);
}

/** The weight of the signal `s`. */
export function signalWeight({ byName, other }: SignalWeights): RawBuilder<number> {
  return sql`coalesce((${JSON.stringify(byName)}::jsonb ->> s.name)::float8, ${other})`;
}

/** The conversations of a period whose signals have the largest total weight. */
export async function mostSignalled(
  db: Database,
  suite: string,
  period: Period & { quietSince: number },
  weights: SignalWeights,
  limit: number,
): Promise<string[]> {
  const { rows } = await sql<{ id: string }>`
    select c.id from conversation c join signal s on s.suite = c.suite and s.conversation_id = c.id
    where c.suite = ${suite} and ${settledIn(period, period.quietSince)} and c.fault is distinct from 'error'
    group by c.id having sum(${signalWeight(weights)}) > 0
    order by sum(${signalWeight(weights)}) desc, ${randomKey('signal')} limit ${limit}`.execute(db);
  return rows.map(({ id }) => id);
}

/** Category names are normalised. */
export async function countSignals(
  db: Database,
  suite: string,
  { from, to }: Period,
): Promise<{ category: string | null; name: string; count: number }[]> {
  const { rows } = await sql<{ category: string | null; name: string; count: number }>`
    select c.category, s.name, count(*)::int from conversation c join signal s on s.suite = c.suite and s.conversation_id = c.id
    where c.suite = ${suite} and c.at between ${new Date(from)} and ${new Date(to)} group by 1, 2 order by 1, 2`.execute(
    db,
  );
  return rows;
}

export async function signalsOf(db: Database, suite: string, conversationId: string): Promise<string[]> {
  const signals = db
    .selectFrom('signal')
    .select('name')
    .where('suite', '=', suite)
    .where('conversationId', '=', conversationId);
  return (await signals.orderBy('name').execute()).map(({ name }) => name);
}

/** A conversation's signal with the largest weight, if any has a weight above zero. */
export async function strongestSignal(
  db: Database,
  suite: string,
  conversationId: string,
  weights: SignalWeights,
): Promise<string | undefined> {
  const { rows } = await sql<{ name: string }>`
    select name from signal s where suite = ${suite} and conversation_id = ${conversationId} and ${signalWeight(weights)} > 0
    order by ${signalWeight(weights)} desc, name limit 1`.execute(db);
  return rows[0]?.name;
}
