import type { Database } from '../../store/database.ts';
import { saveCalls } from '../../store/traffic/calls.ts';
import { findConversations } from '../../store/traffic/conversations.ts';
import type { CallFacts } from '../../traffic/call.ts';
import { type Conversation, summariseConversation } from '../../traffic/conversation.ts';
import { inReadingOrder } from '../../traffic/history.ts';
import { Redactor } from '../../traffic/redaction/redactor.ts';
import { splitIntoCalls } from '../../traffic/storage/imports.ts';
import { appendCalls, type PackedCall, unpackCalls } from '../../traffic/storage/packed.ts';
import { Packer, withoutText } from '../../traffic/storage/packer.ts';
import { transcriptMessages, transcriptOf } from '../../traffic/transcript.ts';

/** A conversation with no branches or side calls, written as one list of messages. Its other fields apply to all its calls. */
export interface Chat extends Partial<CallFacts> {
  suite: string;
  id: string;
  at: number;
  messages: object[];
  params?: Record<string, unknown>;
}

const packer = new Packer(new Redactor('key'));

/** Turns a chat into calls as they are stored, with nothing redacted. */
export function packChat({ suite, id, messages, params = {}, textLost, ...facts }: Chat) {
  const whole = { suite, conversation: id, messages: messages as never, params };
  return splitIntoCalls({ ...whole, facts: { source: 'gateway', ...facts, id: `call-${facts.at}` } }).map((capture) => {
    const sent = { ...capture, replaces: false, redacted: true };
    return packer.pack(textLost ? withoutText(sent) : sent);
  });
}

export const saveChats = (db: Database, chats: Chat[]) => saveCalls(db, chats.flatMap(packChat));

/** Adds a conversation's transcript to it, as one list of messages. */
export const withMessages = (conversation: Conversation) => ({
  // `toMatchObject` matches `fault: undefined` only if the key exists.
  fault: undefined,
  ...conversation,
  messages: transcriptMessages(transcriptOf(conversation.calls)),
});

/** A chat as it reads back from the store. */
export const conversationOf = (chat: Chat) => readBack(chat.suite, chat.id, packChat(chat));

/** Some calls as they read back from the store. */
export function readBack(suite: string, id: string, calls: PackedCall[]): Conversation {
  const rows = appendCalls([], calls).added.map(({ head, texts }) => ({
    head,
    texts: texts.map((one) => JSON.parse(one)),
  }));
  const facts = rows.map(({ head }) => head.facts);
  return { ...summariseConversation(suite, id, facts), calls: inReadingOrder(unpackCalls(rows)) };
}

/** A suite's conversations, oldest first. */
export async function storedIn(db: Database, suite: string) {
  const rows = await db.selectFrom('conversation').select('id').where('suite', '=', suite).orderBy('at').execute();
  const ids = rows.map(({ id }) => id);
  const found = await findConversations(db, suite, ids);
  return ids.flatMap((id) => found.get(id) ?? []).map(withMessages);
}
