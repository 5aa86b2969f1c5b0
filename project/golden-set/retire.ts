import { resolve } from 'node:path';
import { InputError } from '../../util/errors.ts';
import { contentHash } from '../../util/hash.ts';
import { fieldNamesOf } from '../files/expected-type.ts';
import type { Located } from '../files/located.ts';
import { didYouMean, Problems } from '../files/problems.ts';
import { ProjectReader } from '../files/reader.ts';
import { parseRow, readRawRows } from '../files/rows.ts';
import { appendRows, readRawText, replaceFile } from '../files/write.ts';
import { caseLogFile, readCaseLog } from '../load/case-logs.ts';
import type { GoldenSet } from '../load/load.ts';
import { Case } from '../schema/case.ts';

export interface RetireCasesResult {
  retired: { id: string; category: string; file: string }[];
  archive: string;
}

export function retireCases(
  { root, suite, casesByFile }: GoldenSet,
  ids: Set<string>,
  reason: string,
): RetireCasesResult {
  const live = suite.cases.map(({ id }) => id);
  const problems = new Problems();
  const [isLive, archived] = [new Set(live), new Set(suite.archived)];
  for (const id of [...ids].filter((id) => !isLive.has(id))) {
    problems.add(id, archived.has(id) ? 'is retired already.' : `no case has this id.${didYouMean(id, live)}`);
  }
  if (problems.hasAny) throw problems.toError();

  const edits = [...casesByFile].flatMap(([file, rows]) => {
    const retiring = rows.map(({ value }) => value).filter(({ id }) => ids.has(id));
    if (retiring.length === 0) return [];
    const before = readRawText(resolve(root, file));
    const after = cutRows(before, rows, ids);
    const kept = rows.map(({ value }) => value).filter(({ id }) => !ids.has(id));
    if (contentHash(parseCases(file, after, suite.config.categories)) !== contentHash(kept)) {
      throw new InputError(
        `${file}: the other cases would change if these were taken out, as when they share a YAML anchor. Move what they share first. Nothing was written.`,
      );
    }
    return { file, retiring, before, after };
  });

  // Write the archive first, so that a crash leaves a case in both places and never in neither.
  const archive = caseLogFile('archive', suite.config.suite);
  const entries = readCaseLog(new ProjectReader(root, problems), 'archive', suite.config.suite);
  const alreadyArchived = new Set(entries.map((entry) => contentHash({ ...entry, at: undefined })));
  const at = new Date().toISOString();
  appendRows(
    resolve(root, archive),
    edits
      .flatMap(({ retiring }) => retiring)
      .flatMap((goldenCase) =>
        alreadyArchived.has(contentHash({ ...goldenCase, reason })) ? [] : { ...goldenCase, reason, at },
      ),
  );
  for (const { file, before, after } of edits) replaceFile(resolve(root, file), before, after);
  return {
    retired: edits.flatMap(({ file, retiring }) => retiring.map(({ id, category }) => ({ id, category, file }))),
    archive,
  };
}

/** Cuts rows out of a file's raw text, and leaves every other character as it is. */
function cutRows(stored: string, rows: Located<Case>[], ids: Set<string>): string {
  const ranges = rows.map(({ range }) => range?.([]));
  const lastKept = rows.findLastIndex(({ value }) => !ids.has(value.id));
  // Ranges are offsets in the normalised text, which has no byte-order mark and one character for each line end.
  let [read, position] = [0, stored.startsWith('\uFEFF') ? 1 : 0];
  const rawOffsetOf = (offset: number): number => {
    for (; read < offset; read++) position += stored.startsWith('\r\n', position) ? 2 : 1;
    return position;
  };

  let [text, from] = ['', 0];
  for (const [at, range] of ranges.entries()) {
    if (!range || !ids.has(rows[at]?.value.id ?? '')) continue;
    // An inline item is cut together with the comma after it or, at the end of the list, the comma before it.
    const start = range.inline && at > lastKept ? (ranges[at - 1]?.end ?? range.start) : range.start;
    const end = range.inline && at < lastKept ? (ranges[at + 1]?.start ?? range.end) : range.end;
    text += stored.slice(from, rawOffsetOf(start));
    from = rawOffsetOf(end);
  }
  return text + stored.slice(from);
}

/** Null when the text would not load. */
function parseCases(file: string, stored: string, categories: string[]): (Case | undefined)[] | null {
  const problems = new Problems();
  const text = stored.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const rows = readRawRows(new ProjectReader('.', problems), file, { names: fieldNamesOf(Case) }, text);
  const cases = rows.map((row) => parseRow(problems, row, Case, categories)?.value);
  return problems.hasAny ? null : cases;
}
