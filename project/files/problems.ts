import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { InputError } from '../../util/errors.ts';
import { type CoercionMode, coerce } from './coerce.ts';
import { isBlank, isObject, type Located, type ValuePath } from './located.ts';

/** One mistake, such as a misspelt column, can recur in every row. These limits keep it from burying the others. */
const MAX_SHOWN = { identical: 5, similar: 15, files: 5, keys: 5, characters: 100 };

/** Problems whose messages differ only in their quoted text and numbers. */
interface ProblemGroup {
  shown: string[];
  hiddenByFile: Map<string, number>;
}

/** Gathers everything that is wrong with some input, so that one run reports it all. */
export class Problems {
  readonly #lines: (string | ProblemGroup)[] = [];
  readonly #groups = new Map<string, ProblemGroup>();

  add(place: string, message: string): void {
    const identical = message.replace(/\[\d+\]/g, '');
    const similar = identical.replace(/"[^"]*"|\d+/g, '');
    const group: ProblemGroup = this.#groups.get(similar) ?? { shown: [], hiddenByFile: new Map() };
    this.#groups.set(similar, group);
    if (
      group.shown.length < MAX_SHOWN.similar &&
      group.shown.filter((shown) => shown === identical).length < MAX_SHOWN.identical
    ) {
      group.shown.push(identical);
      this.#lines.push(`${place}: ${message}`.replace(/\p{Cc}+/gu, ' '));
      return;
    }
    if (group.hiddenByFile.size === 0) this.#lines.push(group);
    const file = place.replace(/:\d+$/, '');
    group.hiddenByFile.set(file, (group.hiddenByFile.get(file) ?? 0) + 1);
  }

  addAt(source: Located, path: ValuePath, message: string): void {
    this.add(source.place(path), withPath(path, message));
  }

  /** Returns undefined if the value has problems. Input from a file is coerced first. */
  parse<T>(schema: z.ZodType<T>, source: Located | undefined, mode: CoercionMode = 'values'): Located<T> | undefined {
    if (!source) return undefined;
    const { value, errors: coercionErrors } = source.written
      ? coerce(schema, source, mode)
      : { value: source.value, errors: [] };
    for (const { path, message } of coercionErrors) this.addAt(source, path, message);
    const { data, error } = schema.safeParse(value, { error: issueMessage });
    if (!error) return coercionErrors.length > 0 ? undefined : { ...source, value: data };
    for (const issue of error.issues.flatMap(innermostIssues)) {
      if (coercionErrors.some(({ path }) => path.every((key, at) => key === issue.path[at]))) continue;
      if (issue.code === 'unrecognized_keys') {
        this.add(source.place([...issue.path, ...issue.keys.slice(0, 1)]), withPath(issue.path, issue.message));
      } else {
        this.addAt(source, issue.path, (issue.code === 'invalid_key' && issue.issues[0]?.message) || issue.message);
      }
    }
    return undefined;
  }

  get hasAny(): boolean {
    return this.#lines.length > 0;
  }

  get lines(): string[] {
    return this.#lines.map((line) => {
      if (typeof line === 'string') return line;
      const files = Array.from(line.hiddenByFile, ([file, count]) => `${count} in ${file}`);
      const rest = files.length > MAX_SHOWN.files ? ', and others' : '';
      return `  and more like it: ${files.slice(0, MAX_SHOWN.files).join(', ')}${rest}`;
    });
  }

  toError(): InputError {
    return new InputError(this.lines.join('\n'));
  }
}

/** Parses input that has no lines to point at, such as a request body. */
export function parseInput<T>(schema: z.ZodType<T>, value: unknown, place: string): T {
  const problems = new Problems();
  const parsed = problems.parse(schema, { value, place: () => place });
  if (!parsed) throw problems.toError();
  return parsed.value;
}

/** A sentence to append to a message, or an empty string if no known word is close. */
export function didYouMean(word: string, known: string[]): string {
  const nearest = known.length > 0 ? closest(word.toLowerCase(), known) : undefined;
  const near = nearest !== undefined && distance(word.toLowerCase(), nearest) <= Math.max(2, word.length / 2);
  return near ? ` Did you mean "${nearest}"?` : '';
}

function withPath(path: ValuePath, message: string): string {
  return path.length > 0
    ? `${z.core.toDotPath(path.map((key) => (typeof key === 'string' ? truncate(key) : key)))}: ${message}`
    : message;
}

function truncate(text: string): string {
  return text.length > MAX_SHOWN.characters ? `${text.slice(0, MAX_SHOWN.characters)}...` : text;
}

/** For a union, returns the issues inside the member whose outer type the value has, since they are more precise. */
function innermostIssues(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  const inside =
    issue.code === 'invalid_union' && issue.errors.find((member) => member.some(({ path }) => path.length));
  return inside
    ? inside.flatMap((inner) => innermostIssues({ ...inner, path: [...issue.path, ...inner.path] }))
    : [issue];
}

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'keys with values',
  record: 'keys with values',
};

function issueMessage(issue: z.core.$ZodRawIssue): string | undefined {
  const { code, input } = issue;
  if (code === 'unrecognized_keys') {
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    const hint = (key: string): string => didYouMean(key, known) || ` The known keys are ${known.join(', ')}.`;
    const shown = issue.keys.slice(0, MAX_SHOWN.keys).map(truncate);
    const rest = issue.keys.length > shown.length ? ` And ${issue.keys.length - shown.length} more.` : '';
    return shown.map((key) => `unknown key "${key}".${hint(key)}`).join(' ') + rest;
  }
  if (input === undefined) return 'is missing. Add it.';
  if (isBlank(input)) return 'is empty. Give it a value.';
  if (code === 'invalid_value' && typeof input === 'string') {
    const known = issue.values.map(String);
    return `"${truncate(input)}" is not one of ${known.join(', ')}.${didYouMean(truncate(input), known)}`;
  }
  if (code === 'invalid_type') {
    const found = Array.isArray(input) ? TYPE_NAMES.array : isObject(input) ? TYPE_NAMES.object : undefined;
    const shown = found ?? (typeof input === 'number' ? String(input) : JSON.stringify(input).slice(0, 40));
    return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}, not ${shown}`;
  }
  if (typeof input !== 'number') return undefined;
  if (code === 'too_big') return `is ${input}, and must be ${issue.inclusive ? 'at most' : 'below'} ${issue.maximum}`;
  if (code === 'too_small')
    return `is ${input}, and must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}`;
  return undefined;
}
