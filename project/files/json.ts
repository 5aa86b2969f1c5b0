import { type JSONVisitor, visit } from 'jsonc-parser';
import { errorMessage } from '../../util/errors.ts';
import { exceededJsonLimit, parseJson, replaceBetweenStrings } from '../../util/json.ts';
import { jsonAsWritten, type Located, type TextRange, type ValuePath, valueAt } from './located.ts';
import type { Problems } from './problems.ts';

interface ContainerRange extends TextRange {
  line: number;
}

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
      problems.add(`${file}:${lineOfSyntaxError(text)}`, explainSyntaxError(error, text));
    }
    return undefined;
  }
  // `written` and `range` each take another pass over the text, so they are computed only when asked for.
  const written = jsonAsWritten(text);
  let ranges: Map<string, ContainerRange> | undefined;
  const range = (path: ValuePath): ContainerRange | undefined =>
    (ranges ??= containerRanges(text)).get(JSON.stringify(path));
  const place = (path: ValuePath): string => {
    if (path.length === 0) return file;
    const line = range(path)?.line;
    return line ? `${file}:${line}` : place(path.slice(0, -1));
  };
  return { value, place, range, written: (path) => valueAt(written(), path) };
}

export function readJsonLines(problems: Problems, file: string, text: string): Located[] {
  if (/^\s*(\[|\{\s*\n)/.test(text) && parseJson(text) !== undefined) {
    problems.add(`${file}:1`, 'is one JSON value. Write one object a line, or name the file .json.');
    return [];
  }
  let nextStart = 0;
  return text.split('\n').flatMap((line, index) => {
    const start = nextStart;
    nextStart += line.length + 1;
    // `trim` also removes the byte-order mark that is left at the start of a line when two files are joined.
    const row = line.trim();
    if (!row) return [];
    const place = (): string => `${file}:${index + 1}`;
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
        range: () => ({ start, end: start + line.length + 1, inline: false }),
        written: (path: ValuePath) => valueAt(written(), path),
      };
    } catch (error) {
      problems.add(place(), `${explainSyntaxError(error, row)} Each line holds one whole object.`);
      return [];
    }
  });
}

/** Where each object and array of valid JSON is, by its path. */
function containerRanges(text: string): Map<string, ContainerRange> {
  const ranges = new Map<string, ContainerRange>();
  const open: ContainerRange[] = [];
  const onBegin: JSONVisitor['onObjectBegin'] = (start, _length, lineIndex, _column, path) => {
    const range = { start, end: start, inline: true, line: lineIndex + 1 };
    ranges.set(JSON.stringify(path()), range);
    open.push(range);
  };
  const onEnd = (offset: number): void => {
    const range = open.pop();
    if (range) range.end = offset + 1;
  };
  visit(text, { onObjectBegin: onBegin, onArrayBegin: onBegin, onObjectEnd: onEnd, onArrayEnd: onEnd });
  return ranges;
}

function lineOfSyntaxError(text: string): number {
  let line = 1;
  const onError: JSONVisitor['onError'] = (_code, _offset, _length, lineIndex) => {
    line += lineIndex;
    // Stop at the first error. Past it, the nesting may be deeper than the limit that was checked.
    throw new SyntaxError('Invalid JSON');
  };
  try {
    visit(text.trimEnd(), { onError }, { disallowComments: true });
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  return line;
}

/** Removes the excerpt from JSON.parse's message, since it could show the text of a held-out case. */
function explainSyntaxError(error: unknown, text: string): string {
  if (text.trim() === '') return 'is empty. It must hold JSON.';
  const withoutStrings = replaceBetweenStrings(text, String, () => '""');
  const fix =
    COMMON_MISTAKES.find(([pattern]) => pattern.test(withoutStrings))?.[1] ?? 'Check its quotes, commas and brackets.';
  const cause = errorMessage(error).replace(/(?<='), (\.\.\.)?".*|( in JSON)? at position.*|^".*/s, '');
  return `is not valid JSON${cause && `: ${cause}`}. ${fix}`;
}

const COMMON_MISTAKES: [pattern: RegExp, fix: string][] = [
  [/^[ \t]*(\/\/|\/\*|#)|[,{[]\s*\/[/*]/m, 'Remove the comment.'],
  [/,\s*([\]}]|$)/, 'Remove the comma after the last item.'],
  [/[{[,:]\s*['“‘]/, 'Put keys and text in straight "double quotes".'],
  [/:\s*(NaN|None|True|False|undefined)\b/, 'Write null, true or false.'],
];
