import { extname } from 'node:path';
import type { z } from 'zod';
import { findCategory } from '../schema/suite.ts';
import { type KnownColumns, readCsv } from './csv.ts';
import { fieldNamesOf } from './expected-type.ts';
import { readJson, readJsonLines } from './json.ts';
import { isObject, itemsOf, type Located, partOf } from './located.ts';
import type { Problems } from './problems.ts';
import type { ProjectReader } from './reader.ts';
import { readYaml } from './yaml.ts';

const FORMATS = {
  jsonl: 'lines',
  ndjson: 'lines',
  json: 'json',
  yaml: 'yaml',
  yml: 'yaml',
  csv: 'table',
  tsv: 'table',
} as const;
type Format = (typeof FORMATS)[keyof typeof FORMATS];

export const EXTENSIONS = Object.keys(FORMATS);

export function formatOf(file: string): Format | undefined {
  return Object.entries(FORMATS).find(([extension]) => `.${extension}` === extname(file).toLowerCase())?.[1];
}

/**
 * Reads the valid rows of a file of cases, labels, pairs or conversations. Each row's category is given the spelling
 * that the config uses.
 */
export function readRows<Row extends { category?: string }>(
  reader: ProjectReader,
  file: string,
  schema: z.ZodType<Row>,
  categories: string[],
): Located<Row>[] {
  return readRawRows(reader, file, { names: fieldNamesOf(schema) }).flatMap(
    (row) => parseRow(reader.problems, row, schema, categories) ?? [],
  );
}

export function parseRow<Row extends { category?: string }>(
  problems: Problems,
  source: Located,
  schema: z.ZodType<Row>,
  categories: string[],
): Located<Row> | undefined {
  const row = problems.parse(schema, source, 'rows');
  if (row?.value.category) row.value.category = findCategory(categories, row.value.category) ?? row.value.category;
  return row;
}

/** Reads a file's rows without validating them. If `text` is given, it is read in place of the file. */
export function readRawRows(reader: ProjectReader, file: string, columns: KnownColumns, text?: string): Located[] {
  const { problems } = reader;
  const format = formatOf(file);
  if (!format) {
    problems.add(file, 'is in no format that can be read. Save it as .jsonl, .json, .yaml, .csv or .tsv.');
    return [];
  }
  const content = text ?? reader.text(file);
  if (!content?.trim()) return [];
  if (format === 'lines') return readJsonLines(problems, file, content);
  if (format === 'table') return readCsv(problems, file, content, columns);
  const document = (format === 'json' ? readJson : readYaml)(problems, file, content);
  return document ? rowsIn(problems, document) : [];
}

/** The rows of a JSON or YAML file. They are a list, at the top or under a single key such as `cases`. */
export function rowsIn(problems: Problems, document: Located): Located[] {
  const [key, secondKey] = isObject(document.value) ? Object.keys(document.value) : [];
  const list = key !== undefined && secondKey === undefined ? partOf(document, key) : document;
  if (list.value === null || Array.isArray(list.value)) return itemsOf(list);
  problems.add(
    `${document.place([])}:1`,
    'must be a list of rows: [{...}, {...}] in JSON, or each begun with "- " in YAML.',
  );
  return [];
}
