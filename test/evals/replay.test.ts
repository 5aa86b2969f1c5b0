import { expect, onTestFinished, test, vi } from 'vitest';
import { readTools } from '../../evals/shadow/reads.ts';
import { type Replay, replay, type Shadow } from '../../evals/shadow/replay.ts';
import { assistantRelease } from '../../evals/suite.ts';
import { Caller } from '../../models/caller.ts';
import { Redactor } from '../../models/redaction/redactor.ts';
import { type Script, scriptedProvider, tagged, toolCall, wordJudge } from '../support/provider.ts';
import { smallSuite } from '../support/suite.ts';

const LOOK_UP = toolCall('get_order', { id: 7 }, 'a');
const CANCEL = toolCall('cancel_order', { id: 7 }, 'b');
const RECORDED = [
  { role: 'user', content: 'Cancel order 7' },
  { role: 'assistant', content: null, tool_calls: [LOOK_UP, CANCEL] },
  { role: 'tool', tool_call_id: 'b', content: 'cancelled' },
  { role: 'tool', tool_call_id: 'a', content: '{"status":"packing"}' },
  { role: 'assistant', content: 'It is cancelled.' },
];

/** The candidate gives these replies in turn. */
async function shadowed(
  replies: (string | object)[],
  messages: object[] = RECORDED,
  judge: Script = wordJudge,
  own: Partial<Shadow> = {},
) {
  const provider = await scriptedProvider((call, response) => {
    const reply = call.body.model === 'judge-1' ? judge : replies.shift();
    return typeof reply === 'function' ? reply(call, response) : reply;
  });
  onTestFinished(provider.close);
  const suite = smallSuite(
    provider.url,
    {},
    { tools: [{ name: 'get_order', effect: 'read' }, { name: 'cancel_order' }] },
  );
  const [candidate, judging] = ['new-1', 'judge-1'].map((model) => new Caller(assistantRelease(suite, model)));
  const conversation = {
    suite: 'shop',
    id: 'c',
    source: 'json' as const,
    parts: [],
    messages: messages as never,
    params: { temperature: 0.3 },
    at: 0,
  };
  return {
    provider,
    ...((await replay(
      { candidate, judge: judging, reads: readTools(suite.tools), redactor: new Redactor('key'), ...own },
      conversation,
      undefined,
    )) as Replay),
  };
}

test('answers each of two calls from the recording, and pays no judge for the same answer', async () => {
  const { outcome, provider } = await shadowed([
    {
      tool_calls: [
        { ...LOOK_UP, id: 'x' },
        { ...CANCEL, id: '' },
      ],
    },
    'It is cancelled.',
  ]);
  const { messages, temperature } = provider.calls[1].body;
  expect(messages.slice(-2)).toEqual([
    { role: 'tool', tool_call_id: 'x', content: '{"status":"packing"}' },
    { role: 'tool', tool_call_id: 'call_0_1', content: 'cancelled' },
  ]);
  expect([outcome, temperature, provider.calls.length]).toEqual(['tie', 0.3, 2]);
});

test.for([
  [
    'another order',
    [{ tool_calls: [toolCall('cancel_order', { id: 8 })] }],
    { name: 'cancel_order', arguments: { id: 8 } },
  ],
  [
    'the same order twice',
    [{ tool_calls: [CANCEL] }, { tool_calls: [CANCEL] }],
    { name: 'cancel_order', arguments: { id: 7 } },
  ],
  ['a tool that nobody declared', [{ tool_calls: [toolCall('refund', {})] }], { name: 'refund', arguments: {} }],
] as const)('records a write on %s as a divergence', async ([, replies, call]) => {
  expect((await shadowed([...replies, 'Done.'])).turns[0].writes[0]).toMatchObject({
    name: call.name,
    candidate: call.arguments,
  });
});

