import { expect, test } from 'vitest';
import { callsOfArm } from '../../../evals/canary/arm-calls.ts';
import { gradingMaterialOf } from '../../../evals/judge/material.ts';
import { rubricPrompt } from '../../../evals/judge/prompts.ts';
import { questionsIn } from '../../../evals/online/questions.ts';
import { textOf } from '../../../providers/message.ts';
import { summariseConversation } from '../../../traffic/conversation.ts';
import { transcriptOf } from '../../../traffic/transcript.ts';
import { callsOf } from '../../support/calls.ts';

const shown = (...written: Parameters<typeof callsOf>) =>
  transcriptOf(callsOf(...written)).map(({ turn, kind, asked }) =>
    `${turn} ${kind} ${asked.map(textOf).join(' ')}`.trim(),
  );

test.for([
  ['a chat', ['s u1 > a1', 's u1 a1 u2 > a2'], ['1 opening s u1', '2 follow_up u2']],
  ['a tool loop', ['s u1 > c1', 's u1 c1 t1 > a1'], ['1 opening s u1', '1 step t1']],
  ['a handoff', ['s u1 > c1', 's2 u1 c1 t1 > a1'], ['1 opening s u1', '1 handoff s2 t1']],
  ['a retry', ['s u1 > c1', 's u1 c1 t1', 's u1 c1 t1 > a1'], ['1 opening s u1', '1 step t1', '1 retry']],
  ['a regenerate', ['s u1 > a1', 's u1 > a2'], ['1 opening s u1', '2 regenerate u1']],
  ['an edit', ['u1 > a1', 'u1 a1 u2 > a2', 'u1 a1 u3 > a3'], ['1 opening u1', '2 follow_up u2', '3 branch u3']],
  ['a window', ['u1 > a1', 'u1 a1 u2 > a2', 'u2 a2 u3 > a3'], ['1 opening u1', '2 follow_up u2', '3 trimmed u3']],
  ['a loop in a window', ['u0 a0 u1 > c1', 'u1 c1 t1 > a1'], ['1 trimmed u0 a0 u1', '1 step t1']],
  [
    'a rewrite and a title',
    ['sRewrite u1 > aQuery', 's u1 > a1', 'sTitle uBoth > aTitle', 'sRewrite u1 a1 u2 > aQuery2', 's u1 a1 u2 > a2'],
    ['1 side sRewrite u1', '2 opening s u1', '3 side sTitle uBoth', '4 side sRewrite u2', '5 follow_up s u2'],
  ],
  [
    'two loops at once',
    ['u1 > c1', 'u2 > c2', 'u2 c2 t2 > a2', 'u1 c1 t1 > a1'],
    ['1 opening u1', '1 step t1', '2 opening u2', '2 step t2'],
  ],
] as const)('%s is shown for what it is', ([, calls, expected]) => {
  expect(shown(...calls)).toEqual(expected);
});

const RUBRIC = { category: 'any', text: 'CORRECT: it is right.', criteria: ['CORRECT'] };

/** The answers that the judge is asked to grade. */
function graded(calls: ReturnType<typeof callsOf>, own = calls) {
  const [, material] = rubricPrompt(RUBRIC, gradingMaterialOf(calls, own) ?? { history: [], answer: [] });
  const answer = textOf(material).split(/<answer-\w+>/)[1];
  return [...answer.matchAll(/<assistant-\w+>\n(.*)/g)].map(([, text]) => text);
}

test('the judge sees every answer that was served, and none that the app wrote itself', () => {
  const calls = callsOf('s u1 > aBad', 's u1 > aGood', 's uEdited > aThird', 'sTitle uShot aExample u1 > aTitle');
  expect(graded(calls)).toEqual(['aBad', 'aGood', 'aThird', 'aTitle']);
});

test("another release's answers are context, and are not graded", () => {
  const calls = callsOf('u1 > aOld', 'u1 aOld u2 > aNew', 'u1 aOld u2 aNew u3 > aOldAgain');
  expect(graded(calls, [calls[1]])).toEqual(['aNew']);
});

test('a plain chat reaches the judge as its messages alone', () => {
  const { history = [], answer = [] } = gradingMaterialOf(callsOf('s u1 > a1', 's u1 a1 u2 > a2')) ?? {};
  expect([history.map(textOf), answer.map(textOf)]).toEqual([
    ['s', 'u1'],
    ['a1', 'u2', 'a2'],
  ]);
});

test('rewriting a question is not asking it again, and regenerating is', () => {
  const asked = (...calls: string[]) => questionsIn(callsOf(...calls)).map(({ text }) => text);
  expect(asked('sRewrite u1 > aQuery', 's u1 > a1', 'sTitle u1 > aTitle')).toEqual(['u1']);
  expect(asked('s u1 > a1', 's u1 > a2')).toEqual(['u1', 'u1']);
});

test('with no history to go by, the longest answer is the chat', () => {
  expect(
    shown('sRewrite u1 > aQuery', 's u1 > aLongAnswer', 'sTitle u2 > aTitle').map((line) => line.split(' ')[1]),
  ).toEqual(['side', 'opening', 'side']);
});

test('long instructions that come back after a side call are not shown again', () => {
  const system = `s${'x'.repeat(400)}`;
  const calls = callsOf(`${system} u1 > a1`, 'sTitle u > aT', `${system} u1 a1 u2 > a2`);
  calls[2].request.messages[0] = calls[0].request.messages[0];
  expect(textOf(transcriptOf(calls)[2].asked[0])).toMatch(/^The instructions above that begin "sx+", again\.$/);
});

test('an arm is graded on its own calls, and an error among them hides no answer', () => {
  const [baseline, candidate] = [
    { arm: 'baseline', rolloutId: 'r' },
    { arm: 'candidate', rolloutId: 'r' },
  ] as const;
  const calls = callsOf(
    ['u1 > a1', baseline],
    ['u1 a1 u2', { ...candidate, fault: 'error' }],
    ['u1 a1 u2 > a2', candidate],
  );
  const conversation = { ...summariseConversation('shop', 'c', calls), calls };
  expect(conversation.arm).toBe('candidate');
  expect(callsOfArm(conversation, 'r', 'candidate')).toMatchObject({
    readable: [calls[2]],
    errored: true,
    fault: undefined,
  });
  expect(callsOfArm(conversation, 'r', 'baseline')).toMatchObject({ readable: [calls[0]], errored: false });
});
