import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { Id } from '../case.ts';
import type { Files } from './files.ts';

/** `archive`: cases that were retired. `revealed`: held-out cases that someone read. */
export type RecordKind = 'archive' | 'revealed';

export const Reason = z.string().trim().min(1, 'is empty. Write why.');

const Entry = z.looseObject({ id: Id, reason: Reason });
type Entry = z.infer<typeof Entry>;

export function recordFile(kind: RecordKind, suite: string): string {
  return `evals/${kind}/${suite}.jsonl`;
}

export function readEntries(files: Files, kind: RecordKind, suite: string): Entry[] {
  const file = recordFile(kind, suite);
  if (!existsSync(resolve(files.root, file))) return [];
  return files.jsonLines(file).flatMap((row) => files.problems.parse(Entry, row, 'rows')?.value ?? []);
}

/** The ids of the cases on a record. */
export function readRecord(files: Files, kind: RecordKind, suite: string): string[] {
  return readEntries(files, kind, suite).map(({ id }) => id);
}
