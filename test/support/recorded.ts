import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const { RECORDED_DATA = '' } = process.env;

export const recordedText = (path: string) => readFileSync(join(RECORDED_DATA, path), 'utf8');

/** Returns no rows when RECORDED_DATA is unset, so that a test file can still load and skip its tests. */
export function recordedRows(path: string) {
  const lines = RECORDED_DATA ? recordedText(path).trim().split('\n') : [];
  return lines.map((line) => JSON.parse(line));
}
