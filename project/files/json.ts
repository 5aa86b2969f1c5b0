import { parseJson } from '../../providers/message.ts';
import { errorMessage } from '../../util/errors.ts';
import { exceededJsonLimit, JSON_NUMBER, replaceBetweenStrings } from '../../util/json.ts';
import { type Located, type TextRange, type ValuePath, valueAt } from './located.ts';
import type { Problems } from './problems.ts';

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const TOKEN = new RegExp(String.raw`${STRING}|[[\]{},\n]`, 'g');

export function readJson(problems: Problems, file: string, text: string): Located | undefined {
  const excess = exceededJsonLimit(text);
  if (excess) {
    problems.add(file, `${excess}. Check its brackets, or write one object a line and name the file .jsonl.`);
    return undefined;
  }
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const lines = text.trim().split('\n', 2);
    if (lines.length > 1 && parseJson(lines[0] ?? '') && lines[1]?.startsWith('{')) {
      problems.add(`${file}:2`, 'has one object a line. Put them in a JSON array, or name the file .jsonl.');
    } else {
      problems.add(`${file}:${text.slice(0, offsetOf(error, text)).split('\n').length}`, explain(error, text));
    }
    return undefined;
  }
  // Both cost another pass over the text, which a sound file seldom needs.
  const written = jsonAsWritten(text);
  let found: Map<string, Bracketed> | undefined;
  const span = (path: ValuePath): Bracketed | undefined => (found ??= bracketed(text)).get(JSON.stringify(path));
  const place = (path: ValuePath): string => {
    if (path.length === 0) return file;
    const line = span(path)?.line;
    return line ? `${file}:${line}` : place(path.slice(0, -1));
  };
  return { value, place, span, written: (path) => valueAt(written(), path) };
}

export function readJsonLines(problems: Problems, file: string, text: string): Located[] {
  if (/^\s*(\[|\{\s*\n)/.test(text) && parseJson(text) !== undefined) {
    problems.add(`${file}:1`, 'is one JSON value. Write one object a line, or name the file .json.');
    return [];
  }
  let next = 0;
  return text.split('\n').flatMap((line, at) => {
    const start = next;
    next += line.length + 1;
    // `trim` also takes the byte-order mark that joining two files leaves at the start of a line.
    const row = line.trim();
    if (!row) return [];
    const place = (): string => `${file}:${at + 1}`;
    const excess = exceededJsonLimit(row);
    if (excess) {
      problems.add(place(), `${excess}. Write what is nested as text.`);
      return [];
    }
    const written = jsonAsWritten(row);
    try {
      return {
        value: JSON.parse(row) as unknown,
        place,
        span: () => ({ start, end: start + line.length + 1, inline: false }),
        written: (path: ValuePath) => valueAt(written(), path),
      };
    } catch (error) {
      problems.add(place(), `${explain(error, row)} Each line holds one whole object.`);
      return [];
    }
  });
}

/** Gives valid JSON with each number as the text that was typed. */
export function jsonAsWritten(text: string): () => unknown {
  let value: unknown;
  return () =>
    (value ??= JSON.parse(replaceBetweenStrings(text, (between) => between.replace(JSON_NUMBER, '"$&"'))) as unknown);
}

interface Bracketed extends TextRange {
  line: number;
}

/** Where each object and array of valid JSON is, by its path. */
function bracketed(text: string): Map<string, Bracketed> {
  const found = new Map<string, Bracketed>();
  const open: { span: Bracketed; key: string | number | undefined }[] = [];
  let line = 1;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const inner = open.at(-1);
    if (token === '\n') line++;
    else if (token === '[' || token === '{') {
      const span = { start: index, end: index, inline: true, line };
      found.set(JSON.stringify(open.map(({ key }) => key)), span);
      open.push({ span, key: token === '[' ? 0 : undefined });
    } else if (!inner) break;
    else if (token === ']' || token === '}') {
      inner.span.end = index + 1;
      open.pop();
    } else if (token === ',') inner.key = typeof inner.key === 'number' ? inner.key + 1 : undefined;
    else inner.key ??= JSON.parse(token) as string;
  }
  return found;
}

/** The engine gives either a position or the ten characters on each side. */
function offsetOf(error: unknown, text: string): number {
  const [, position] = /at position (\d+)/.exec(errorMessage(error)) ?? [];
  const [, cut, around] = /', (\.\.\.)?"(.*)"(?:\.\.\.)? is not valid JSON$/s.exec(errorMessage(error)) ?? [];
  if (position) return Number(position);
  return around ? text.indexOf(around) + (cut ? 10 : 0) : text.trimEnd().length;
}

/** Leaves out the text that the engine quotes, which may be a held-out case's. */
function explain(error: unknown, text: string): string {
  if (text.trim() === '') return 'is empty. It must hold JSON.';
  const bare = replaceBetweenStrings(text, String, () => '""');
  const fix = FIXES.find(([sign]) => sign.test(bare))?.[1] ?? 'Check its quotes, commas and brackets.';
  const cause = errorMessage(error).replace(/(?<='), (\.\.\.)?".*|( in JSON)? at position.*|^".*/s, '');
  return `is not valid JSON${cause && `: ${cause}`}. ${fix}`;
}

const FIXES: [sign: RegExp, fix: string][] = [
  [/^[ \t]*(\/\/|\/\*|#)|[,{[]\s*\/[/*]/m, 'Remove the comment.'],
  [/,\s*([\]}]|$)/, 'Remove the comma after the last item.'],
  [/[{[,:]\s*['“‘]/, 'Put keys and text in straight "double quotes".'],
  [/:\s*(NaN|None|True|False|undefined)\b/, 'Write null, true or false.'],
];
