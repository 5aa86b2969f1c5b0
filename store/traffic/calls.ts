import { sql } from 'kysely';
import { changeTo } from '../../traffic/storage/conversation-change.ts';
import { requestIdOf } from '../../traffic/storage/format-1.ts';
import {
  type CallHead,
  type CallRow,
  type PackedCall,
  repackCalls,
  type StoredCall,
} from '../../traffic/storage/packed.ts';
import { threadCalls } from '../../traffic/storage/threads.ts';
import type { Database } from '../database.ts';
import { bulkInsert } from './bulk-insert.ts';
import {
  type ConversationKey,
  conversationKeyText,
  insertOrLock,
  isAmongConversations,
  updateSummaries,
} from './conversations.ts';
import { eraseConversations } from './deletion.ts';
import { matchingThreadLinks, saveThreadLinks } from './threads.ts';

type PlacedCall = PackedCall & { conversation: string };

/** Some calls of one conversation. */
interface Group extends ConversationKey {
  calls: PlacedCall[];
}

export const insertCalls = bulkInsert<ConversationKey & StoredCall>('call', [
  ['suite', 'text', ({ suite }) => suite],
  ['conversation_id', 'text', ({ id }) => id],
  ['id', 'text', ({ head }) => head.facts.id],
  ['head', 'json', ({ head }) => JSON.stringify(head)],
  ['texts', 'json', ({ texts }) => `[${texts.join()}]`],
]);

/** Adds each call to its conversation. Storing one twice changes nothing. */
export async function saveCalls(db: Database, calls: PackedCall[]): Promise<void> {
  if (calls.length > 0) await db.transaction().execute((tx) => addCalls(tx, calls));
}

/** Within a transaction. */
export async function addCalls(tx: Database, calls: PackedCall[]): Promise<void> {
  const loose = calls.filter(({ conversation }) => conversation === undefined);
  const placed = calls.filter((call): call is PlacedCall => call.conversation !== undefined);
  const threaded = loose.length > 0 ? await placeLoose(tx, loose, placed) : undefined;
  const groups = groupsOf([...(threaded?.calls ?? []), ...placed]);
  if (groups.length === 0) return;

  // Most conversations are new, and for those nothing has to be read.
  const asNew = groups.map((group) => changeTo(group, []));
  const { rows } = await tx.executeQuery(insertOrLock(asNew.map(({ summary }) => summary)));
  const created = new Set(rows.map(conversationKeyText));
  const known = groups.filter((group) => !created.has(conversationKeyText(group)));
  const held = await headsOf(tx, known);
  const changes = known.map((group) => changeTo(group, held.get(conversationKeyText(group)) ?? []));

  const replaced = changes.filter((change) => change.replaces).map(({ summary }) => summary);
  if (replaced.length > 0)
    await tx.deleteFrom('call').where(isAmongConversations('suite, conversation_id', replaced)).execute();
  const grown = changes.filter(({ added }) => added.length > 0);
  if (grown.length > 0) await tx.executeQuery(updateSummaries(grown.map(({ summary }) => summary)));
  const all = [...asNew.filter(({ summary }) => created.has(conversationKeyText(summary))), ...changes];
  await tx.executeQuery(
    insertCalls(all.flatMap(({ summary: { suite, id }, added }) => added.map((call) => ({ suite, id, ...call })))),
  );
  await saveTraces(tx, groups);
  await threaded?.saveLinks();
}

/** In one order everywhere, so that two writers cannot deadlock. */
function groupsOf(calls: PlacedCall[]): Group[] {
  const groups = new Map<string, Group>();
  for (const call of calls) {
    const { suite, conversation: id } = call;
    const group = groups.get(conversationKeyText({ suite, id }));
    if (group && !call.replaces) group.calls.push(call);
    else groups.set(conversationKeyText({ suite, id }), { suite, id, calls: [call] });
  }
  return [...groups.keys()].sort().map((key) => groups.get(key) as Group);
}

async function headsOf(tx: Database, keys: ConversationKey[]): Promise<Map<string, CallHead[]>> {
  if (keys.length === 0) return new Map();
  // One look-up for each: as a join, stale statistics could make it read every call of the suite.
  const { rows } = await sql<ConversationKey & { heads: CallHead[] | null }>`
    select c.*, (select json_agg(head) from call where call.suite = c.suite and call.conversation_id = c.id) as heads
    from unnest(${keys.map(({ suite }) => suite)}::text[], ${keys.map(({ id }) => id)}::text[]) as c (suite, id)`.execute(
    tx,
  );
  return new Map(rows.map((row) => [conversationKeyText(row), row.heads ?? []]));
}

