import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { StepEvidence } from '../../../../evals/gates/evidence.ts';
import { brokenFinding, gateFromFindings } from '../../../../evals/gates/gate.ts';

const STEPS = ['suite', 'shadow', 'canary', 'switch'];

const dump = readFileSync(new URL('../../../upgrades/fixtures/0.1.0/database.sql', import.meta.url), 'utf8');
const stored = Array.from(
  dump.matchAll(/^INSERT INTO public\.evidence VALUES \('[^']+', '[^']+', '(\w+)', \d+, '\w+', '(\{.*\})', /gm),
  ([, step, json = '']) => ({ step, gate: JSON.parse(json.replaceAll("''", "'")) as object }),
);

test('evidence that 0.1.0 stored fits the schema of its step, and loses no field', () => {
  expect([...new Set(stored.map(({ step }) => step))]).toEqual(STEPS);
  for (const evidence of stored) expect(StepEvidence.parse(evidence)).toEqual(evidence);
});

test.each(STEPS)('a %s gate that could not be measured fits', (step) => {
  const evidence = { step, gate: gateFromFindings([brokenFinding('The worker gave up.')]) };
  expect(StepEvidence.parse(evidence)).toEqual(evidence);
});

test("one step's measurements do not pass for another's, or for a bare verdict", () => {
  for (const { step, gate } of stored.filter((evidence) => evidence.step !== 'switch'))
    expect(STEPS.filter((other) => StepEvidence.safeParse({ step: other, gate }).success)).toEqual([step]);
});
