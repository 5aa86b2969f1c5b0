import { expect, onTestFinished, test, vi } from 'vitest';
import { gradeConversation } from '../../../evals/online/judging.ts';
import { runToolLoop } from '../../../evals/suite/tool-loop.ts';
import { assistantRelease } from '../../../project/schema/suite.ts';
import { leanFetch } from '../../../providers/calls/fetch.ts';
import { ModelCaller } from '../../../providers/calls/model-caller.ts';
import type { Fault } from '../../../providers/reply.ts';
import { responses } from '../../../providers/wires/responses.ts';
import { RedactionError, Redactor } from '../../../traffic/redaction/redactor.ts';
import { RedactionRules } from '../../../traffic/redaction/rules.ts';
import type { PackedCall } from '../../../traffic/storage/packed.ts';
import { Packer } from '../../../traffic/storage/packer.ts';
import { Capacity } from '../../../util/capacity.ts';
import { cooperativeMap } from '../../../util/cooperative-map.ts';
import { isFastPattern, RegexTimeBudget, withRegexTimeout } from '../../../util/regex-timeout.ts';
import { scriptedProvider, toolCall } from '../../support/provider.ts';
import { smallSuite } from '../../support/suite.ts';
import { readBack, withMessages } from '../../support/traffic.ts';

test.for([
  [String.raw`\bM-\d{8}\b`, 100_000, true],
  [String.raw`^(?:yes|no)\b.*`, 300, true],
  [String.raw`\s+$`, 100_000, false],
  ['a*a*a*a*a*a*b', 100, false],
  ['a{1,}a{1,}a{1,}a{1,}b', 100, false],
  ['a{0,50}'.repeat(6), 100, false],
  [String.raw`\(?`.repeat(30), 30, false],
  ['(?:a|a)'.repeat(30), 30, false],
  ['(a+)+b', 30, false],
  [String.raw`(a)\1`, 30, false],
] as const)('/%s/ on %i characters is sure to be quick: %s', ([pattern, characters, quick]) => {
  expect(isFastPattern(pattern, characters)).toBe(quick);
});

test('a pattern that has failed three times rests, and others do not', () => {
  const overflow = vi.fn<() => number>(() => {
    throw new RangeError('Maximum call stack size exceeded');
  });
  for (let at = 0; at < 10; at++) expect(withRegexTimeout('deep', 0, overflow)).toBeUndefined();
  expect(overflow).toHaveBeenCalledTimes(3);
  expect(withRegexTimeout('other', 0, () => 1)).toBe(1);
});

test('a redaction pattern that is plainly endless is refused with the config', () => {
  expect(RedactionRules.safeParse({ patterns: { code: String.raw`(\w+\s?)+!` } }).error?.issues).toMatchObject([
    { path: ['patterns', 'code'], message: expect.stringContaining('runs out of time') },
  ]);
});

test('a text on which a redaction pattern runs out of time is refused, and the next is redacted', () => {
  const redactor = new Redactor('key', RedactionRules.parse({ patterns: { code: 'ref (x+)+y' } }));
  expect(() => redactor.messages([{ role: 'user', content: `ref ${'x'.repeat(60)}` }])).toThrow(RedactionError);
  expect(redactor.text('ref xxy')).toMatch(/^\[code:\w+\]$/);
});

test('a reply that cannot be redacted leaves its arm and fault in its conversation, which never passes', async () => {
  const redactor = new Redactor('key', { patterns: { code: 'id (x+)+y' } });
  const turn = (at: number, texts: string[], fault?: Fault) => {
    const messages = texts.map((content, n) => ({ role: n % 2 ? ('assistant' as const) : ('user' as const), content }));
    const route = { source: 'gateway', api: 'chat', arm: 'candidate', rolloutId: 'r' } as const;
    const facts = { ...route, id: `${at}`, at, ending: 'answered', fault } as const;
    const capture = { suite: 'shop', conversation: 'c', facts, reply: messages.pop(), messages, params: {} };
    return new Packer(redactor).packOrLoseText(capture);
  };
  const slow = ['Hi', 'Hello.', 'And?', `id ${'x'.repeat(60)}`];
  const [sound, lost] = [turn(1, ['Hi', 'Hello.']), turn(2, slow)];
  const stored = (...calls: PackedCall[]) => withMessages(readBack('shop', 'c', calls));
  expect(stored(lost)).toMatchObject({ arm: 'candidate', rolloutId: 'r', messages: [] });
  for (const both of [stored(sound, lost), stored(lost, sound)]) {
    expect(both).toMatchObject({ textLost: true, messages: stored(sound).messages });
    expect(await gradeConversation(undefined, undefined, both)).toHaveProperty('unscored');
  }
  expect(await gradeConversation(undefined, undefined, stored(sound, turn(2, slow, 'cut_off')))).toMatchObject({
    pass: false,
  });
});

