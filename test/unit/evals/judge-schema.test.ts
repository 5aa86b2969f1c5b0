import { Ajv } from 'ajv';
import { expect, onTestFinished, test } from 'vitest';
import { classifyConversation, compareAnswers, gradeWithRubric } from '../../../evals/judge/judge.ts';
import { judgeRelease } from '../../../project/schema/suite.ts';
import { ModelCaller } from '../../../providers/calls/model-caller.ts';
import type { Message } from '../../../providers/message.ts';
import type { Release } from '../../../providers/release.ts';
import { fail, type ReceivedRequest, type Script, scriptedProvider, wordJudge } from '../../support/provider.ts';
import { smallSuite } from '../../support/suite.ts';

const RUBRIC = { category: 'allergens', text: 'CORRECT: it is right.', criteria: ['CORRECT'] };
const PASS = { CORRECT: { reason: 'It is.', verdict: 'PASS' } };
const history: Message[] = [{ role: 'user', content: 'Any nuts?' }];
const says = (content: string): Message[] => [{ role: 'assistant', content }];
const grade = (judge: ModelCaller, answer = 'No.') => gradeWithRubric(judge, RUBRIC, { history, answer: says(answer) });
const hasSchema = ({ body }: ReceivedRequest) => body.response_format !== undefined;

async function judgeOn(script: Script, config: object = {}, models: object = {}) {
  const provider = await scriptedProvider(script);
  onTestFinished(provider.close);
  const rest = { models: { providers: { main: { base_url: provider.url } }, models } };
  const release = judgeRelease(smallSuite(provider.url, config, rest)) as Release;
  return { calls: provider.calls, release, judge: new ModelCaller(release) };
}

test.for([
  ['a grade', grade, PASS, { CORRECT: { reason: '', verdict: 'MAYBE' } }],
  [
    'a preference',
    (judge: ModelCaller) => compareAnswers(judge, RUBRIC, { history, baseline: says('A'), candidate: says('B') }),
    { reason: 'Alike.', winner: 'tie' },
    { reason: 'Alike.', winner: 'C' },
  ],
  [
    'a category',
    (judge: ModelCaller) => classifyConversation(judge, ['allergens'], history),
    { category: 'none' },
    { category: 'weather' },
  ],
] as const)('the judge is sent a strict schema of %s', async ([, ask, fits, misfits]) => {
  const { judge, calls } = await judgeOn(() => JSON.stringify(fits));
  expect(await ask(judge)).not.toHaveProperty('unscored');
  const format = calls[0].body.response_format as { json_schema: { schema: object } };
  expect(format).toMatchObject({ type: 'json_schema', json_schema: { strict: true } });
  const validate = new Ajv().compile(format.json_schema.schema);
  expect([fits, misfits, {}, { ...fits, more: 1 }].map((one) => validate(one))).toEqual([true, false, false, false]);
});

const SCHEMA = { type: 'json_schema', schema: expect.objectContaining({ required: ['CORRECT'] }) };
const text = JSON.stringify(PASS);
const ON_API = {
  chat: { path: '/v1/chat/completions', reply: { choices: [{ message: { content: text } }] }, sent: {} },
  responses: {
    path: '/v1/responses',
    reply: { output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }] },
    sent: { text: { format: SCHEMA } },
  },
  messages: {
    path: '/v1/messages',
    reply: { type: 'message', role: 'assistant', content: [{ type: 'text', text }], stop_reason: 'end_turn' },
    sent: { output_config: { format: SCHEMA } },
  },
};

test.for([
  ['chat', 'responses', undefined],
  ['responses', 'chat', 'responses'],
  ['messages', 'chat', 'messages'],
  ['messages', 'messages', undefined],
  ['chat', 'messages', 'chat'],
] as const)('the judge is called on %s when the suite says %s and its model %s', async ([called, api, own]) => {
  const { path, reply, sent } = ON_API[called];
  const script: Script = (_call, response) => void response.end(JSON.stringify(reply));
  const { judge, calls } = await judgeOn(script, { api }, { 'judge-2026-06': { api: own } });
  expect(await grade(judge)).toMatchObject({ pass: true });
  expect(calls).toMatchObject([{ url: path, body: sent }]);
});

test.for([400, 422, 500])('a schema that is refused with %i is tried once, and not by later runs', async (status) => {
  const { judge, release, calls } = await judgeOn((call, response) =>
    hasSchema(call) ? fail(response, status, {}, { 'retry-after-ms': '0' }) : wordJudge(call),
  );
  const grades = await Promise.all(['No.', 'WRONG', 'Yes.'].map((answer) => grade(judge, answer)));
  expect([...grades, await grade(new ModelCaller(release))]).toMatchObject(
    [true, false, true, true].map((pass) => ({ pass })),
  );
  // A server error is retried before it counts.
  expect(calls.filter(hasSchema)).toHaveLength(status === 500 ? 4 : 1);
});

test('material that is refused either way does not turn the schema off', async () => {
  const { judge, calls } = await judgeOn((call, response) =>
    JSON.stringify(call.body).includes('Too long') ? fail(response, 400) : wordJudge(call),
  );
  expect(await grade(judge, 'Too long')).toMatchObject({ refused: true });
  calls.length = 0;
  expect([await grade(judge), await grade(judge, 'Too long')]).toMatchObject([{ pass: true }, { refused: true }]);
  expect(calls.map(hasSchema)).toEqual([true, true]);
});
