import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import type { ProjectReader } from '../files/reader.ts';
import { Id } from '../schema/case.ts';
import { Reason } from '../schema/config.ts';

/** The `archive` log lists retired cases. The `revealed` log lists held-out cases that someone has read. */
export type CaseLogKind = 'archive' | 'revealed';

const CaseLogEntry = z.looseObject({ id: Id, reason: Reason });
type CaseLogEntry = z.infer<typeof CaseLogEntry>;

export function caseLogFile(kind: CaseLogKind, suite: string): string {
  return `evals/${kind}/${suite}.jsonl`;
}

export function readCaseLog(reader: ProjectReader, kind: CaseLogKind, suite: string): CaseLogEntry[] {
  const file = caseLogFile(kind, suite);
  if (!existsSync(resolve(reader.root, file))) return [];
  return reader.jsonLines(file).flatMap((row) => reader.problems.parse(CaseLogEntry, row, 'rows')?.value ?? []);
}

export function readLoggedIds(reader: ProjectReader, kind: CaseLogKind, suite: string): string[] {
  return readCaseLog(reader, kind, suite).map(({ id }) => id);
}