/** Each turn has a trace of its own, and a signal may name any of them. */
async function saveTraces(tx: Database, groups: Group[]): Promise<void> {
  const traces = new Map<string, ConversationKey & { traceId: string }>();
  for (const { suite, id, calls } of groups)
    for (const { traceId } of calls.map(({ facts }) => facts))
      if (traceId) traces.set(`${suite}\n${traceId}`, { suite, id, traceId });
  if (traces.size === 0) return;
  const rows = [...traces.keys()].sort().flatMap((key) => traces.get(key) ?? []);
  await sql`
    insert into trace (suite, id, conversation_id)
    select * from unnest(
      ${rows.map(({ suite }) => suite)}::text[], ${rows.map(({ traceId }) => traceId)}::text[], ${rows.map(({ id }) => id)}::text[])
    on conflict (suite, id) do update set conversation_id = excluded.conversation_id`.execute(tx);
}

/** Gives a conversation to each call that has none. The links are saved last, since they refer to the conversations. */
async function placeLoose(
  tx: Database,
  loose: PackedCall[],
  placed: PlacedCall[],
): Promise<{ calls: PlacedCall[]; saveLinks(): Promise<void> }> {
  // One writer at a time, so that two calls cannot continue the same one, or miss each other by arriving together.
  await sql`select pg_advisory_xact_lock(hashtext('changeover.thread'))`.execute(tx);
  const calls: PlacedCall[] = [];
  const saves: (() => Promise<void>)[] = [];
  for (const suite of new Set(loose.map((call) => call.suite))) {
    const own = new Map(loose.filter((call) => call.suite === suite).map((call) => [call.facts.id, call]));
    const keyed = [...own.values()].map(({ facts, thread: keys }) => ({ ...keys, callId: facts.id, at: facts.at }));
    const { open, stored } = await matchingThreadLinks(tx, suite, keyed);
    const { links, merged } = threadCalls(
      open,
      keyed.filter(({ callId }) => !stored.has(callId)),
    );
    if (merged.size > 0) {
      const ids = [...merged.keys(), ...links.map(({ conversationId }) => conversationId)];
      await lock(tx, [...ids.map((id) => ({ suite, id })), ...placed.map(conversationOf)]);
    }
    for (const [from, conversation] of merged) {
      for (const call of await takeOut(tx, { suite, id: from })) calls.push({ ...call, conversation });
      await sql`update thread_link set conversation_id = ${conversation} where suite = ${suite} and conversation_id = ${from}`.execute(
        tx,
      );
      await sql`
        insert into signal select suite, ${conversation}, name, at from signal
        where suite = ${suite} and conversation_id = ${from} on conflict do nothing`.execute(tx);
      await eraseConversations(tx, suite, [from]);
    }
    for (const { callId, conversationId } of links) {
      const call = own.get(callId);
      if (call && !stored.has(callId)) calls.push({ ...call, conversation: conversationId });
    }
    saves.push(() => saveThreadLinks(tx, suite, links));
  }
  return {
    calls,
    async saveLinks() {
      for (const save of saves) await save();
    },
  };
}

const conversationOf = ({ suite, conversation: id = '' }: PackedCall): ConversationKey => ({ suite, id });

/** All at once and in the usual order, since calls are about to move between them. */
async function lock(tx: Database, keys: ConversationKey[]): Promise<void> {
  await sql`select from conversation where ${isAmongConversations('suite, id', keys)} order by suite, id for update`.execute(
    tx,
  );
}

/** Removes a locked conversation's calls, and gives them back in the form in which they can be added again. */
async function takeOut(tx: Database, { suite, id }: ConversationKey): Promise<PackedCall[]> {
  const { rows } = await sql<CallRow>`
    delete from call where suite = ${suite} and conversation_id = ${id} returning head, texts`.execute(tx);
  return repackCalls(suite, id, rows);
}

/** Within a transaction, takes some calls out of their conversations and adds others. A conversation left empty goes. */
export async function moveCalls(
  tx: Database,
  withdrawn: (ConversationKey & { callId: string })[],
  added: PackedCall[],
): Promise<void> {
  const gone = new Set(withdrawn.map((call) => `${conversationKeyText(call)}\n${call.callId}`));
  const left = new Map(withdrawn.map((call) => [conversationKeyText(call), call]));
  const staying: PackedCall[] = [];
  if (left.size > 0) await lock(tx, [...left.values(), ...added.map(conversationOf)]);
  for (const [key, conversation] of left) {
    for (const call of await takeOut(tx, conversation)) {
      if (!gone.has(`${key}\n${requestIdOf(call.facts.id)}`)) staying.push(call);
    }
  }
  const calls = [...staying, ...added];
  for (const call of calls) left.delete(conversationKeyText(conversationOf(call)));
  if (left.size > 0)
    await tx
      .deleteFrom('conversation')
      .where(isAmongConversations('suite, id', [...left.values()]))
      .execute();
  await addCalls(tx, calls);
}
