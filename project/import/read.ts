import { dirname, join } from 'node:path';
import { globSync, isDynamicPattern } from 'tinyglobby';
import { variablesOf } from '../../providers/prompts.ts';
import { isObject, itemsOf, type Located, partOf, valueAt } from '../files/located.ts';
import type { ProjectReader } from '../files/reader.ts';
import { formatOf, readRawRows, rowsIn } from '../files/rows.ts';
import { suitePrompts } from '../schema/suite.ts';
import { asCase, COLUMN_NAMES } from './columns.ts';
import { casesOfTest, type ImportContext, isPromptfooTest, SPECIAL_COLUMN } from './promptfoo-tests.ts';

/** A file of ours, of another tool's or of promptfoo's, as rows that have the fields of a case. */
export function readImport(files: ProjectReader, file: string, importing: ImportContext): Located[] {
  const { config, input, leaveOut } = importing;
  const format = formatOf(file);
  let rows: Located[];
  if (format === 'json' || format === 'yaml') {
    const document = files[format](file);
    if (!document) return [];
    const { value } = document;
    const isConfig = isObject(value) && ['tests', 'scenarios', 'prompts'].some((key) => key in value);
    if (isConfig && !config) return readPromptfooConfig(files, file, document, importing);
    rows =
      isObject(value) && ('vars' in value || isPromptfooTest(value)) ? [document] : rowsIn(files.problems, document);
  } else {
    const variables = suitePrompts(importing.suite).flatMap(({ template }) => variablesOf(template));
    const names = [...COLUMN_NAMES, ...variables, ...(input?.match(/(?<=\{\{\s*)\w+/g) ?? (input ? [input] : []))];
    // A table that a config points to may have any variables at all.
    rows = readRawRows(files, file, { names, namePattern: config ? /./ : SPECIAL_COLUMN });
  }
  return rows.flatMap((row) => {
    const { value } = row;
    if (!isObject(value)) return row;
    if (isPromptfooTest(value, input) || (config && !row.cells)) return casesOfTest(row, importing);
    if (config || input?.includes('{{'))
      return casesOfTest({ ...row, value: { vars: value }, written: undefined }, importing);
    return asCase({ ...row, value }, importing, leaveOut);
  });
}

function readPromptfooConfig(files: ProjectReader, file: string, config: Located, given: ImportContext): Located[] {
  const { leaveOut } = given;
  const linked = ({ value, place }: Located): string[] => {
    const path = typeof value === 'string' ? value.replace(/^file:\/\//, '') : '';
    if (!formatOf(path) || path.includes('://')) {
      leaveOut(
        place([]),
        'tests that are not in a local JSON, JSONL, YAML or CSV file. Save them as one, and import that.',
      );
      return [];
    }
    const found = isDynamicPattern(path) ? globSync(path, { cwd: dirname(file) }).sort() : [];
    return (found.length > 0 ? found : [path]).map((one) => (one.startsWith('/') ? one : join(dirname(file), one)));
  };
  if (valueAt(config.value, ['scenarios']))
    leaveOut(config.place(['scenarios']), 'scenarios: list their tests under "tests".');
  if (valueAt(config.value, ['prompts'])) {
    leaveOut(config.place(['prompts']), "prompts: put their instructions in the suite's own prompt file.");
  }

  const defaultTest = partOf(config, 'defaultTest');
  const defaults =
    typeof defaultTest.value === 'string' ? linked(defaultTest).map((one) => files.yaml(one))[0] : defaultTest;
  const importing = { ...given, config, defaults };
  return itemsOf(partOf(config, 'tests')).flatMap((test) => {
    if (!isObject(test.value) || 'path' in test.value)
      return linked(test).flatMap((one) => readImport(files, one, importing));
    return isPromptfooTest(test.value) || !('input' in test.value)
      ? casesOfTest(test, importing)
      : asCase({ ...test, value: test.value }, given, leaveOut);
  });
}
