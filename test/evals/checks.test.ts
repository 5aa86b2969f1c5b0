import { expect, test } from 'vitest';
import { Check, passesCheck } from '../../evals/checks.ts';
import { toolCall } from '../support/provider.ts';

const answer = (content: unknown) =>
  [
    { role: 'assistant', content: 'Let me look.', tool_calls: [toolCall('get_order', {})] },
    { role: 'tool', content: 'from the tool' },
    { role: 'assistant', content },
  ] as never;

test.for([
  [{ type: 'equals', value: 'Yes' }, ' Yes\n', true],
  [{ type: 'equals', value: 'Yes' }, 'yes', false],
  [{ type: 'equals', value: 'Yes', flags: 'i' }, 'yes', true],
  [{ type: 'contains', value: 'boxed{3}' }, 'So \\boxed{3}.', true],
  [{ type: 'contains', value: 30 }, [{ type: 'text', text: 'In 30 days' }], true],
  [{ type: 'contains', value: 'from the tool' }, 'Done.', false],
  [{ type: 'regex', value: '^no\\b', flags: 'im' }, 'Well.\nNo, sorry.', true],
  [{ type: 'regex', value: '^no\\b' }, 'Well.\nno', false],
  [{ type: 'json_schema', value: { type: 'object', required: ['id'] } }, '{"id": 1}', true],
  [{ type: 'json_schema', value: { type: 'object', required: ['id'] } }, '{}', false],
  [{ type: 'json_schema', value: {} }, 'not JSON', false],
  [{ type: 'tool_called', value: 'get_order' }, 'Done.', true],
  [{ type: 'tool_called', value: 'cancel_order' }, 'I called cancel_order.', false],
] as const)('%j on %j is %s, and its negation is the opposite', ([check, content, passes]) => {
  const results = [check.type, `not_${check.type}`].map((type) =>
    passesCheck(Check.parse({ ...check, type }), answer(content)),
  );
  expect(results).toEqual([passes, !passes]);
});

test.for([
  { type: 'regex', value: '(' },
  { type: 'regex', value: 'a', flags: 'g' },
  { type: 'contains', value: '' },
  { type: 'json_schema', value: { requried: ['id'] } },
])('%j is refused, since it could not do its job', (check) => {
  expect(Check.safeParse(check).success).toBe(false);
});
