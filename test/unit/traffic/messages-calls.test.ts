import { expect, test } from 'vitest';
import { packExchange } from '../../../gateway/recorder/exchange.ts';
import { WIRES } from '../../../providers/wires/index.ts';
import { Redactor } from '../../../traffic/redaction/redactor.ts';
import { appendCalls, unpackCalls } from '../../../traffic/storage/packed.ts';
import { Packer } from '../../../traffic/storage/packer.ts';
import { turnsOf } from '../../../traffic/turns.ts';
import { messagesEvents } from '../../support/messages-events.ts';

const CACHED = { cache_control: { type: 'ephemeral' } };
const thinking = { type: 'thinking', thinking: 'SECRET thought', signature: 'SECRET-signature' };
const use = { type: 'tool_use', id: 'a', name: 'find', input: { email: 'secret@example.com' } };
const result = { type: 'tool_result', tool_use_id: 'a', content: 'No secret@example.com', is_error: true };
const citations = [{ type: 'char_location', cited_text: 'SECRET passage' }];
const usage = { input_tokens: 10, cache_read_input_tokens: 90, output_tokens: 5 };

function pack(messages: object[], content: { type: string }[], at = 0) {
  const body = { model: 'shop', max_tokens: 99, system: 'Help.', metadata: { user_id: 'SECRET-user' }, messages };
  const reply = { status: 200, streamed: true, text: messagesEvents({ content, stop_reason: 'end_turn', usage }) };
  const [labels, facts] = [{ user: WIRES.messages.userOf(body) }, { id: `call-${at}`, at }];
  const request = JSON.stringify(body);
  return packExchange({ api: 'messages', suite: 'shop', request, reply, abandoned: false, labels, facts }, packer);
}

const packer = new Packer(new Redactor('key'));
const answer = [thinking, { type: 'text', text: 'None.', citations }];
const history = [
  { role: 'user', content: 'Find me' },
  { role: 'assistant', content: [thinking, use] },
  { role: 'user', content: [result] },
  { role: 'assistant', content: answer },
];
const cached = (block: object) => ({ role: 'user', content: [{ ...block, ...CACHED }] });

test('a conversation on Messages holds each message once, though its cache breakpoint moves', () => {
  const packed = [
    pack([cached({ type: 'text', text: 'Find me' })], [thinking, use], 0),
    pack([...history.slice(0, 2), cached(result)], answer, 1),
    pack([...history, cached({ type: 'text', text: 'Thanks' })], answer, 2),
  ];
  const { added } = appendCalls([], packed);
  // The first holds the prompt, the parameters, the question and its reply. The last reply repeats the one before.
  expect(added.map(({ texts }) => texts.length)).toEqual([4, 2, 1]);
  expect(packed.slice(1).map(({ thread }) => thread?.continues)).toEqual(
    packed.slice(0, 2).map(({ thread }) => thread?.ends),
  );
  expect(JSON.stringify(packed)).not.toMatch(/secret/i);

  const calls = unpackCalls(added.map(({ head, texts }) => ({ head, texts: texts.map((text) => JSON.parse(text)) })));
  expect(turnsOf(calls).map((turn) => [turn.kind, turn.calls.length])).toEqual([
    ['opening', 2],
    ['follow_up', 1],
  ]);
  expect(calls[1]).toMatchObject({ user: expect.any(String), usage: { input: 100, cachedInput: 90, output: 5 } });
  expect(WIRES.messages.writeRequest(calls[1].request).messages).toEqual([
    history[0],
    { role: 'assistant', content: [{ ...use, input: { email: expect.stringMatching(/^\[email:/) } }] },
    { role: 'user', content: [{ ...result, content: expect.stringMatching(/^No \[email:/) }] },
  ]);
});

const document = { type: 'document', title: 'SECRET', source: { type: 'text', data: 'SECRET' } };

test.for<[string, object]>([
  ['a document', { role: 'user', content: [document] }],
  [
    'an image',
    { role: 'user', content: [{ type: 'image', source: { type: 'url', url: 'https://example.com/SECRET' } }] },
  ],
  ['a document in a tool’s result', { role: 'user', content: [{ ...result, content: [document] }] }],
  [
    'a search result',
    { role: 'user', content: [{ type: 'search_result', content: [{ type: 'text', text: 'SECRET' }] }] },
  ],
  ['hidden thinking', { role: 'assistant', content: [{ type: 'redacted_thinking', data: 'SECRET' }] }],
  ['the provider’s own search', { role: 'assistant', content: [{ type: 'server_tool_use', input: { q: 'SECRET' } }] }],
])('nothing in %s is stored', ([, message]) => {
  const packed = pack([message], answer);
  expect(packed.facts.textLost).toBeUndefined();
  expect(JSON.stringify(packed)).not.toMatch(/secret/i);
});
