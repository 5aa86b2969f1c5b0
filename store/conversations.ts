import { CompiledQuery, type Selectable, sql } from 'kysely';
import type { Conversation } from '../models/conversation.ts';
import type { Database } from './database.ts';
import type { Tables } from './tables.ts';

type Merge = (stored: Conversation, added: Conversation) => Conversation;

/** Each column with its type, and how it is read from a conversation. */
const COLUMNS: [
  name: string,
  type: string,
  read: (conversation: Conversation) => string | number | boolean | undefined,
][] = [
  ['suite', 'text', ({ suite }) => suite],
  ['id', 'text', ({ id }) => id],
  ['source', 'text', ({ source }) => source],
  ['messages', 'json', ({ messages }) => JSON.stringify(messages)],
  ['parts', 'json', ({ parts }) => JSON.stringify(parts)],
  ['params', 'json', ({ params }) => JSON.stringify(params)],
  ['complete', 'boolean', ({ complete }) => complete ?? false],
  ['hosted_tools', 'boolean', ({ hostedTools }) => hostedTools ?? false],
  ['category', 'text', ({ category }) => category],
  ['classified', 'boolean', ({ classified }) => classified ?? false],
  ['user_hash', 'text', ({ user }) => user],
  ['trace_id', 'text', ({ traceId }) => traceId],
  ['model', 'text', ({ model }) => model],
  ['release_id', 'text', ({ releaseId }) => releaseId],
  ['arm', 'text', ({ arm }) => arm],
  ['rollout_id', 'text', ({ rolloutId }) => rolloutId],
  ['fault', 'text', ({ fault }) => fault],
  ['input_tokens', 'float8', ({ usage }) => usage?.input],
  ['output_tokens', 'float8', ({ usage }) => usage?.output],
  ['latency_ms', 'float8', ({ latencyMs }) => latencyMs],
  ['at', 'timestamptz', ({ at }) => new Date(at).toISOString()],
];

/** Neither character can be in a value: JSON escapes them, and names are cleaned of them. */
const [BETWEEN, ABSENT] = ['\x1f', '\x1e'];

const NAMES = COLUMNS.map(([name]) => name).join(', ');
/** Written once, since a gateway sends it many times a second. */
const INSERT = `
  insert into conversation (${NAMES})
  select ${COLUMNS.map(([name, type]) => `${name}::${type}`).join(', ')}
  from unnest(${COLUMNS.map((_, at) => `string_to_array($${at + 4}, $1, $2)`).join(', ')}) as given (${NAMES})
  limit $3`;
const IF_STORED = {
  fail: '',
  skip: 'on conflict do nothing returning suite, id',
  replace: `on conflict (suite, id) do update set ${COLUMNS.map(([name]) => `${name} = excluded.${name}`).join(', ')}`,
};

/** A column goes as one string, which costs a fraction of a parameter for each value, or of escaping an array. */
export function insertion(
  conversations: Conversation[],
  ifStored: keyof typeof IF_STORED,
): CompiledQuery<Pick<Conversation, 'suite' | 'id'>> {
  // One more, or a column whose only value is the empty text would have no rows.
  const columns = COLUMNS.map(([, , read]) => [...conversations.map((one) => read(one) ?? ABSENT), ''].join(BETWEEN));
  return CompiledQuery.raw(`${INSERT} ${IF_STORED[ifStored]}`, [BETWEEN, ABSENT, conversations.length, ...columns]);
}

/** Whether the conversation `c` is marked, as `hasLostText` says of one that is loaded. */
export const LOST_TEXT = sql<boolean>`strpos(c.parts::text, '"textLost":true') > 0`;

export const keyOf = ({ suite, id }: Pick<Conversation, 'suite' | 'id'>): string => `${suite}\n${id}`;

/** Stores conversations, merging each into what is already there. Storing one twice changes nothing. */
export async function saveConversations(db: Database, conversations: Conversation[], merge: Merge): Promise<void> {
  const groups = new Map<string, Conversation[]>();
  for (const conversation of conversations) {
    if (!groups.get(keyOf(conversation))?.push(conversation)) groups.set(keyOf(conversation), [conversation]);
  }
  if (groups.size === 0) return;
  // In one order everywhere, so that two writers cannot deadlock.
  const merged = [...groups.keys()].sort().flatMap((key) => groups.get(key)?.reduce(merge) ?? []);
  const added = await db.executeQuery(insertion(merged, 'skip'));
  await saveTraces(db, conversations);
  for (const row of added.rows) groups.delete(keyOf(row));
  const known = merged.filter((conversation) => groups.has(keyOf(conversation)));
  if (known.length === 0) return;

  await db.transaction().execute(async (tx) => {
    const rows = await tx
      .selectFrom('conversation')
      .selectAll()
      .where(
        sql<boolean>`(suite, id) in (select * from unnest(${known.map(({ suite }) => suite)}::text[], ${known.map(({ id }) => id)}::text[]))`,
      )
      .orderBy('suite')
      .orderBy('id')
      .forUpdate()
      .execute();
    const stored = new Map(rows.map((row) => [keyOf(row), conversationFrom(row)]));
    const updated = known.map((conversation) => {
      const before = stored.get(keyOf(conversation));
      return before ? (groups.get(keyOf(conversation)) ?? []).reduce(merge, before) : conversation;
    });
    await tx.executeQuery(insertion(updated, 'replace'));
  });
}

/** Each turn has a trace of its own, and a signal may name any of them. */
export async function saveTraces(db: Database, conversations: Conversation[]): Promise<void> {
  const traced = [
    ...new Map(
      conversations.flatMap((one) => (one.traceId ? [[`${one.suite}\n${one.traceId}`, one] as const] : [])),
    ).entries(),
  ]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, one]) => one);
  if (traced.length === 0) return;
  await sql`
    insert into trace (suite, id, conversation_id)
    select given.* from unnest(
      ${traced.map(({ suite }) => suite)}::text[], ${traced.map(({ traceId }) => traceId)}::text[], ${traced.map(({ id }) => id)}::text[]
    ) as given (suite, id, conversation_id)
    join conversation c on c.suite = given.suite and c.id = given.conversation_id
    on conflict (suite, id) do update set conversation_id = excluded.conversation_id`.execute(db);
}

export function conversationFrom(row: Selectable<Tables['conversation']>): Conversation {
  const { userHash, inputTokens, outputTokens, at, ...rest } = row;
  const usage = inputTokens === null || outputTokens === null ? null : { input: inputTokens, output: outputTokens };
  const fields = Object.entries({ ...rest, user: userHash, usage, at: at.getTime() });
  return Object.fromEntries(fields.filter(([, value]) => value !== null)) as unknown as Conversation;
}

export async function findConversation(db: Database, suite: string, id: string): Promise<Conversation | undefined> {
  const row = await db
    .selectFrom('conversation')
    .selectAll()
    .where('suite', '=', suite)
    .where('id', '=', id)
    .executeTakeFirst();
  return row && conversationFrom(row);
}
