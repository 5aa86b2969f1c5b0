import { posix, resolve } from 'node:path';
import picomatch from 'picomatch';
import { InputError } from '../../models/errors.ts';
import { contentHash } from '../../models/hash.ts';
import { Case, Id } from '../case.ts';
import { inconsistencies } from '../consistency.ts';
import { groupBy } from '../gates/gate.ts';
import { notCases } from './case-files.ts';
import { Files } from './files.ts';
import type { GoldenSet } from './load.ts';
import type { Located } from './located.ts';
import type { Problems } from './problems.ts';
import { readEntries } from './records.ts';
import { formatOf, parseRow } from './rows.ts';
import { appendRows, storedText } from './write.ts';

const NewCase = Case.extend({ id: Id.optional() });

export interface Additions {
  added: { id: string; category: string; file: string }[];
  /** How many the golden set has already. */
  present: number;
  /** How many are in the archive, and stay there. */
  retired: number;
}

/** Adds the rows that are new. It writes nothing, and throws every problem, unless the suite would still load. */
export function addCases(set: GoldenSet, rows: Located[], problems: Problems): Additions {
  const { root, suite } = set;
  const archive = readEntries(new Files(root, problems), 'archive', suite.config.suite);
  const known = [
    ...archive.map((entry) => ({ id: entry.id, content: contentOf(entry), state: 'retired' as const })),
    ...suite.cases.map((golden) => ({ id: golden.id, content: contentOf(golden), state: 'present' as const })),
  ];
  const byId = new Map(known.map((one) => [one.id, one]));
  const byContent = new Map(known.map((one) => [one.content, one]));

  const skipped = { present: 0, retired: 0 };
  const fresh: Located<Case>[] = [];
  for (const source of rows) {
    const row = parseRow(problems, source, NewCase, suite.config.categories);
    if (!row) continue;
    const content = contentOf(row.value);
    const { id = byContent.get(content)?.id ?? `${row.value.category}-${content.slice(0, 10)}`, ...rest } = row.value;
    const same = byId.get(id);
    if (same?.content === content) skipped[same.state]++;
    else if (same) {
      const whose = same.state === 'retired' ? 'a retired case' : 'a different case';
      problems.at(row, ['id'], `"${id}" is the id of ${whose}. Give this one another.`);
    } else {
      byId.set(id, { id, content, state: 'present' });
      fresh.push({ ...row, value: { id, ...rest } });
    }
  }
  const cases = fresh.map(({ value }) => value);
  for (const {
    path: [, at, ...path],
    message,
  } of inconsistencies({ ...suite, cases })) {
    problems.at(fresh[Number(at)] as Located, path, message);
  }
  if (problems.any) throw new InputError(`${problems.error().message}\nNothing was written.`);

  const homes = [...groupBy(cases, ({ category }) => category)].map(([name, own]) => ({
    file: homeOf(set, name),
    own,
  }));
  for (const { file } of homes) storedText(resolve(root, file));
  for (const { file, own } of homes) appendRows(resolve(root, file), own);
  return {
    added: homes.flatMap(({ file, own }) => own.map(({ id, category }) => ({ id, category, file }))),
    ...skipped,
  };
}

function contentOf(row: Record<string, unknown>): string {
  return contentHash(
    Object.keys(Case.shape).map((field) => (field === 'id' || field === 'origin' ? null : row[field])),
  );
}

/** The JSONL file that holds a category's cases already, or a new one that the suite's pattern matches. */
function homeOf({ suite: { config }, casesByFile }: GoldenSet, category: string): string {
  const patterns = [config.cases]
    .flat()
    .flatMap((one) => (one.startsWith('!') ? [] : posix.normalize(one).replace(/\/$/, '')));
  const matches = picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { ignore: notCases(config).map((path) => posix.normalize(path)) },
  );
  const named = patterns.flatMap((pattern) => {
    const filled = pattern
      .replaceAll('**/', '')
      .replace(/\.(\*|\{.*\})$/, '.jsonl')
      .replace(/\*+/g, category);
    return /\.\w+$/.test(filled) ? filled : pattern.endsWith('*') ? `${filled}.jsonl` : `${filled}/${category}.jsonl`;
  });
  const files = [...casesByFile.keys()];
  const home = [
    ...files.filter((file) => casesByFile.get(file)?.some(({ value }) => value.category === category)),
    ...named.filter((file) => matches(file) && !picomatch.scan(file).isGlob),
    ...files,
  ].find((file) => formatOf(file) === 'lines');
  if (home) return home;
  throw new InputError(
    `New cases go to a JSONL file, and "cases" matches none. Write "cases: ${JSON.stringify([...[config.cases].flat(), 'evals/cases/*.jsonl']).replaceAll('"', "'")}" in the suite's file.`,
  );
}
