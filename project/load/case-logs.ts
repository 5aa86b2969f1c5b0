import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import type { ProjectReader } from '../files/reader.ts';
import { Id } from '../schema/case.ts';
import { Reason } from '../schema/config.ts';

/** `archive`: cases that were retired. `revealed`: held-out cases that someone read. */
export type CaseLogKind = 'archive' | 'revealed';

const Entry = z.looseObject({ id: Id, reason: Reason });
type Entry = z.infer<typeof Entry>;

export function caseLogFile(kind: CaseLogKind, suite: string): string {
  return `evals/${kind}/${suite}.jsonl`;
}

export function readCaseLog(files: ProjectReader, kind: CaseLogKind, suite: string): Entry[] {
  const file = caseLogFile(kind, suite);
  if (!existsSync(resolve(files.root, file))) return [];
  return files.jsonLines(file).flatMap((row) => files.problems.parse(Entry, row, 'rows')?.value ?? []);
}

/** The ids of the cases on a record. */
export function readLoggedIds(files: ProjectReader, kind: CaseLogKind, suite: string): string[] {
  return readCaseLog(files, kind, suite).map(({ id }) => id);
}
