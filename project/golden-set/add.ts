import { posix, resolve } from 'node:path';
import picomatch from 'picomatch';
import { isInstruction } from '../../providers/message.ts';
import { InputError } from '../../util/errors.ts';
import { contentHash } from '../../util/hash.ts';
import { groupBy } from '../../util/lists.ts';
import type { Located } from '../files/located.ts';
import type { Problems } from '../files/problems.ts';
import { ProjectReader } from '../files/reader.ts';
import { formatOf, parseRow } from '../files/rows.ts';
import { appendRows, readRawText } from '../files/write.ts';
import { nonCasePatterns } from '../load/case-files.ts';
import { readCaseLog } from '../load/case-logs.ts';
import type { GoldenSet } from '../load/load.ts';
import { Case, Id, withRecognisedPrompt } from '../schema/case.ts';
import { suitePrompts } from '../schema/suite.ts';
import { findInconsistencies } from '../validate/consistency.ts';

const NewCase = Case.extend({ id: Id.optional() });

export interface AddCasesResult {
  added: { id: string; category: string; file: string }[];
  /** How many the golden set has already. */
  present: number;
  /** How many are in the archive, and stay there. */
  retired: number;
}

type Content = Omit<Case, 'id'>;
type State = 'present' | 'retired';

interface Known {
  golden: Content & { id: string };
  /** The same whether it names its prompt or holds a copy of it. */
  content: string;
  state: State;
}

/** Adds the rows that are new. It writes nothing, and throws every problem, unless the suite would still load. */
export function addCases(set: GoldenSet, rows: Located[], problems: Problems): AddCasesResult {
  const { root, suite } = set;
  const archive = readCaseLog(new ProjectReader(root, problems), 'archive', suite.config.suite);
  const prompts = suitePrompts(suite);
  const stored = (golden: Content & { id: string }, state: State): Known => ({
    golden,
    state,
    content: contentOf(withRecognisedPrompt(golden, prompts)),
  });
  const known = [
    ...archive.map((entry) => stored(entry as unknown as Case, 'retired')),
    ...suite.cases.map((golden) => stored(golden, 'present')),
  ];
  const byId = new Map(known.map((one) => [one.golden.id, one]));
  const byContent = new Map(known.map((one) => [one.content, one]));

  const skipped = { present: 0, retired: 0 };
  const fresh: Located<Case>[] = [];
  for (const source of rows) {
    const row = parseRow(problems, source, NewCase, suite.config.categories);
    if (!row) continue;
    const { id: given, ...rest } = withRecognisedPrompt(row.value, prompts);
    const content = contentOf(rest);
    const twin = byContent.get(content) ?? byContent.get(contentOf({ ...row.value, vars: undefined }));
    // Made from the row as it was written, so that it does not depend on what the prompts are today.
    const id = given ?? twin?.golden.id ?? `${rest.category}-${contentOf(row.value).slice(0, 10)}`;
    const same = byId.get(id);
    if (same && (same.content === content || wasMadeFrom(same.golden, row.value))) skipped[same.state]++;
    else if (same) {
      const whose = same.state === 'retired' ? 'a retired case' : 'a different case';
      problems.addAt(row, ['id'], `"${id}" is the id of ${whose}. Give this one another.`);
    } else {
      byId.set(id, { golden: { id, ...rest }, content, state: 'present' });
      fresh.push({ ...row, value: { id, ...rest } });
    }
  }
  const cases = fresh.map(({ value }) => value);
  for (const { path, message } of findInconsistencies({ ...suite, cases })) {
    const [part, at, ...inCase] = path;
    const row = part === 'cases' ? fresh[Number(at)] : undefined;
    if (row) problems.addAt(row, inCase, message);
    else problems.add(path.join('.'), message);
  }
  if (problems.hasAny) throw new InputError(`${problems.toError().message}\nNothing was written.`);

  const homes = [...groupBy(cases, ({ category }) => category)].map(([name, own]) => ({
    file: homeOf(set, name),
    own,
  }));
  for (const { file } of homes) readRawText(resolve(root, file));
  for (const { file, own } of homes) appendRows(resolve(root, file), own);
  return {
    added: homes.flatMap(({ file, own }) => own.map(({ id, category }) => ({ id, category, file }))),
    ...skipped,
  };
}

/** Ids are made from this, so it must never change for a case that an earlier version could read. */
function contentOf({
  category,
  input,
  context,
  tool_results,
  reference,
  checks,
  vars,
  prompt,
  tools,
}: Content): string {
  const asking = (vars ?? prompt ?? tools) ? [{ vars, prompt, tools }] : [];
  return contentHash([null, category, input, context, tool_results, reference, checks, null, ...asking]);
}

/** An earlier import may have left out a row's variables, or taken its system message for a prompt that has since changed. */
function wasMadeFrom(golden: Content, row: Content): boolean {
  if (!golden.vars && contentOf(golden) === contentOf({ ...row, vars: undefined })) return true;
  const [first, ...input] = Array.isArray(row.input) ? row.input : [];
  const { vars, prompt } = golden;
  return !!first && isInstruction(first) && contentOf(golden) === contentOf({ vars, prompt, ...row, input });
}

/** The JSONL file that holds a category's cases already, or a new one that the suite's pattern matches. */
function homeOf({ suite: { config }, casesByFile }: GoldenSet, category: string): string {
  const patterns = [config.cases]
    .flat()
    .flatMap((one) => (one.startsWith('!') ? [] : posix.normalize(one).replace(/\/$/, '')));
  const matches = picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { ignore: nonCasePatterns(config).map((path) => posix.normalize(path)) },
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
