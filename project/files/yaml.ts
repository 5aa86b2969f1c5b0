import { isCollection, isMap, isNode, isScalar, LineCounter, parseDocument, type Scalar } from 'yaml';
import { errorMessage } from '../../util/errors.ts';
import { TOO_DEEP } from '../../util/json.ts';
import { type Located, normaliseKey, type TextRange, type ValuePath, valueAt } from './located.ts';
import type { Problems } from './problems.ts';
import { walk } from './yaml-limits.ts';

const FIXES: Record<string, string> = {
  MULTIPLE_DOCS: 'holds several YAML documents. Remove the "---" and write one.',
  RESOURCE_EXHAUSTION: `${TOO_DEEP}. Check its brackets.`,
};
/** Causes that are hard to see, and that the parser reports as something else. */
const SIGNS: [sign: RegExp, fix: string][] = [
  [/^ *\t/m, 'is indented with a tab. YAML takes only spaces.'],
  [/^ *\u00A0|[:-]\u00A0/m, 'has a no-break space, as text from a web page does. Type an ordinary one.'],
  [/^```/m, 'has a Markdown fence. Remove it.'],
];
const USUAL_FIX = 'Check the indentation, and quote text that holds ": " or begins with a symbol.';

/** The parser holds about seventy bytes for each that it reads. */
const MAX_MB = 20;

/** `walk` has a limit of its own on aliases. */
const TO_JS = { maxAliasCount: -1 };

export function readYaml(problems: Problems, file: string, text: string): Located | undefined {
  if (text.length > MAX_MB * 2 ** 20) {
    problems.add(file, `is over the limit of ${MAX_MB} MB for YAML. Split it, or save it as .jsonl.`);
    return undefined;
  }
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    prettyErrors: false,
    merge: true,
    schema: 'core',
    uniqueKeys: false,
  });
  const line = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  // An error throws the parser off, so those after the first are echoes.
  const [error] = document.errors;
  if (error) {
    const { code, pos, message } = error;
    const from = text.lastIndexOf('\n', pos[0]) + 1;
    const near = text.slice(from, text.indexOf('\n', pos[1]) + 1 || undefined);
    const sign = SIGNS.find(([pattern]) => pattern.test(near));
    if (sign) problems.add(line(from + near.search(sign[0])), sign[1]);
    else problems.add(line(pos[0]), FIXES[code] ?? `is not valid YAML: ${message}. ${USUAL_FIX}`);
    return undefined;
  }
  for (const { code, pos } of document.warnings) {
    if (code === 'TAG_RESOLVE_FAILED') problems.add(line(pos[0]), 'YAML drops a word that begins with "!". Quote it.');
  }

  const typed: Scalar[] = [];
  const sound = walk(document.contents, {
    fault: (offset, message) => problems.add(line(offset), message),
    scalar(node, isKey) {
      const { type, value, source, range } = node as Scalar.Parsed;
      const [start, end] = range;
      if (type !== 'PLAIN') return;
      if (typeof value === 'string' && /^ #\d/.test(text.slice(end, end + 3))) {
        problems.add(line(start), 'YAML drops the text from " #" on. Quote it, or begin a comment with "# ".');
      }
      if (typeof value !== 'number' && typeof value !== 'boolean') return;
      // A key, a code such as 007 and a number that JSON cannot hold are text wherever they stand.
      if (isKey || /^(0\d+|\d{16,}|[+-]?\.(inf|nan))$/i.test(source)) node.value = source;
      else typed.push(node);
    },
  });
  if (!sound) return undefined;

  const nodeAt = (path: ValuePath, part: 'key' | 'value'): unknown => {
    if (path.length === 0) return document.contents;
    const [parent, last] = [nodeAt(path.slice(0, -1), 'value'), path.at(-1)];
    if (!isMap(parent)) return isCollection(parent) ? parent.get(last, true) : undefined;
    const named = (same: (key: string) => boolean): (typeof parent.items)[number] | undefined =>
      parent.items.find(({ key }) => isScalar(key) && same(String(key.value)));
    return (named((key) => key === last) ?? named((key) => normaliseKey(key) === normaliseKey(String(last))))?.[part];
  };
  const place = (path: ValuePath): string => {
    if (path.length === 0) return file;
    const node = nodeAt(path, 'key');
    return isNode(node) && node.range ? line(node.range[0]) : place(path.slice(0, -1));
  };
  const span = (path: ValuePath): TextRange | undefined => {
    const [list, item] = [nodeAt(path.slice(0, -1), 'value'), nodeAt(path, 'value')];
    if (!isCollection(list) || !isNode(item) || !item.range) return undefined;
    const [start, end] = item.range;
    return list.flow ? { start, end, inline: true } : itemLines(text, start, end);
  };
  try {
    const value = document.toJS(TO_JS) as unknown;
    for (const node of typed) node.value = node.source;
    let written: unknown;
    return { value, place, span, written: (path) => valueAt((written ??= document.toJS(TO_JS) as unknown), path) };
  } catch (error) {
    problems.add(file, `is not valid YAML: ${errorMessage(error)}`);
    return undefined;
  }
}

/** From the line of an item's dash to the end of its last line. */
function itemLines(text: string, from: number, to: number): TextRange {
  let start = text.lastIndexOf('\n', from) + 1;
  while (start > 1 && !/^ *-\s/.test(text.slice(start, from + 1))) start = text.lastIndexOf('\n', start - 2) + 1;
  return { start, end: text.indexOf('\n', to - 1) + 1 || text.length, inline: false };
}
