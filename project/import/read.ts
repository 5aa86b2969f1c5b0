import { dirname, join } from 'node:path';
import { globSync, isDynamicPattern } from 'tinyglobby';
import { variablesOf } from '../../providers/prompts.ts';
import { isObject, itemsOf, type Located, partOf, valueAt } from '../files/located.ts';
import type { ProjectReader } from '../files/reader.ts';
import { formatOf, readRawRows, rowsIn } from '../files/rows.ts';
import { suitePrompts } from '../schema/suite.ts';
import { asCase, COLUMN_NAMES } from './columns.ts';
import { casesOfTest, type ImportContext, isPromptfooTest, SPECIAL_COLUMN } from './promptfoo-tests.ts';

/** Reads a file of cases in our format, promptfoo's or another tool's, as rows with the fields of a case. */
export function readImport(reader: ProjectReader, file: string, context: ImportContext): Located[] {
  const { config, input, leaveOut } = context;
  const format = formatOf(file);
  let rows: Located[];
  if (format === 'json' || format === 'yaml') {
    const document = reader[format](file);
    if (!document) return [];
    const { value } = document;
    const isConfig = isObject(value) && ['tests', 'scenarios', 'prompts'].some((key) => key in value);
    if (isConfig && !config) return readPromptfooConfig(reader, file, document, context);
    rows =
      isObject(value) && ('vars' in value || isPromptfooTest(value)) ? [document] : rowsIn(reader.problems, document);
  } else {
    const variables = suitePrompts(context.suite).flatMap(({ template }) => variablesOf(template));
    const names = [...COLUMN_NAMES, ...variables, ...(input?.match(/(?<=\{\{\s*)\w+/g) ?? (input ? [input] : []))];
    // A table that a promptfoo config links to may have any column names, since they are its variables.
    rows = readRawRows(reader, file, { names, namePattern: config ? /./ : SPECIAL_COLUMN });
  }
  return rows.flatMap((row) => {
    const { value } = row;
    if (!isObject(value)) return row;
    if (isPromptfooTest(value, input) || (config && !row.cells)) return casesOfTest(row, context);
    if (config || input?.includes('{{'))
      return casesOfTest({ ...row, value: { vars: value }, written: undefined }, context);
    return asCase({ ...row, value }, context, leaveOut);
  });
}

function readPromptfooConfig(
  reader: ProjectReader,
  file: string,
  config: Located,
  outerContext: ImportContext,
): Located[] {
  const { leaveOut } = outerContext;
  const linkedFiles = ({ value, place }: Located): string[] => {
    const path = typeof value === 'string' ? value.replace(/^file:\/\//, '') : '';
    if (!formatOf(path) || path.includes('://')) {
      leaveOut(
        place([]),
        'tests that are not in a local JSON, JSONL, YAML or CSV file. Save them as one, and import that.',
      );
      return [];
    }
    const found = isDynamicPattern(path) ? globSync(path, { cwd: dirname(file) }).sort() : [];
    return (found.length > 0 ? found : [path]).map((name) => (name.startsWith('/') ? name : join(dirname(file), name)));
  };
  if (valueAt(config.value, ['scenarios']))
    leaveOut(config.place(['scenarios']), 'scenarios: list their tests under "tests".');
  if (valueAt(config.value, ['prompts'])) {
    leaveOut(config.place(['prompts']), "prompts: put their instructions in the suite's own prompt file.");
  }

  const defaultTest = partOf(config, 'defaultTest');
  const defaults =
    typeof defaultTest.value === 'string' ? linkedFiles(defaultTest).map((name) => reader.yaml(name))[0] : defaultTest;
  const context = { ...outerContext, config, defaults };
  return itemsOf(partOf(config, 'tests')).flatMap((test) => {
    if (!isObject(test.value) || 'path' in test.value)
      return linkedFiles(test).flatMap((name) => readImport(reader, name, context));
    return isPromptfooTest(test.value) || !('input' in test.value)
      ? casesOfTest(test, context)
      : asCase({ ...test, value: test.value }, outerContext, leaveOut);
  });
}
