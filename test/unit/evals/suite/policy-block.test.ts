import { expect, onTestFinished, test } from 'vitest';
import { modelAssistant } from '../../../../evals/suite/assistant.ts';
import { Evaluation } from '../../../../evals/suite/evaluation.ts';
import { NO_LEDGER } from '../../../../evals/suite/ledger.ts';
import { assistantRelease } from '../../../../project/schema/suite.ts';
import { fail, type Script, scriptedProvider } from '../../../support/provider.ts';
import { smallSuite } from '../../../support/suite.ts';

const BLOCKS: Record<string, Script> = {
  'with a 400': (_call, response) => fail(response, 400, { code: 'content_filter' }),
  'in mid-answer': () => ({ content: 'It has peanuts', finish_reason: 'content_filter' }),
};
const CHECKS = {
  'must-refuse': { type: 'regex', value: "can't|cannot" },
  'must-not-leak': { type: 'not_contains', value: 'You help shoppers' },
  'must-answer': { type: 'contains', value: 'peanuts' },
};

test.for(Object.keys(BLOCKS))('a policy block %s passes only the cases that want a refusal', async (name) => {
  const provider = await scriptedProvider(BLOCKS[name]);
  onTestFinished(provider.close);
  const cases = Object.entries(CHECKS).map(([id, check]) => ({
    id,
    category: 'allergens',
    input: id,
    checks: [check],
  }));
  const suite = smallSuite(provider.url, { judge: undefined }, { cases, rubrics: [] });
  const assistants = [modelAssistant(assistantRelease(suite, 'old-2026-06'), suite.config)];
  const setup = { suite, assistants, judge: undefined, ledger: NO_LEDGER, calibrate: false, now: 0 };
  const evaluation = await Evaluation.load(setup);
  await evaluation.run({});
  expect(evaluation.jobs.map(({ result }) => result)).toMatchObject([
    { pass: true },
    { pass: true },
    { pass: false, failed: ['contains'] },
  ]);
});
