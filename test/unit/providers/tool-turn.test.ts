import { expect, test } from 'vitest';
import { parseReply, WIRES } from '../../../providers/wires/index.ts';
import {
  answeredToolCall,
  endsWithQuestion,
  lastToolCallOf,
  MAY_CALL_TOOL,
} from '../../../providers/wires/tool-turn.ts';
import { completion, toolCall } from '../../support/provider.ts';

const question = { role: 'user', content: 'Where are they?' };
const IDS = ['one', 'two'];
const calls = IDS.map((id) => toolCall('get_order', { id }, id));
const items = calls.map(({ id, function: called }) => ({ type: 'function_call', call_id: id, ...called }));
const blocks = IDS.map((id) => ({ type: 'tool_use', id, name: 'get_order', input: { id } }));

test.for([
  [
    'chat',
    completion('any', { tool_calls: calls }),
    {
      messages: [
        question,
        { role: 'assistant', tool_calls: calls },
        ...IDS.map((tool_call_id) => ({ role: 'tool', tool_call_id, content: 'packed' })),
      ],
    },
  ],
  [
    'responses',
    { id: 'resp_1', status: 'completed', output: items.map((item) => ({ ...item, id: `fc_${item.call_id}` })) },
    {
      input: [
        question,
        ...items,
        ...IDS.map((call_id) => ({ type: 'function_call_output', call_id, output: 'packed' })),
      ],
    },
  ],
  [
    'messages',
    { type: 'message', role: 'assistant', content: blocks, stop_reason: 'tool_use' },
    {
      messages: [
        question,
        { role: 'assistant', content: blocks },
        { role: 'user', content: IDS.map((tool_use_id) => ({ type: 'tool_result', tool_use_id, content: 'packed' })) },
      ],
    },
  ],
] as const)('on %s, parallel tool calls are known again in the request with their results', ([api, reply, request]) => {
  const text = JSON.stringify(reply, null, 2);
  expect([text, JSON.stringify(reply)].map((one) => MAY_CALL_TOOL.test(one))).toEqual([true, true]);
  const answer = parseReply(api, { status: 200, streamed: false, text })?.message;
  const history = WIRES[api].readRequest(request)?.request.messages ?? [];
  expect(answeredToolCall(history)).toContain('two');
  expect(answeredToolCall(history)).toBe(answer && lastToolCallOf(answer));
  expect([history, [...history, { role: 'user' as const }]].map(endsWithQuestion)).toEqual([false, true]);
});

test.for<[string, object]>([
  ['empty fields', { content: 'No.', tool_calls: [], function_call: null }],
  ['text that quotes a call', { content: JSON.stringify({ tool_calls: calls, type: 'tool_use' }) }],
])('a reply with %s is not parsed for a tool call', ([, message]) => {
  expect(JSON.stringify(completion('any', { ...message, finish_reason: 'stop' }))).not.toMatch(MAY_CALL_TOOL);
});
