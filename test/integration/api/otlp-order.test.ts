import fc from 'fast-check';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { deleteSpansBefore } from '../../../store/traffic/spans.ts';
import { checkedSuite } from '../../support/checked-project.ts';
import {
  anyValue,
  CHAT,
  detailsEvent,
  messageAttributes,
  type Receiver,
  span,
  startReceiver,
} from '../../support/otlp.ts';

let receiver: Receiver;
beforeAll(async () => {
  receiver = await startReceiver('shop', 'bank');
});
beforeEach(() => receiver.clear());
afterAll(() => receiver.stop());

const SHOP = { 'service.name': 'shop' };
const TALK = ['I am ann@example.com', 'Hello.', 'Any oats?', 'Yes.', 'And milk?', 'No.', 'Rice?', 'Soon.'];
const upTo = (turn: number) => messageAttributes(...TALK.slice(0, 2 * turn));

/** A session of two traces, two sessions in one trace, a trace with no session, and one whose root never comes. */
function traffic() {
  const labels = { 'session.id': 'ann', 'user.id': 'ann@example.com', 'changeover.category': 'delivery' };
  const [first, second, batch, plain] = [span(labels), span(labels), span({ 'changeover.suite': 'bank' }), span({})];
  const step = span({}, first);
  const [logged, streamed] = [span(CHAT, step, 2), span(CHAT, second, 4)];
  const jobs = ['job-1', 'job-2'].map((id) => span({ 'gen_ai.conversation.id': id }, batch));
  const { 'gen_ai.input.messages': input, 'gen_ai.output.messages': output } = upTo(3);
  const outer = span({ ...CHAT, ...upTo(1) }, plain);
  return [
    first,
    second,
    batch,
    plain,
    step,
    logged,
    streamed,
    outer,
    ...jobs,
    span({ ...CHAT, ...upTo(1) }, step, 0),
    detailsEvent(logged, upTo(2), 2),
    detailsEvent(streamed, { 'gen_ai.input.messages': input }, 4),
    detailsEvent(streamed, { 'gen_ai.output.messages': [{ role: 'assistant', parts: [{ type: 'reasoning' }] }] }, 5),
    detailsEvent(streamed, { 'gen_ai.output.messages': output }, 6),
    span({ ...CHAT, ...upTo(4) }, second, 7),
    ...jobs.map((job, at) => span({ ...CHAT, ...messageAttributes(`Job ${at}`, 'Done.') }, job, at)),
    span({ ...CHAT, ...upTo(1) }, outer),
    span({ ...CHAT, ...upTo(1) }, span({})),
  ];
}

async function send(records: object[]) {
  const [logs, spans] = [true, false].map((wanted) => records.filter((record) => 'eventName' in record === wanted));
  await Promise.all([logs.length && receiver.logs(logs), spans.length && receiver.spans(spans, SHOP)]);
}

test('any order, repetition and split of spans and events ends in the same conversations', async () => {
  const records = traffic();
  await send(records);
  const expected = await receiver.stored();
  expect(expected.map(({ suite, usage }) => `${suite} ${usage?.input}`).sort()).toEqual([
    'bank 1000',
    'bank 1000',
    'shop 1000',
    'shop 1000',
    'shop 4000',
  ]);
  const ann = expected.find(({ id }) => id === 'ann');
  expect(ann).toMatchObject({ category: 'delivery', latencyMs: 4000, user: expect.stringMatching(/^[\da-f]{24}$/) });
  expect(ann?.messages.map(({ content }) => content)).toEqual([expect.stringContaining('[email:'), ...TALK.slice(1)]);

  const deliveries = fc
    .subarray(records, { maxLength: 6 })
    .map((again) => [...records, ...again])
    .chain((all) => fc.shuffledSubarray(all, { minLength: all.length }));
  const sizes = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 30, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(deliveries, sizes, async (shuffled, split) => {
      await receiver.clear();
      const left = [...shuffled];
      for (const size of split) {
        if (left.length === 0) break;
        await send(left.splice(0, size));
        expect(await receiver.held()).not.toContain('ann@example.com');
      }
      expect(await receiver.stored()).toEqual(expected);
    }),
    { seed: 7, numRuns: 25, endOnFailure: true },
  );
});