test('redacts arguments that look like a message as it does any others', async () => {
  const note = { tool_calls: [toolCall('add_note', { role: 'user', content: 'x', to: 'jo@example.com' })] };
  const recorded = new Redactor('key').messages([
    { role: 'user', content: 'Note it' },
    { role: 'assistant', ...note },
    { role: 'tool', content: 'noted' },
    { role: 'assistant', content: 'Done.' },
  ]);
  const { turns } = await shadowed([note, note, 'Done.'], recorded);
  expect(turns[0].writes).toMatchObject([
    { candidate: { to: expect.stringMatching(/^\[email:/) }, baseline: undefined },
  ]);
});

test('shows the judge both orders, and counts a preference for the first as a tie', async () => {
  const { outcome, provider } = await shadowed(['Done.'], RECORDED, () => '{"winner": "A"}');
  const firsts = provider.callsTo('judge-1').map((call) => tagged(call, 'answer_a')?.includes('Done.'));
  expect([outcome, firsts]).toEqual(['tie', [false, true]]);
});

test('gives every turn the recorded history, and makes one observation of them', async () => {
  const messages = ['One?', 'WRONG.', 'Two?', 'Right.', 'Three?', 'Right.'].map((content, at) => ({
    role: at % 2 ? 'assistant' : 'user',
    content,
  }));
  const { outcome, turns, provider } = await shadowed(['Better.', 'WRONG.', 'WRONG.'], messages);
  expect(provider.callsTo('new-1')[2].body.messages.slice(1)).toEqual(messages.slice(0, 5));
  expect([outcome, ...turns.map(({ comparison }) => comparison?.outcome)]).toEqual(['loss', 'win', 'loss', 'loss']);
});

test('counts an empty answer as a loss, and no win over a recording that stops short', async () => {
  expect((await shadowed([''])).outcome).toBe('loss');
  expect((await shadowed(['Done.'], RECORDED.slice(0, 4))).outcome).toBe('unfinished');
});

test('scores a 429 and then an answer as it would a clean run', async () => {
  const throttled: Script = (_call, response) => void response.writeHead(429, { 'retry-after': '0' }).end('Slow down.');
  expect(await shadowed([throttled, 'Done.'])).toMatchObject({
    outcome: 'tie',
    turns: [{ answer: { fault: undefined } }],
  });
});

test.for([
  ['reasoning that uses up the budget', [{ content: '', finish_reason: 'length' }], 'cut_off'],
  [
    'arguments that are not JSON',
    [{ tool_calls: [{ id: 'x', function: { name: 'get_order', arguments: '{' } }] }],
    'invalid_tool_arguments',
  ],
  ['a loop with no end', Array(21).fill({ tool_calls: [LOOK_UP] }), 'step_limit'],
] as const)('counts %s as a loss, with no judge', async ([, replies, fault]) => {
  const { outcome, turns, provider } = await shadowed([...replies]);
  expect([outcome, turns[0].answer?.fault, provider.callsTo('judge-1')]).toEqual(['loss', fault, []]);
});

test('leaves an answer that cannot be redacted in time unscored', async () => {
  const redactor = new Redactor('key', { patterns: { code: 'ref (x+)+y' } });
  expect(await shadowed([`ref ${'x'.repeat(60)}`], RECORDED, wordJudge, { redactor })).toMatchObject({
    unscored: expect.stringContaining('ran out of time'),
  });
});

test('leaves a turn unscored when a read tool does not finish in time', async () => {
  const tool = await scriptedProvider((_call, response) => void response.write('{'));
  onTestFinished(tool.close);
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  const shortened = vi.spyOn(AbortSignal, 'timeout').mockImplementation((ms) => timeout(ms === 30_000 ? 100 : ms));
  onTestFinished(() => shortened.mockRestore());
  const reads = readTools([{ name: 'get_order', effect: 'read', url: tool.url }]);
  expect(
    await shadowed([{ tool_calls: [toolCall('get_order', { id: 8 })] }], RECORDED, wordJudge, { reads }),
  ).toMatchObject({
    unscored: expect.stringContaining('get_order took over 30 seconds'),
  });
});
