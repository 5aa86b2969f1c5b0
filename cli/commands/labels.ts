import { existsSync, realpathSync } from 'node:fs';
import type { Located } from '../../project/files/located.ts';
import { Problems } from '../../project/files/problems.ts';
import { ProjectReader } from '../../project/files/reader.ts';
import { formatOf, readRows } from '../../project/files/rows.ts';
import { jsonLinesOf, readRawText, replaceFile } from '../../project/files/write.ts';
import { LabellerRow, type LabelMerge, mergeLabels } from '../../project/golden-set/merge-labels.ts';
import { findSuite, suiteFiles } from '../../project/load/find.ts';
import { loadRules } from '../../project/load/load.ts';
import { InputError } from '../../util/errors.ts';
import { formatPercent, pluralize } from '../../util/wording.ts';
import { type CommandOutput, EXIT } from '../output.ts';
import { indent, paragraphs, stripControls, table } from '../render/terminal.ts';

export function merge(a: string, b: string, options: { suite?: string; out: string; settled?: string }): CommandOutput {
  const { out, settled } = options;
  if (formatOf(out) !== 'lines') throw new InputError('The merged set is written as JSONL. End --out with .jsonl.');
  const paths = [a, b, settled ?? [], out]
    .flat()
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path));
  if (new Set(paths).size < paths.length)
    throw new InputError('One file is named twice. Each person, --settled and --out need their own.');

  // A project is needed only for the spelling of its categories, so labels can also be merged outside one.
  const inProject = options.suite !== undefined || suiteFiles('.').length === 1;
  const categories = inProject ? loadRules(findSuite('.', options.suite)).config.categories : [];
  const problems = new Problems();
  const read = (file?: string): Located<LabellerRow>[] =>
    file ? readRows(new ProjectReader('.', problems), file, LabellerRow, categories) : [];
  const files = { a: read(a), b: read(b), settled: read(settled) };
  const before = readRawText(out);
  const earlier = before ? read(out) : [];
  const { rows, ...result } = mergeLabels(problems, files);
  if (problems.hasAny) throw problems.toError();
  if (result.both === 0)
    throw new InputError(`No id has a label in both ${a} and ${b}. Each needs the columns id and label.`);

  const ids = new Set(rows.map(({ id }) => id));
  const lost = earlier.filter(({ value }) => !ids.has(value.id));
  if (lost.length > 0) {
    throw new InputError(
      `${out} holds ${pluralize(lost.length, 'row')} that this merge would drop, the first at ${lost[0]?.place([])}. Remove the file, or choose another --out.`,
    );
  }
  replaceFile(out, before, jsonLinesOf(rows));

  const { both, agreed, conflicts, unpaired } = result;
  const section = (title: string, rows: LabelMerge['conflicts']): string[] =>
    rows.length === 0
      ? []
      : [
          title,
          ...indent(
            table(
              'lll',
              ['id', a, b],
              rows.map((row) => [stripControls(row.id), row.a ?? '-', row.b ?? '-']),
            ),
          ),
        ];
  const text = paragraphs(
    [
      `The two agree on ${agreed} of the ${pluralize(both, 'row')} that both labelled: ${formatPercent(agreed / both)}.`,
    ],
    section('Conflicts, left out:', conflicts),
    section('Not labelled by both, left out:', unpaired),
    [
      `Wrote ${pluralize(rows.length, 'row')} to ${out}${result.settled > 0 ? `, ${result.settled} of them settled` : ''}.`,
      ...(conflicts.length + unpaired.length > 0
        ? ['To settle the rest, write the id and label of each in a file, and add --settled FILE.']
        : []),
    ],
  );
  return {
    json: { out, written: rows.length, agreement: agreed / both, ...result },
    text: text.join('\n'),
    exit: conflicts.length > 0 ? EXIT.refused : EXIT.done,
  };
}
