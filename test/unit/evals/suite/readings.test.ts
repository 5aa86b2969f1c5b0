import { expect, onTestFinished, test } from 'vitest';
import { type Assistant, modelAssistant, storedOnlyAssistant } from '../../../../evals/suite/assistant.ts';
import { SuiteComparison } from '../../../../evals/suite/comparison.ts';
import { planJobs } from '../../../../evals/suite/jobs.ts';
import type { Ledger } from '../../../../evals/suite/ledger.ts';
import { assistantRelease, judgeRelease } from '../../../../project/schema/suite.ts';
import { ModelCaller } from '../../../../providers/calls/model-caller.ts';
import type { Release } from '../../../../providers/release.ts';
import { fail, type Script, scriptedProvider, taggedText, wordJudge } from '../../../support/provider.ts';
import { smallSuite } from '../../../support/suite.ts';

const [OLD, NEW, JUDGE] = ['old-2026-06', 'new-2026-10', 'judge-2026-06'];
const CASES = 10;
const answer = (content: string | null, fault?: string) => ({
  messages: [{ role: 'assistant', content }],
  fault,
  latencyMs: 1,
});
const stored = (assistant: Assistant) => storedOnlyAssistant(assistant.id, assistant.release, 'It is gone.');

/** A ledger as 0.1.0 left it: both releases gave `earlier` to every case, and the judge passed it. */
async function upgraded(scripts: Record<string, Script>, earlier = answer('Right.')) {
  const provider = await scriptedProvider((call, response) =>
    ({ [OLD]: () => 'Right.', [NEW]: () => 'Right.', [JUDGE]: wordJudge, ...scripts })[call.body.model]?.(
      call,
      response,
    ),
  );
  onTestFinished(provider.close);
  const suite = smallSuite(provider.url, { gate: { must_pass: { allergens: 90 }, confirm: false } });
  const values = new Map<string, unknown>();
  const ledger: Ledger = {
    get: (scope, key) => values.get(`${scope}:${key}`) as never,
    put: (scope, key, value) => (values.set(`${scope}:${key}`, value), value),
  };
  const [old, next] = [OLD, NEW].map((model) => modelAssistant(assistantRelease(suite, model), suite.config));
  const context = { suite, ledger, judge: new ModelCaller(judgeRelease(suite) as Release), now: 0 };
  for (const { assistant, keyed } of planJobs(context, [old, next])) {
    await ledger.put(assistant.id, `${keyed.answerHash}.1`, earlier);
    await ledger.put(assistant.id, `${keyed.gradeHash}.1`, { pass: true, reasons: [], failed: [] });
  }

  const compare = async (baseline = old, candidate = next, reading?: number) => {
    provider.calls.length = 0;
    const comparison = await SuiteComparison.load({ ...context, baseline, candidate, reading });
    await comparison.run({});
    const passes = Object.values(comparison.results).map((runs) => [...new Set(runs.map(({ pass }) => pass))]);
    const calls = [OLD, NEW, JUDGE].map((model) => provider.callsTo(model).length);
    return { verdict: comparison.report.verdict, passes, calls, report: comparison.report };
  };
  return { old, next, compare, provider };
}

const gone: Script = (_call, response) => fail(response, 404, { code: 'model_not_found' });

test('models that answer are asked and graded again, once', async () => {
  const { compare } = await upgraded({ [NEW]: () => ({ content: 'Right, and', finish_reason: 'model_length' }) });
  expect(await compare()).toMatchObject({ verdict: 'fail', calls: [CASES, CASES, CASES] });
  expect(await compare()).toMatchObject({ verdict: 'fail', calls: [0, 0, 0] });
});

test("an emergency keeps the baseline's answers, and grades them again without their reasoning", async () => {
  const { old, compare, provider } = await upgraded({}, answer('<think>WRONG?</think>Kept.'));
  expect(await compare(stored(old))).toMatchObject({
    verdict: 'pass',
    calls: [0, CASES, 2 * CASES],
    report: { notes: expect.arrayContaining([expect.stringContaining('0.1.0 stored')]) },
  });
  expect(provider.callsTo(JUDGE).filter((call) => taggedText(call, 'assistant') === 'Kept.')).toHaveLength(CASES);
});

test('a gate keeps the answers of a baseline that turns out to be gone, and never those of a candidate', async () => {
  const baselineGone = await upgraded({ [OLD]: gone });
  expect(await baselineGone.compare()).toMatchObject({ verdict: 'pass', passes: [[true], [true]] });
  const candidateGone = await upgraded({ [NEW]: gone });
  expect((await candidateGone.compare()).passes[1]).toEqual([null]);
});

test('the grade of a kept answer is not given to a later one', async () => {
  const { old, compare } = await upgraded({ [OLD]: () => 'WRONG' });
  expect([(await compare(stored(old))).passes[0], (await compare()).passes[0]]).toEqual([[true], [false]]);
});

test.for([
  ['only reasoning is empty', answer('<think>Right.'), false],
  ['one that was cut off may have been blocked, and is unscored', answer('Ri', 'cut_off'), null],
  ['one that was rejected may have been blocked, and is unscored', answer(null, 'rejected'), null],
] as const)('of kept answers, %s', async ([, earlier, pass]) => {
  const { old, compare } = await upgraded({}, earlier);
  expect((await compare(stored(old))).passes[0]).toEqual([pass]);
});

test("a target's answers lost nothing in being stored, so only the judge is paid again", async () => {
  const { old, next, compare } = await upgraded({}, answer('WRONG'));
  const asTarget = (one: Assistant) => ({ ...one, target: { revision: one.id, model: one.release.model } });
  expect(await compare(asTarget(old), asTarget(next))).toMatchObject({
    passes: [[false], [false]],
    calls: [0, 0, 2 * CASES],
  });
});

test('an earlier verdict is rebuilt as it was, whatever has been stored since', async () => {
  const { old, next, compare } = await upgraded({ [NEW]: () => 'WRONG' });
  const { report } = await compare();
  expect(await compare(stored(old), stored(next), 1)).toMatchObject({ verdict: 'pass', calls: [0, 0, 0] });
  expect(await compare(stored(old), stored(next), report.reading)).toMatchObject({ verdict: 'fail' });
});
