import { describe, expect, test } from 'vitest';
import { type Message, textOf, toolUsesIn } from '../../../providers/message.ts';
import { makeRelease } from '../../../providers/release.ts';
import { MODEL_APIS } from '../../../providers/wires/apis.ts';
import { applyRelease, type RequestBody } from '../../../providers/wires/apply.ts';
import { readProviderError } from '../../../providers/wires/errors.ts';
import { parseReply, WIRES } from '../../../providers/wires/index.ts';
import type { ModelRequest } from '../../../providers/wires/wire.ts';
import { endingOf } from '../../../traffic/call.ts';
import { toolCall } from '../../support/provider.ts';
import { DIALECTS, type Said } from './dialects.ts';

// What every wire must do. `dialects.ts` says how each API's provider would put it.

const json = (value: unknown) => JSON.parse(JSON.stringify(value));
const question: Message = { role: 'user', content: 'Is the café’s 🥜 bar safe?' };
const schema = { type: 'object', properties: { id: { type: 'number' } } };
const tools = [{ type: 'function', function: { name: 'get', description: 'Gets.', parameters: schema, strict: true } }];
const format = { type: 'json_schema', json_schema: { name: 'answer', schema } };
const result = (id: string): Message => ({ role: 'tool', tool_call_id: id, content: `Result ${id}` });
const loop: Message[] = [
  question,
  {
    role: 'assistant',
    content: 'One moment.',
    tool_calls: [toolCall('get', { id: 1 }, 'a'), toolCall('get', {}, 'b')],
  },
  result('a'),
  result('b'),
];
const CALLS: Said['calls'] = [
  ['a', 'get', '{"id":1}'],
  ['b', 'get', '{"note":"é\\"🥜"}'],
];

