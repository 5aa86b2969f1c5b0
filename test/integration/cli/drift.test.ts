import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cliInProject, questionOf, startRollout } from '../../support/checked-project.ts';
import { folderWith, jsonLines } from '../../support/cli.ts';
import { up } from '../../support/processes.ts';
import { scriptedProvider } from '../../support/provider.ts';

// Answers that Chen, Zaharia and Zou recorded for arXiv:2307.09009. The checks give their verdict on each one.
const { RECORDED_DATA = '' } = process.env;

const says = (word: string) => ({ value: String.raw`(?:^|[\s.\[])${word},*(?:$|[\s.\]])`, flags: 'i' });

const CHECKS = {
  prime: () => [{ type: 'regex', ...says('yes') }],
  composite: () => [
    { type: 'regex', ...says('no') },
    { type: 'not_regex', ...says('yes') },
  ],
  'happy-numbers': (reference) => [{ type: 'contains', value: `boxed{${reference}}` }],
};

const counts = (before: number, after: number) => ({
  baseline: { passed: before, runs: 500, unscored: 0 },
  candidate: { passed: after, runs: 500, unscored: 0 },
});

test.skipIf(!RECORDED_DATA)('gpt-4-0613 is stopped at the suite step, with the published counts', async () => {
  const lines = readFileSync(join(RECORDED_DATA, 'drift', 'gpt-4.jsonl'), 'utf8');
  const rows = lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

  const recorded = new Map(rows.map(({ prompt, answers }) => [prompt, answers]));
  const provider = await scriptedProvider((call) => recorded.get(questionOf(call))?.[call.body.model] ?? 'OK');
  onTestFinished(provider.close);

  const project = folderWith({
    'evals/maths.yaml': `
suite: maths
assistant_model: gpt-4-0314
runs_per_case: 1
categories: [prime, composite, happy-numbers]
gate: { must_pass: { prime: 90 }, max_drop: 2 }
`,
    'evals/cases/drift.jsonl': jsonLines(
      rows.map(({ id, category, prompt, reference }) => ({
        id,
        category,
        input: prompt,
        checks: CHECKS[category](reference),
      })),
    ),
    'config/models.yaml': `providers: { replay: { base_url: "${provider.url}" } }`,
  });
  const { connection } = await up(project);
  const user = cliInProject(project);
  const id = await startRollout(user, 'gpt-4-0613');

  const { code, json } = await user('rollout', 'watch', id, '--json');
  expect(json).toMatchObject({ baseline: 'gpt-4-0314', candidate: 'gpt-4-0613', step: 'suite', state: 'rejected' });
  expect(json.gates.suite).toMatchObject({
    verdict: 'fail',
    failures: ['happy-numbers', 'prime'],
    categories: { prime: counts(488, 12), composite: counts(352, 499), 'happy-numbers': counts(418, 176) },
  });
  expect(code).toBe(1);
  expect((await user('rollout', 'status', id)).stdout).toMatch(/prime +must-pass +488\/500 .* 12\/500 .* fail/);

  const served = await fetch(`${connection.gatewayUrl}/v1/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${connection.token}` },
    body: JSON.stringify({ model: 'maths', messages: [{ role: 'user', content: 'Hello' }] }),
  });
  expect(served.headers.get('x-changeover-model')).toBe('gpt-4-0314');
});
