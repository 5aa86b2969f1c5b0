import { sql } from 'kysely';
import type { Conversation } from '../models/conversation.ts';
import type { Database } from './database.ts';

/**
 * Stores each request's view of its conversation. The newest text replaces the older, usage adds up, and the arm changes
 * only when a conversation goes on into a new canary.
 */
export function saveConversations(db: Database, conversations: Conversation[]): Promise<void> {
  const newest = <T>(column: string): ReturnType<typeof sql<T>> =>
    sql<T>`case when excluded.at >= conversation.at then excluded.${sql.ref(column)} else conversation.${sql.ref(column)} end`;
  const joining = <T>(column: string): ReturnType<typeof sql<T>> =>
    sql<T>`case when excluded.rollout_id != coalesce(conversation.rollout_id, '') then excluded.${sql.ref(column)} else conversation.${sql.ref(column)} end`;
  return db.transaction().execute(async (tx) => {
    for (const round of rounds(conversations)) {
      await tx
        .insertInto('conversation')
        .values(
          round.map(({ messages, params, usage, at, ...rest }) => ({
            ...rest,
            messages: JSON.stringify(messages),
            params: JSON.stringify(params),
            inputTokens: usage?.input,
            outputTokens: usage?.output,
            at: new Date(at),
          })),
        )
        .onConflict((conflict) =>
          conflict.columns(['suite', 'id']).doUpdateSet({
            messages: newest<string>('messages'),
            params: newest<string>('params'),
            category: sql`coalesce(conversation.category, excluded.category)`,
            rolloutId: joining('rollout_id'),
            arm: joining('arm'),
            releaseId: joining('release_id'),
            fault: sql`coalesce(${joining('fault')}, excluded.fault)`,
            requests: sql`conversation.requests + 1`,
            inputTokens: sql`conversation.input_tokens + excluded.input_tokens`,
            outputTokens: sql`conversation.output_tokens + excluded.output_tokens`,
            latencyMs: sql`conversation.latency_ms + excluded.latency_ms`,
            at: sql`greatest(conversation.at, excluded.at)`,
          }),
        )
        .execute();
    }
  });
}

/** One statement cannot change a row twice, so a conversation's second request goes in a second round. */
function rounds(conversations: Conversation[]): Conversation[][] {
  const seen = new Map<string, number>();
  const split: Conversation[][] = [];
  for (const conversation of conversations) {
    const key = `${conversation.suite}\n${conversation.id}`;
    const round = seen.get(key) ?? 0;
    seen.set(key, round + 1);
    split[round] ??= [];
    split[round].push(conversation);
  }
  return split;
}
