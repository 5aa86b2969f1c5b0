import { createRequire } from 'node:module';
import type * as Parser from 'csv-parse/sync';
import { type Located, normaliseKey } from './located.ts';
import type { Problems } from './problems.ts';

const SEPARATORS = [',', '\t', ';', '|'];
const MAX_TITLE_LINES = 50;
const QUOTING = 'Put the whole cell in "double quotes", and double each quote inside it.';

/** The columns that a file may have, by which its header is told from a title. */
export interface KnownColumns {
  names: string[];
  also?: RegExp;
}

interface Header {
  at: number;
  delimiter: string;
  cells: string[];
  known: number;
}

let parser: typeof Parser | undefined;

/** The parser is loaded on first use, since most projects have no table and `gate` should start quickly. */
function parse(text: string, options: Parser.Options): string[][] {
  parser ??= createRequire(import.meta.url)('csv-parse/sync') as typeof Parser;
  return parser.parse(text, { trim: true, relax_column_count: true, record_delimiter: '\n', ...options });
}

/** One line's cells, or none when its quotes are broken. */
export function parseCsvLine(line: string, delimiter: string): string[] {
  try {
    return parse(line, { delimiter })[0] ?? [];
  } catch {
    return [];
  }
}

export function readCsv(problems: Problems, file: string, text: string, columns: KnownColumns): Located[] {
  if (/^[\s,;|]*$/.test(text)) return [];
  const starts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  const header = findHeader(problems, file, text.split('\n', MAX_TITLE_LINES), columns);
  if (!header) return [];
  const { delimiter, cells: names } = header;
  const body = text.slice(starts[header.at + 1] ?? text.length);

  const rows: Located[] = [];
  let next = header.at + 1;
  const take = (cells: string[], { lines }: { lines: number }): null => {
    const [first, after] = [next, header.at + 1 + lines];
    next = after;
    // Files that were joined repeat their header.
    if (cells.every((cell) => !cell.trim()) || cells.every((cell, at) => cell === names[at])) return null;
    const place = (): string => `${file}:${first + 1}`;
    if (cells.length === 1 && names.length > 2) {
      problems.add(place(), `has one cell, and the header has ${names.length}. Complete the row, or remove it.`);
      return null;
    }
    // A data frame saves its row numbers as a first column with no name.
    const stray = cells.findIndex((cell, at) => cell.trim() && !names[at] && !(at === 0 && /^\d+$/.test(cell)));
    if (stray >= 0) {
      const fix = `Name the column, or put a cell that holds ${JSON.stringify(delimiter)} in "double quotes".`;
      problems.add(place(), `column ${stray + 1} has a value and no name in the header. ${fix}`);
      return null;
    }
    rows.push({
      value: Object.fromEntries(names.flatMap((name, at) => (name ? [[name, cells[at] ?? '']] : []))),
      place,
      span: () => ({ start: starts[first] ?? 0, end: starts[after] ?? text.length, inline: false }),
      written: () => undefined,
      cells: true,
    });
    return null;
  };
  try {
    // Many programs write tab-separated text with no quoting at all.
    const quote = delimiter !== '\t' || /(^|\t) *"/m.test(body) ? '"' : false;
    parse(body, { delimiter, quote, on_record: take });
  } catch (error) {
    const unclosed = (error as Parser.CsvError).code === 'CSV_QUOTE_NOT_CLOSED';
    const cause = unclosed ? 'a quote in this row is never closed' : 'this row has a stray quote';
    problems.add(`${file}:${next + 1}`, `${cause}, so the rest of the file was not read. ${QUOTING}`);
  }
  return rows;
}

/** The line and the separator that give the most known columns. */
function findHeader(
  problems: Problems,
  file: string,
  lines: string[],
  { names, also }: KnownColumns,
): Header | undefined {
  const keys = new Set(names.map(normaliseKey));
  const declared = /^"?sep=(.)/i.exec(lines[0] ?? '')?.[1];
  const usual = /\.tsv$/i.test(file) ? ['\t', ...SEPARATORS] : SEPARATORS;
  const candidates = lines.flatMap((line, at) =>
    (declared ? [declared] : usual).map((delimiter): Header => {
      const cells = parseCsvLine(line, delimiter).map((cell) => cell.trim());
      const known = new Set(cells.filter((cell) => keys.has(normaliseKey(cell)) || also?.test(cell))).size;
      return { at, delimiter, cells, known };
    }),
  );
  const header = candidates.reduce((best, one) => (one.known > best.known ? one : best));
  if (header.known === 0) {
    problems.add(
      `${file}:1`,
      `has no header. Add a row that names the columns, such as ${names.slice(0, 3).join(',')}.`,
    );
    return undefined;
  }

  const named = header.cells.filter(Boolean);
  const twice = named.find((name, at) => named.indexOf(name) !== at);
  if (twice) problems.add(`${file}:${header.at + 1}`, `two columns are called "${twice}". Keep one.`);
  const above = candidates.find(
    ({ at, delimiter, cells }) =>
      at < header.at &&
      delimiter === header.delimiter &&
      cells.length === header.cells.length &&
      cells.filter(Boolean).length >= Math.max(3, named.length - 2),
  );
  if (above)
    problems.add(
      `${file}:${above.at + 1}`,
      `looks like a row, but the header is on line ${header.at + 1}. Move it below, or remove it.`,
    );
  return header;
}
