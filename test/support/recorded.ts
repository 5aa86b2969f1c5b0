import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const { RECORDED_DATA = '' } = process.env;

export const recordedText = (path: string) => readFileSync(join(RECORDED_DATA, path), 'utf8');

/** None without the folder, so that a file can list its tests and have them skipped. */
export function recordedRows(path: string) {
  const lines = RECORDED_DATA ? recordedText(path).trim().split('\n') : [];
  return lines.map((line) => JSON.parse(line));
}
