import { sql } from 'kysely';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { moveCalls, saveCalls } from '../../../store/traffic/calls.ts';
import { deleteConversations, deleteTrafficBefore } from '../../../store/traffic/deletion.ts';
import type { CallFacts } from '../../../traffic/call.ts';
import { MAX_CALLS, MAX_CONVERSATION_CHARACTERS } from '../../../traffic/conversation.ts';
import { Redactor } from '../../../traffic/redaction/redactor.ts';
import { Packer } from '../../../traffic/storage/packer.ts';
import { checkedSuite } from '../../support/checked-project.ts';
import { type ControlPlane, startControlPlane } from '../../support/gateway.ts';
import { storedIn } from '../../support/traffic.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
  for (const suite of ['shop', 'bank']) await plane.client.apply(checkedSuite('http://provider.invalid/v1', suite));
});
beforeEach(() => plane.db.deleteFrom('conversation').execute());
afterAll(() => plane.stop());

const packer = new Packer(new Redactor('key'));
const START = Date.now() - 86_400_000;

/** The user and the model speak in turn, and the last text is the reply. */
function call(conversation: string | undefined, second: number, texts: string[], facts: Partial<CallFacts> = {}) {
  const messages = texts.map((content, at) => ({ role: at % 2 ? ('assistant' as const) : ('user' as const), content }));
  return packer.pack({
    suite: 'shop',
    conversation,
    redacted: true,
    facts: {
      id: `c${second}`,
      at: START + 1000 * second,
      source: 'gateway',
      api: 'chat',
      ending: 'answered',
      ...facts,
    },
    reply: messages.pop(),
    messages,
    params: {},
  });
}

/** The conversation of each row. */
async function rowsOf(table: 'call' | 'thread_link', suite = 'shop') {
  const { rows } = await sql<{ conversationId: string }>`
    select conversation_id from ${sql.table(table)} where suite = ${suite} order by 1`.execute(plane.db);
  return rows.map(({ conversationId }) => conversationId);
}

test.for<[string, () => Promise<unknown>]>([
  [
    'deleting conversations',
    () => Promise.all(['c1', 'named'].map((id) => deleteConversations(plane.db, 'shop', { id }))),
  ],
  ['deleting a user', () => deleteConversations(plane.db, 'shop', { user: 'jo' })],
  ['retention', () => deleteTrafficBefore(plane.db, 'shop', new Date(START + 5000))],
])('%s removes their every call and thread link, and no other', async ([, remove]) => {
  const calls = [
    call(undefined, 1, ['Hi', 'Hello.'], { user: 'jo' }),
    call(undefined, 2, ['Hi', 'Hello.', 'Oats?', 'Yes.'], { user: 'jo' }),
    call('named', 3, ['Hi', 'Hello.'], { user: 'jo' }),
    call('named', 4, ['A title?', 'Greetings']),
    call(undefined, 9, ['Hi', 'Hello.'], { user: 'al' }),
  ];
  await saveCalls(plane.db, [...calls, ...calls.map((one) => ({ ...one, suite: 'bank' }))]);
  const before = [
    ['c1', 'c1', 'c9', 'named', 'named'],
    ['c1', 'c1', 'c9'],
  ];
  expect([await rowsOf('call'), await rowsOf('thread_link')]).toEqual(before);

  await remove();
  expect([await rowsOf('call'), await rowsOf('thread_link')]).toEqual([['c9'], ['c9']]);
  expect([await rowsOf('call', 'bank'), await rowsOf('thread_link', 'bank')]).toEqual(before);
  expect(await storedIn(plane.db, 'shop')).toMatchObject([
    { id: 'c9', messages: [{ content: 'Hi' }, { content: 'Hello.' }] },
  ]);
});

const summary = () => plane.db.selectFrom('conversation').selectAll().executeTakeFirstOrThrow();
const asked = (second: number, length = 1, facts = {}) =>
  call('long', second, [`${second} ${'x'.repeat(length)}`, 'Yes.'], facts);

test.for([
  ['calls', MAX_CALLS, 1],
  ['text', 16, MAX_CONVERSATION_CHARACTERS / 16],
] as const)(
  'a conversation that is full of %s stops growing and ageing, is marked, and takes a fault',
  async ([, count, length]) => {
    const calls = Array.from({ length: count }, (_, second) => asked(second, length));
    await saveCalls(plane.db, calls.slice(0, -1));
    await saveCalls(plane.db, calls.slice(-2));
    const full = await summary();
    expect(full).toMatchObject({ callCount: count, textLost: false, fault: null });

    await saveCalls(plane.db, [asked(5000)]);
    expect(await summary()).toEqual({ ...full, callCount: count + 1, textLost: true });
    await saveCalls(plane.db, [asked(5001, 1, { fault: 'empty' }), asked(5002, 1, { fault: 'error' })]);
    expect(await summary()).toEqual({ ...full, callCount: count + 2, textLost: true, fault: 'empty' });
    // One call with no text stands for all that were left out, and one for their first fault.
    await saveCalls(plane.db, [asked(5003), asked(5004, 1, { fault: 'error' })]);
    expect(await rowsOf('call')).toHaveLength(count + 2);

    // A late span can move a call out, which makes room, and brings back nothing that was left out.
    await plane.db.transaction().execute((tx) => moveCalls(tx, [{ suite: 'shop', id: 'long', callId: 'c1' }], []));
    await saveCalls(plane.db, [asked(5005)]);
    expect(await summary()).toMatchObject({ textLost: true, fault: 'empty' });
  },
);

test('a long history that is trimmed for each call counts toward a conversation’s size', async () => {
  const [first] = [
    call(
      'long',
      0,
      Array.from({ length: 4000 }, (_, at) => `${at}`),
    ),
  ];
  const { facts, layout } = first;
  const trimmed = Array.from({ length: 400 }, (_, at) => ({
    ...first,
    facts: { ...facts, id: `c${at}` },
    layout: { ...layout, history: layout.history.slice(at) },
    texts: at === 0 ? first.texts : [],
  }));
  await saveCalls(plane.db, trimmed);
  const size = sql<number>`sum(length(head::text) + length(texts::text))::int`;
  const { bytes } = await plane.db.selectFrom('call').select(size.as('bytes')).executeTakeFirstOrThrow();
  expect(bytes).toBeLessThan(1.1 * MAX_CONVERSATION_CHARACTERS);
  expect(await summary()).toMatchObject({ textLost: true });
});
