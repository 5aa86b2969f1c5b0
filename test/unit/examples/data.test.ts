import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { calibrationRows } from '../../../examples/simulator/generate/calibration.ts';
import { goldenCases, staffCases } from '../../../examples/simulator/generate/cases.ts';
import { grocery, ROOT } from '../../support/grocery.ts';

const rowsOf = (file: string) =>
  readFileSync(`${ROOT}/evals/${file}`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test.each([
  ['allergens', 40],
  ['must_refuse', 30],
  ['substitutes', 50],
  ['delivery', 60],
  ['order_status', 50],
  ['product_facts', 70],
] as const)('%s has the %i cases that the generator makes', (category, count) => {
  const rows = rowsOf(`cases/${category}.jsonl`);
  expect(rows).toHaveLength(count);
  expect(rows).toEqual(goldenCases(category));
});

test('the calibration set is what the generator makes, and says that it is synthetic', () => {
  const rows = rowsOf('calibration-200.jsonl');
  expect(rows).toEqual(calibrationRows());
  expect(rows.filter(({ source }) => source === 'synthetic')).toHaveLength(200);
});

test('the store example has the cases that the generator makes', () => {
  expect(rowsOf('../../store-ops/evals/cases/golden.jsonl')).toEqual(staffCases());
});

test('the golden set is varied', async () => {
  const { cases } = (await grocery()).suite;
  const inputs = cases.map(({ input }) => JSON.stringify(input).toLowerCase());
  expect(new Set(inputs).size).toBe(300);
  expect(new Set(inputs.join().match(/[a-z]+/g)).size).toBeGreaterThan(500);
  expect(cases.filter(({ input }) => Array.isArray(input)).length).toBeGreaterThanOrEqual(30);
});
