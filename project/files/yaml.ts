import { isCollection, isMap, isNode, isScalar, LineCounter, parseDocument, type Scalar, type YAMLError } from 'yaml';
import { errorMessage } from '../../util/errors.ts';
import { TOO_DEEP } from '../../util/json.ts';
import { type Located, normaliseKey, type TextRange, type ValuePath, valueAt } from './located.ts';
import type { Problems } from './problems.ts';
import { inlineAliases } from './yaml-limits.ts';

/** The parser needs about seventy bytes of memory for each byte that it reads. */
const MAX_MB = 20;

/** Codes such as 007, and numbers that JSON cannot hold. They are kept as text, whatever the schema expects. */
const NOT_A_NUMBER = /^(0\d+|\d{16,}|[+-]?\.(inf|nan))$/i;

export function readYaml(problems: Problems, file: string, text: string): Located | undefined {
  if (text.length > MAX_MB * 2 ** 20) {
    problems.add(file, `is over the limit of ${MAX_MB} MB for YAML. Split it, or save it as .jsonl.`);
    return undefined;
  }
  const lineCounter = new LineCounter();
  const options = { lineCounter, prettyErrors: false, merge: true, schema: 'core', uniqueKeys: false };
  const document = parseDocument(text, options);
  const placeAt = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const onProblem = (offset: number, message: string): void => problems.add(placeAt(offset), message);

  // Only the first error is reported, since the later ones usually follow from it.
  if (document.errors[0]) {
    onProblem(...explainSyntaxError(document.errors[0], text));
    return undefined;
  }
  for (const { code, pos } of document.warnings) {
    if (code === 'TAG_RESOLVE_FAILED') onProblem(pos[0], 'YAML drops a word that begins with "!". Quote it.');
  }

  const numbersAndBooleans: Scalar[] = [];
  const onScalar = (node: Scalar.Parsed, isKey: boolean): void => {
    const { type, value, source, range } = node;
    if (type !== 'PLAIN') return;
    if (typeof value === 'string' && /^ #\d/.test(text.slice(range[1], range[1] + 3)))
      onProblem(range[0], 'YAML drops the text from " #" on. Quote it, or begin a comment with "# ".');
    if (typeof value !== 'number' && typeof value !== 'boolean') return;
    if (isKey || NOT_A_NUMBER.test(source)) node.value = source;
    else numbersAndBooleans.push(node);
  };
  if (!inlineAliases(document, { onScalar, onProblem })) return undefined;

  const place = (path: ValuePath): string => {
    if (path.length === 0) return file;
    const node = nodeAt(document.contents, path, 'key');
    return isNode(node) && node.range ? placeAt(node.range[0]) : place(path.slice(0, -1));
  };
  const range = (path: ValuePath): TextRange | undefined => itemRange(text, document.contents, path);
  try {
    const value: unknown = document.toJS();
    // From here on, converting the document gives its numbers and booleans as they were typed.
    for (const node of numbersAndBooleans) node.value = node.source;
    let written: unknown;
    return { value, place, range, written: (path) => valueAt((written ??= document.toJS() as unknown), path) };
  } catch (error) {
    problems.add(file, `is not valid YAML: ${errorMessage(error)}`);
    return undefined;
  }
}

/** Mistakes that are hard to see, and that the parser reports as something else. */
const HIDDEN_MISTAKES: [pattern: RegExp, message: string][] = [
  [/^ *\t/m, 'is indented with a tab. YAML takes only spaces.'],
  [/^ *\u00A0|[:-]\u00A0/m, 'has a no-break space, as text from a web page does. Type an ordinary one.'],
  [/^```/m, 'has a Markdown fence. Remove it.'],
];

function explainSyntaxError({ code, pos, message }: YAMLError, text: string): [offset: number, message: string] {
  const lineStart = text.lastIndexOf('\n', pos[0]) + 1;
  const lines = text.slice(lineStart, text.indexOf('\n', pos[1]) + 1 || undefined);
  const mistake = HIDDEN_MISTAKES.find(([pattern]) => pattern.test(lines));
  if (mistake) return [lineStart + lines.search(mistake[0]), mistake[1]];
  if (code === 'MULTIPLE_DOCS') return [pos[0], 'holds several YAML documents. Remove the "---" and write one.'];
  if (code === 'RESOURCE_EXHAUSTION') return [pos[0], `${TOO_DEEP}. Check its brackets.`];
  const fix = 'Check the indentation, and quote text that holds ": " or begins with a symbol.';
  return [pos[0], `is not valid YAML: ${message}. ${fix}`];
}

/** The path has the schema's spelling of each key, and the file may have another, such as "Input" for "input". */
function nodeAt(root: unknown, path: ValuePath, part: 'key' | 'value'): unknown {
  if (path.length === 0) return root;
  const parent = nodeAt(root, path.slice(0, -1), 'value');
  const last = path.at(-1);
  if (!isMap(parent)) return isCollection(parent) ? parent.get(last, true) : undefined;
  const pairBy = (spell: (key: string) => string): (typeof parent.items)[number] | undefined =>
    parent.items.find(({ key }) => isScalar(key) && spell(String(key.value)) === spell(String(last)));
  return (pairBy(String) ?? pairBy(normaliseKey))?.[part];
}

/** In a block list, an item runs from the line of its dash to the end of its last line. */
function itemRange(text: string, root: unknown, path: ValuePath): TextRange | undefined {
  const [list, item] = [nodeAt(root, path.slice(0, -1), 'value'), nodeAt(root, path, 'value')];
  if (!isCollection(list) || !isNode(item) || !item.range) return undefined;
  const [from, to] = item.range;
  if (list.flow) return { start: from, end: to, inline: true };
  let start = text.lastIndexOf('\n', from) + 1;
  while (start > 1 && !/^ *-\s/.test(text.slice(start, from + 1))) start = text.lastIndexOf('\n', start - 2) + 1;
  return { start, end: text.indexOf('\n', to - 1) + 1 || text.length, inline: false };
}
