// Rewrites the grocery example's golden set and calibration set. Run it from the repository's root.
import { writeFile } from 'node:fs/promises';
import { CATEGORIES } from '../records.ts';
import { calibrationRows } from './calibration.ts';
import { goldenCases } from './cases.ts';

for (const category of CATEGORIES) await write(`cases/${category}.jsonl`, goldenCases(category));
await write('calibration-200.jsonl', calibrationRows());

function write(path: string, rows: object[]): Promise<void> {
  return writeFile(`examples/grocery/evals/${path}`, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
}