test('uses that are each in time share their request’s deadline', () => {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (now += 20_000));
  onTestFinished(() => clock.mockRestore());
  const redactor = new Redactor('key', { patterns: { code: 'M-1' } }, { deadline: new RegexTimeBudget() });
  expect([redactor.text('one'), redactor.text('two')]).toEqual(['one', 'two']);
  expect(() => redactor.text('three')).toThrow(RedactionError);
});

test('other work is let in between slow items', async () => {
  const order: string[] = [];
  await cooperativeMap(['first', 'second'], (item) => {
    order.push(item);
    setImmediate(() => order.push('other'));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30);
  });
  expect(order).toEqual(['first', 'other', 'second']);
});

test('a text that is too long to redact is refused', () => {
  expect(() => new Redactor('key').text('a '.repeat(4_000_001))).toThrow(RedactionError);
});

test('what one suite redacted is not taken for another’s', () => {
  const text = `Write to jo@example.com.${' And so on.'.repeat(30)}`;
  expect(new Redactor('key', { keep: ['email'] }).text(text)).toBe(text);
  expect(new Redactor('key').text(text)).not.toContain('jo@');
});

test('an allowance runs out by count or by size, and comes back', () => {
  const allowance = new Capacity(2, 10);
  expect([8, 3, 2, 0].map((size) => allowance.tryAcquire(size))).toEqual([true, false, true, false]);
  allowance.release(8);
  expect(allowance.tryAcquire(8)).toBe(true);
});

test('a reply that is too large is not read to its end', async () => {
  const provider = await scriptedProvider((_call, response) => void response.end(Buffer.alloc(65 * 2 ** 20)));
  onTestFinished(provider.close);
  await expect(leanFetch(provider.url, { method: 'POST', body: '{}' })).rejects.toThrow(/max size/);
});

test('a model that calls tools by the thousand has failed, and none is run', async () => {
  const calls = Array.from({ length: 1001 }, (_, at) => toolCall('get_order', {}, `call_${at}`));
  const provider = await scriptedProvider(() => ({ tool_calls: calls }));
  onTestFinished(provider.close);
  const model = new ModelCaller(assistantRelease(smallSuite(provider.url), 'new-1'));
  const run = vi.fn<() => string>(() => 'done');
  const next = (sofar) => model.call({ messages: [{ role: 'user', content: 'Hi' }, ...sofar] });
  expect(await runToolLoop(next, run)).toMatchObject({
    fault: 'step_limit',
  });
  expect(run).not.toHaveBeenCalled();
});

test.for([
  { input: null, prompt: { id: 'pmpt_1' } },
  { input: [{ role: 'user', content: [{ type: 'input_image', text: null }] }] },
  { input: Array(200_000).fill(7), instructions: [], tools: [7], text: 7, reasoning: 'high' },
])('a Responses request gives its chain and its conversation, whatever else it holds (%#)', (rest) => {
  const state = responses.providerStateOf({ ...rest, previous_response_id: 'resp_1', conversation: { id: 'conv_1' } });
  expect([state.previous, state.conversation]).toEqual(['resp_1', 'conv_1']);
});

test('a Responses request with no input adds no message, and one whose input cannot be read has lost its text', () => {
  const read = (input: unknown) => responses.readRequest(JSON.parse(JSON.stringify({ input })))?.request.messages;
  expect([undefined, null, 7].map(read)).toEqual([[], [], undefined]);
});

test('a Responses request of very many calls, after a part with no text, is read whole', () => {
  const asked = { role: 'user', content: [{ type: 'input_image', text: null }] };
  const input = [asked, ...Array(120_000).fill({ type: 'function_call' })];
  expect(responses.readRequest({ input })?.request.messages).toMatchObject([
    { role: 'user' },
    { tool_calls: { length: 120_000 } },
  ]);
});
