import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Conversation, hasLostText, turnsOf } from '../../models/conversation.ts';
import { merge, mergeAll } from '../../models/merge.ts';
import { type Message, textOf } from '../../models/message.ts';

const ROLES = { s: 'system', u: 'user', a: 'assistant', t: 'tool' };

/** Each word is a message, whose first letter is its role. */
function request(words: string, at: number, rest: Partial<Conversation> = {}): Conversation {
  const messages = words.split(' ').map((content): Message => ({ role: ROLES[content[0]], content }));
  const parts = [{ id: `part-${at}`, at, count: messages.length }];
  return { suite: 'shop', id: 'c', source: 'gateway', messages, parts, params: {}, at, ...rest };
}

const wordsOf = (messages: Message[]) => messages.map(textOf).join(' ');
const merged = (requests: string[]) => requests.map((words, at) => request(words, at)).reduce(merge);

test.for([
  ['the whole history', ['s u1 a1', 's u1 a1 u2 a2'], 's u1 a1 u2 a2'],
  ['a window', ['s u1 a1', 's u1 a1 u2 a2', 's u2 a2 u3 a3'], 's u1 a1 u2 a2 u3 a3'],
  ['only the new turn', ['s u1 a1', 's t1 a2', 's u2 a3'], 's u1 a1 t1 a2 u2 a3'],
  ['the same words twice', ['u1 a1', 'u1 a1 u1 a1'], 'u1 a1 u1 a1'],
  ['a new turn that repeats the one before', ['u1 a1', 'uYes a2', 'uYes a3'], 'u1 a1 uYes a2 uYes a3'],
  ['a new turn that repeats the opening', ['uHi a1', 'u2 a2', 'uHi a3'], 'uHi a1 u2 a2 uHi a3'],
  ['a first reply that is asked for again', ['u1 a1', 'u1 a2'], 'u1 a2'],
  ['a first tool loop that is run again', ['u1 a1', 'u1 a1 t1 a2', 'u1 a3'], 'u1 a3'],
  ['a later reply that is asked for again', ['u1 a1 u2 a2', 'u1 a1 u2 a3'], 'u1 a1 u2 a3'],
  ['an edited question', ['u1 a1 u2 a2', 'u1 a1 u3 a3'], 'u1 a1 u3 a3'],
  ['a history that is sent again after an error', ['u1 a1', 'u1 a1 u2', 'u1 a1 u2 a2'], 'u1 a1 u2 a2'],
  ['a new turn that is sent again after errors', ['u1 a1', 'u2', 'u2', 'u2 a2'], 'u1 a1 u2 a2'],
  ['results that are sent again after an error', ['s u1 a1', 's t1 t2', 's t1 t2 a2'], 's u1 a1 t1 t2 a2'],
  ['another question after an error', ['u1 a1', 'u2', 'u3 a3'], 'u1 a1 u2 u3 a3'],
] as const)('%s', ([, requests, expected]) => {
  expect(wordsOf(merged([...requests]).messages)).toBe(expected);
});

test('each turn is replayed with the system message that it was sent with', () => {
  const { messages } = merged(['s1 u1 a1', 's2 u1 a1 u2 a2', 's2 u1 a1 u2 a2 u3 a3']);
  expect(turnsOf(messages).map(({ history }) => wordsOf(history))).toEqual([
    's1 u1',
    's2 u1 a1 u2',
    's2 u1 a1 u2 a2 u3',
  ]);
});

test('a conversation keeps its first arm and fault, unless it goes on into a canary', () => {
  const before = request('u1 a1', 0, { arm: 'baseline', fault: 'empty' });
  const inCanary = request('u2 a2', 1, { arm: 'candidate', rolloutId: 'r' });
  const failed = request('u3', 2, { arm: 'candidate', rolloutId: 'r', fault: 'error' });
  const after = request('u4 a4', 3, { arm: 'baseline' });
  expect(merge(before, inCanary)).toMatchObject({ arm: 'candidate', rolloutId: 'r', fault: undefined });
  expect([before, inCanary, failed, after].reduce(merge)).toMatchObject({
    arm: 'candidate',
    rolloutId: 'r',
    fault: 'error',
  });
});

test('every kind of app gives each message once, in any order and with repeats', () => {
  const deliveries = fc
    .record({
      asked: fc.array(fc.constantFrom('u', 't'), { maxLength: 7 }),
      turnsSent: fc.constantFrom(1, 2, 3, Infinity),
      system: fc.constantFrom([], ['s']),
    })
    .chain(({ asked, turnsSent, system }) => {
      const turns = ['u', ...asked].map((role, at) => `${role}${at} a${at}`);
      const requests = turns.map((_, at) =>
        request([...system, ...turns.slice(Math.max(0, at + 1 - turnsSent), at + 1)].join(' '), at, {
          usage: { input: 10, output: 1 },
        }),
      );
      return fc.record({
        whole: fc.constant([...system, ...turns].join(' ')),
        count: fc.constant(turns.length),
        arrivals: fc
          .subarray(requests)
          .chain((again) =>
            fc.shuffledSubarray([...requests, ...again], { minLength: requests.length + again.length }),
          ),
      });
    });
  fc.assert(
    fc.property(deliveries, ({ whole, count, arrivals }) => {
      const half = Math.ceil(arrivals.length / 2);
      const inBatches = mergeAll([
        arrivals.slice(0, half).reduce(merge),
        ...arrivals.slice(half).sort((a, b) => a.at - b.at),
      ]);
      for (const { messages, usage, parts } of [arrivals.reduce(merge), inBatches]) {
        expect([wordsOf(messages), usage?.output]).toEqual([whole, count]);
        expect(parts.reduce((sum, part) => sum + part.count, 0)).toBe(messages.length);
      }
    }),
    { seed: 7, numRuns: 2000 },
  );
});

test('an id that is used for ever stops growing and ageing, is marked, and still takes a fault', () => {
  const full = merged(Array.from({ length: 2010 }, (_, at) => `u${at} a${at}`));
  expect([full.parts.length, full.messages.length, full.at, hasLostText(full)]).toEqual([2000, 4000, 1999, true]);
  expect(merge(full, request('u', 3000, { fault: 'error' }))).toEqual({ ...full, fault: 'error' });
});