describe.for(MODEL_APIS)('the %s wire', (api) => {
  const [wire, dialect] = [WIRES[api], DIALECTS[api]];
  const read = (said: Said) =>
    parseReply(api, { status: 200, streamed: false, text: JSON.stringify(dialect.whole(said)) });
  const sent = (request: ModelRequest): RequestBody => json(wire.writeRequest(request));

  test.for<[string, ModelRequest]>([
    ['instructions and a question', { messages: [{ role: 'system', content: 'Be brief.' }, question] }],
    ['a tool loop', { messages: loop, tools }],
    ['a question after a loop', { messages: [...loop, { role: 'assistant', content: 'No.' }, question], tools }],
    ['a question right after a tool’s result', { messages: [...loop, question], tools }],
    ['a required tool', { messages: [question], tools, tool_choice: 'required', parallel_tool_calls: false }],
    ['a named tool', { messages: [question], tools, tool_choice: { type: 'function', function: { name: 'get' } } }],
    ['a schema and an effort', { messages: [question], response_format: format, reasoning_effort: 'low' }],
  ])('reads back what it wrote of %s', ([, request]) => {
    const body = sent({ ...request, model: 'm' });
    const parsed = wire.readRequest(body);
    expect(wire.refusal(body)).toBeUndefined();
    expect(parsed?.request).toMatchObject(request);
    expect(parsed?.hostedTools).toBeFalsy();
    expect(wire.isRepeatable(body)).toBe(true);
    expect(sent(parsed?.request as ModelRequest)).toEqual(body);
  });

  test.for([{}, { messages: 1, input: 1 }, { messages: [null], input: [null] }])('survives the request %j', (body) => {
    expect(wire.refusal(body)?.code).toBe('invalid_request');
    expect(wire.readRequest(body)?.request.messages ?? []).toEqual([]);
    expect([wire.inSignedToolLoop(body), wire.userOf(body)]).toEqual([false, undefined]);
    expect(wire.portableRequests(body, 'An error')).toEqual([]);
  });

  test('applies a release’s prompt, tools and rules', () => {
    const release = makeRelease({
      provider: { baseUrl: '' },
      model: 'new',
      prompt: 'New rules for {{day}}.',
      templated: true,
      tools: [{ name: 'get', parameters: schema }],
      params: { drop: ['response_format'], rename: {}, set: { reasoning_effort: 'high' } },
    });
    const messages: Message[] = [{ role: 'system', content: 'Old rules for Monday.' }, question];
    const known = [{ name: '', template: 'Old rules for {{day}}.' }];
    const body = json(applyRelease(release, sent({ messages, response_format: format }), api, { known }));
    const request = wire.readRequest(body)?.request;
    expect(request).toMatchObject({
      model: 'new',
      messages: [{ role: 'system', content: 'New rules for Monday.' }, question],
      tools: [{ type: 'function', function: { name: 'get', parameters: schema } }],
      reasoning_effort: 'high',
    });
    expect(request?.response_format).toBeUndefined();
  });

  test.for<[string, Said, { ending: string; fault?: string }]>([
    ['an answer', { text: 'No, it’s 🥜.' }, { ending: 'answered' }],
    ['an answer after reasoning', { reasoning: 'It has nuts.', text: 'Enjoy it.' }, { ending: 'answered' }],
    ['reasoning alone', { reasoning: 'It has nuts.' }, { ending: 'answered', fault: 'empty' }],
    ['nothing', {}, { ending: 'answered', fault: 'empty' }],
    ['tool calls', { reasoning: 'I must look.', text: 'One moment.', calls: CALLS }, { ending: 'answered' }],
    ['an answer at the limit', { text: 'It is', ending: 'limit' }, { ending: 'cut_off', fault: 'cut_off' }],
    ['an unknown ending', { text: 'It is', ending: 'unknown' }, { ending: 'cut_off', fault: 'unknown_ending' }],
  ])('reads %s', ([, said, { ending, fault }]) => {
    const reply = read(said);
    expect({ ending: endingOf(reply), fault: reply?.fault, model: reply?.model }).toEqual({
      ending,
      fault,
      model: 'm',
    });
    expect(textOf(reply?.message as Message)).toBe(said.text ?? '');
    expect(toolUsesIn([reply?.message as Message])).toEqual(
      (said.calls ?? []).map(([, name, args]) => ({ name, arguments: JSON.parse(args) })),
    );
  });

  test('reads a policy block as an ending of its own', () => {
    expect(endingOf(read({ text: 'First, take', ending: 'blocked' }))).toBe('blocked');
    expect(endingOf(read({ ending: 'blocked' }))).toBe('blocked');
  });

  test('counts cached tokens as part of the input', () => {
    expect(read({ text: 'Yes' })?.usage).toEqual({ input: 100, cachedInput: 60, cacheWrite: 30, output: 20 });
  });

  test.for<Said>([
    { text: 'No, it’s 🥜.' },
    { reasoning: 'I must look.', text: 'One moment.', calls: CALLS },
    { text: 'It is', ending: 'limit' },
    { text: 'It is', ending: 'unknown' },
    { ending: 'blocked' },
  ])('reads a stream as it reads the whole reply, wherever the bytes are split: %j', (said) => {
    const bytes = Buffer.from(dialect.stream(said));
    const whole = JSON.stringify(read(said));
    const streamed = (at: number) => wire.streamReader().push(bytes.subarray(0, at)).push(bytes.subarray(at)).reply();
    const replies = new Set(Array.from(bytes, (_, at) => JSON.stringify(streamed(at))));
    expect([...replies].map((reply) => JSON.parse(reply))).toEqual([JSON.parse(whole)]);
  });

  test('takes no stream that stops early for a reply, and keeps its text', () => {
    const stream = dialect.stream({ text: 'It is safe' });
    const [before, begun] = [stream.indexOf('It is safe'), stream.indexOf('\n\n', stream.indexOf('It is safe')) + 2];
    const cut = stream.slice(0, begun);
    expect(wire.streamReader().push(cut).reply()).toBeUndefined();
    expect(wire.streamReader().push(cut).textSoFar()).toBe('It is safe');
    expect(wire.looksComplete(cut)).toBe(false);
    expect([wire.firstToken.test(stream.slice(0, before)), wire.firstToken.test(cut)]).toEqual([false, true]);

    const failed = wire.streamReader().push(cut + wire.errorEvent({ code: 'cut', message: 'It ended.' }));
    expect([failed.carriedError, failed.reply()]).toEqual([true, undefined]);
  });

  test('gives a model its signed reasoning back in a tool loop, and knows that such a loop is open', () => {
    const said = { reasoning: 'I must look.', calls: CALLS };
    const messages = [question, read(said)?.message as Message, result('a'), result('b')];
    expect(JSON.stringify(sent({ messages }))).toContain('"sealed"');
    expect(wire.inSignedToolLoop(sent({ messages }))).toBe(true);
    expect(wire.inSignedToolLoop(sent({ messages: loop }))).toBe(false);
    const later = [...messages, { role: 'assistant' as const, content: 'No.' }, question];
    expect(wire.inSignedToolLoop(sent({ messages: later }))).toBe(false);

    const [portable] = wire.portableRequests(sent({ messages }), dialect.signatureError);
    expect(JSON.stringify(portable)).not.toContain('"sealed"');
    expect(toolUsesIn(wire.readRequest(json(portable))?.request.messages ?? [])).toHaveLength(2);
  });

  test('writes an error that reads as one, and never as a reply', () => {
    const text = JSON.stringify(wire.errorBody({ status: 401, code: 'invalid_api_key', message: 'Use a token.' }));
    expect(readProviderError(401, text)).toMatchObject({ code: 'invalid_api_key', message: 'Use a token.' });
    for (const body of [text, '<html>', 'null', '{}'])
      expect(parseReply(api, { status: 200, streamed: false, text: body })).toBeUndefined();
  });
});
