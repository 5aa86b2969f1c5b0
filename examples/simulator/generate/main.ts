// Rewrites the examples' golden sets and calibration set. Run it from the repository's root.
import { writeFile } from 'node:fs/promises';
import { CATEGORIES } from '../records.ts';
import { calibrationRows } from './calibration.ts';
import { goldenCases, staffCases } from './cases.ts';

for (const category of CATEGORIES) await write(`grocery/evals/cases/${category}.jsonl`, goldenCases(category));
await write('grocery/evals/calibration-200.jsonl', calibrationRows());
await write('store-ops/evals/cases/golden.jsonl', staffCases());

function write(path: string, rows: object[]): Promise<void> {
  return writeFile(`examples/${path}`, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
}