test('a call is stored at once under its trace id, and its text is no longer held once its trace is whole', async () => {
  const root = span({ 'session.id': 'late' });
  await receiver.spans([span({ ...CHAT, ...messageAttributes('Any oats?', 'Yes.') }, root)], SHOP);
  expect(await receiver.stored()).toMatchObject([{ id: root.traceId, traceId: root.traceId }]);
  await receiver.spans([root], SHOP);
  expect(await receiver.stored()).toMatchObject([{ id: 'late', traceId: root.traceId }]);
  expect(await receiver.held()).not.toContain('oats');
});

test('messages logged one by one keep their order and their repeats, across requests and retries', async () => {
  const call = span(CHAT);
  const logged = (name: string, body: object) => ({
    ...detailsEvent(call, { 'event.name': `gen_ai.${name}` }),
    eventName: '',
    body: anyValue(body),
  });
  const [yes, sure] = [logged('user.message', { content: 'Yes' }), logged('assistant.message', { content: 'Sure?' })];
  await receiver.spans([call], SHOP);
  for (const batch of [
    [yes, sure],
    [yes, sure],
    [yes, logged('choice', { index: 0, message: { content: 'Done.' } })],
  ])
    await receiver.logs(batch);
  expect((await receiver.stored())[0].messages.map(({ content }) => content)).toEqual(['Yes', 'Sure?', 'Yes', 'Done.']);
});

test('a call waits for the parent that names its suite, and is rejected if none does', async () => {
  const [named, nameless] = [span({ 'changeover.suite': 'bank' }), span({})];
  const calls = [named, nameless].map((parent) => span({ ...CHAT, ...upTo(1) }, parent));
  expect((await receiver.spans(calls)).partialSuccess).toMatchObject({ rejectedSpans: '0' });
  expect(await receiver.held()).not.toContain('ann@example.com');
  expect((await receiver.spans([named, nameless])).partialSuccess).toEqual({
    rejectedSpans: '1',
    errorMessage: expect.stringContaining('changeover.suite'),
  });
  expect(await receiver.stored()).toMatchObject([{ suite: 'bank', id: named.traceId }]);
});

test.each([
  ['the span', { 'changeover.suite': 'bank' }, { 'changeover.suite': 'shop' }, 'shop'],
  ['the resource', {}, { 'changeover.suite': 'bank' }, 'shop'],
  ['the header', {}, SHOP, 'bank'],
  ['the service', {}, { 'service.name': 'bank' }, ''],
])('%s names the suite', async (_name, own, resource, header) => {
  await receiver.spans([span({ ...CHAT, ...upTo(1), ...own })], resource, { 'x-changeover-suite': header });
  expect(await receiver.stored()).toMatchObject([{ suite: 'bank' }]);
});

test("text whose suite is not yet known is held without what any suite's patterns match", async () => {
  const suite = checkedSuite(receiver.provider.url, 'vault');
  suite.config.traffic.redact = { patterns: { box: 'BOX-\\d+' } };
  await receiver.admin.apply(suite);
  const root = span({ 'changeover.suite': 'vault' });
  await receiver.spans([span({ ...CHAT, ...messageAttributes('Open BOX-12', 'No.') }, root)]);
  expect(await receiver.held()).not.toContain('BOX-12');
  await receiver.spans([root]);
  expect((await receiver.stored())[0].messages[0].content).toMatch(/^Open \[box:\w{12}\]$/);
});

test('held text goes with its conversation, and by age', async () => {
  const waiting = (text: string) => span({ ...CHAT, ...messageAttributes(text, 'Yes.') }, span({}));
  await receiver.spans([waiting('Any oats?')], SHOP);
  await receiver.db.deleteFrom('conversation').execute();
  expect(await receiver.held()).toBe('[]');

  await receiver.spans([waiting('Any rice?')], SHOP);
  await deleteSpansBefore(receiver.db, new Date(Date.now() - 60_000));
  expect(await receiver.held()).toContain('rice');
  await deleteSpansBefore(receiver.db, new Date(Date.now() + 60_000));
  expect(await receiver.held()).toBe('[]');
  expect(await receiver.stored()).toHaveLength(1);
});
