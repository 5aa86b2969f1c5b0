import { describe, expect, test } from 'vitest';
import { ChatStream } from '../../../providers/wires/chat-stream.ts';
import { DONE, delta, event } from '../../support/events.ts';
import { toolCall } from '../../support/provider.ts';

function read(events: string[], size: number) {
  const reader = new ChatStream();
  const bytes = Buffer.from(events.join(''));
  for (let at = 0; at < bytes.length; at += size) reader.push(bytes.subarray(at, at + size));
  return reader.reply();
}

const text = (content: string) => delta({ content });
const finish = (reason: string) => delta({}, reason) + DONE;
const opens = (index: number | undefined, id: string, name: string) =>
  delta({ tool_calls: [{ index, id, function: { name, arguments: '' } }] });
const adds = (index: number | undefined, piece: string, id?: string) =>
  delta({ tool_calls: [{ index, id, function: { arguments: piece } }] });

const TWO_CALLS = {
  fault: undefined,
  message: { tool_calls: [toolCall('search', { q: 'crème 🍮' }, 'a'), toolCall('get_order', { id: 7 }, 'b')] },
};
const inTurn = (index: number | undefined) => [
  opens(index, 'a', 'search'),
  adds(index, '{"q":"crème 🍮"}'),
  opens(index, 'b', 'get_order'),
  adds(index, '{"id":7}'),
  finish('tool_calls'),
];

const REPLIES: Record<string, [events: string[], reply: object]> = {
  text: [[text('Crème '), text('🍮'), finish('stop')], { message: { content: 'Crème 🍮' }, fault: undefined }],
  'the model and the usage': [
    [
      event({ model: 'old-2026-06', choices: [] }),
      delta({ content: 'Yes' }, 'stop'),
      event({ model: '', choices: [], usage: { prompt_tokens: 1000, completion_tokens: 200 } }),
    ],
    { model: 'old-2026-06', usage: { input: 1000, output: 200 } },
  ],
  'comments and CRLF': [
    [': ping\n\n', text('Yes'), finish('stop')].map((one) => one.replaceAll('\n', '\r\n')),
    { message: { content: 'Yes' } },
  ],
  'the first of two choices': [
    [text('Yes'), event({ choices: [{ index: 1, delta: { content: 'No' } }] }), finish('stop')],
    { message: { content: 'Yes' } },
  ],
  'a refusal': [
    [delta({ refusal: 'I cannot ' }), delta({ refusal: 'help.' }), finish('stop')],
    { message: { content: null, refusal: 'I cannot help.' }, fault: undefined },
  ],
  'tool calls that interleave': [
    [
      opens(0, 'a', 'search'),
      opens(1, 'b', 'get_order'),
      adds(0, '{"q":"crè'),
      adds(1, '{"id":7}'),
      adds(0, 'me 🍮"}'),
      finish('tool_calls'),
    ],
    TWO_CALLS,
  ],
  'tool calls that share an index': [inTurn(0), TWO_CALLS],
  'tool calls with no index': [inTurn(undefined), TWO_CALLS],
  'tool calls that share an index and interleave by id': [
    [
      opens(0, 'a', 'search'),
      opens(0, 'b', 'get_order'),
      adds(0, '{"q":"crème 🍮"}', 'a'),
      adds(0, '{"id":7}', 'b'),
      finish('tool_calls'),
    ],
    TWO_CALLS,
  ],
  'broken arguments': [
    [opens(0, 'a', 'search'), adds(0, '{"q":'), finish('tool_calls')],
    { fault: 'invalid_tool_arguments' },
  ],
  'an answer that ran out of tokens': [[text('It has'), finish('length')], { fault: 'cut_off' }],
  'an empty answer': [[finish('stop')], { fault: 'empty' }],
};

const NO_REPLY: Record<string, string[]> = {
  nothing: [],
  HTML: ['<html>Bad gateway</html>\n\n'],
  'no finish reason': [text('It has')],
  'a cut inside the last event': [text('It has'), delta({}, 'stop').slice(0, -10)],
  'an error event': [text('It has'), event({ error: { message: 'Overloaded.' } }), finish('stop')],
  'a finish reason of error': [text('It has'), finish('error')],
};

// One byte at a time splits every character and every line ending.
describe.for([1, 65_536])('a stream in pieces of %i bytes', (size) => {
  test.for(Object.keys(REPLIES))('is rebuilt with %s', (name) => {
    const [events, reply] = REPLIES[name];
    expect(read(events, size)).toMatchObject(reply);
  });

  test.for(Object.keys(NO_REPLY))('is no reply with %s', (name) => {
    expect(read(NO_REPLY[name], size)).toBeUndefined();
  });
});

test('an event over the limit is given up on when the stream comes whole, too', () => {
  expect(read([text('x'.repeat(17 * 2 ** 20)), finish('stop')], Infinity)).toBeUndefined();
  const long = '🍮'.repeat(100_000);
  expect(read([': ping\r\n', text(long), finish('stop')], Infinity)?.message.content).toBe(long);
});

test('an event with no end is given up on, and does not throw', () => {
  expect(read([`data: ${'x'.repeat(20 * 2 ** 20)}\n\n`, text('Yes'), finish('stop')], 2 ** 20)).toBeUndefined();
});
