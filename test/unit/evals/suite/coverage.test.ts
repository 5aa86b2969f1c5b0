import { expect, test } from 'vitest';
import { coverageWarnings, suiteCoverage } from '../../../../evals/suite/coverage.ts';
import { outlineOf } from '../../../../evals/suite/outline.ts';
import { seeded } from '../../../../examples/simulator/random.ts';
import type { Call } from '../../../../traffic/call.ts';
import { toolCall } from '../../../support/provider.ts';
import { smallSuite } from '../../../support/suite.ts';

const MAIN = 'You help shoppers.';
const golden = (fields: object = {}) => ({ id: 'a', category: 'delivery', input: 'Hello', ...fields });
const opening = (content: string) => [
  { role: 'system', content },
  { role: 'user', content: 'Hello' },
];

function call(system: string, params: object = {}, facts: object = {}) {
  return { source: 'gateway', api: 'chat', request: { messages: opening(system), ...params }, ...facts } as Call;
}

function covered(conversations: Call[][], files: object = {}, request: object = {}) {
  const suite = smallSuite('http://127.0.0.1:9', { request }, { cases: [golden()], ...files });
  const recent = conversations.map((calls) => ({ calls }));
  return suiteCoverage(outlineOf(suite), recent, [{ name: '', template: 'You helped shoppers.' }]);
}
const lines = (...given: Parameters<typeof covered>) => covered(...given).gaps.map(({ text }) => text);

test('traffic that is as the cases are has no gap, also with an earlier prompt or default parameters', () => {
  const traffic = [call(MAIN, { max_completion_tokens: 9 }), call('You helped shoppers.', { tool_choice: 'auto' })];
  expect(lines([traffic], {}, { max_tokens: 9 })).toEqual([]);
});

test('a prompt that no case names is a gap until one does', () => {
  const [traffic, prompts] = [[[call(MAIN)], [call('Refund up to £5.')]], { refunds: 'Refund up to {{limit}}.' }];
  expect(lines(traffic, { prompts })).toEqual([
    'No case uses the prompt refunds, which is in 1 of the last 2 conversations. Add cases with "prompt": "refunds".',
  ]);
  expect(lines(traffic, { prompts, cases: [golden(), golden({ input: opening('Refund up to £9.') })] })).toEqual([]);
});

const random = seeded('coverage');
const word = () => Array.from({ length: 6 }, () => String.fromCharCode(97 + Math.floor(26 * random()))).join('');
const passage = () => Array.from({ length: 120 }, word).join(' ');

test.for([
  [
    'short values',
    () => `${word()} is asking, on day ${random()}. Answer as the shop would, in plain words, and be brief.`,
  ],
  ['a passage at the end', () => `Answer from this text: ${passage()}`],
  ['a passage at the start', () => `${passage()}\nAnswer from the text above.`],
] as const)('an unknown template with %s is one gap, apart from another message', ([, filled]) => {
  const traffic = Array.from({ length: 100 }, (_, at) => [
    call(filled()),
    ...(at < 40 ? [call('Write a title.')] : []),
  ]);
  expect(covered(traffic).gaps).toMatchObject([
    { text: expect.stringContaining('in 100 of the last 100') },
    { text: expect.stringContaining('in 40 of the last 100'), opening: 'Write a title.' },
  ]);
});

test('messages with nothing in common take five lines, and one that a case brings takes none', () => {
  expect(lines(Array.from({ length: 100 }, () => [call(passage())]))).toHaveLength(5);
  expect(lines([[call('Write a title.')]], { cases: [golden({ input: opening('Write a title.') })] })).toEqual([]);
});

test('tools are told apart by what would help, and a name that the model made up is none', () => {
  const offering = { tools: ['get_order', 'refund'].map((name) => ({ type: 'function', function: { name } })) };
  const calling = (name: string) => ({ reply: { role: 'assistant', tool_calls: [toolCall(name, {})] } });
  const files = { tools: [{ name: 'get_order' }, { name: 'refund' }], cases: [golden({ tools: ['get_order'] })] };
  expect(lines([[call(MAIN, offering, calling('made_up')), call(MAIN, {}, calling('transfer'))]], files)).toEqual([
    expect.stringMatching(/the tool refund,.*Add cases/),
    expect.stringMatching(/the tool transfer,.*tools file/),
  ]);
});

test("parameters are those of the suite's own calls, and not of a side call", () => {
  const main = call(MAIN, { temperature: 0.7, tool_choice: 'required' }, { api: 'responses' });
  const traffic = [[main, call('Write a title.', { max_tokens: 9 })]];
  expect(lines(traffic, {}, { temperature: 0, top_p: 0.5 }).slice(1)).toEqual([
    expect.stringMatching(/sends tool_choice required in 1 of.*Set it under "request"/),
    expect.stringMatching(/sends temperature 0.7.*sets it otherwise/),
    expect.stringMatching(/sets top_p, which the app left out/),
    expect.stringMatching(/Responses API in 1 of.*Set "api: responses"/),
  ]);
});

test("a rollout's warnings hold none of the traffic's text", () => {
  const response_format = { type: 'json_schema', json_schema: { name: 'SECRET' } };
  const traffic = [[call(MAIN, { stop: 'SECRET', seed: 4242, response_format }), call('SECRET, be brief.')]];
  const warnings = coverageWarnings(covered(traffic));
  expect(warnings).toHaveLength(4);
  expect(warnings.join()).not.toMatch(/SECRET|4242/);
});
