import { z } from 'zod';
import { hasReasoningTag } from '../../providers/wires/reasoning.ts';
import { parseJson } from '../../util/json.ts';

export interface CriterionVerdict {
  name: string;
  pass: boolean;
  reason: string;
}

export interface Preference {
  winner: 'a' | 'b' | 'tie';
  reason: string;
}

const word = z.string().trim().toLowerCase();
const reason = z.string().catch('');
const Graded = z.object({ verdict: word.pipe(z.enum(['pass', 'fail'])), reason });
const Preferred = z.object({ winner: word.pipe(z.enum(['a', 'b', 'tie'])), reason });

/** Undefined unless the reply gives one verdict for every criterion. */
export function readCriteria(text: string, names: string[]): CriterionVerdict[] | undefined {
  const found = names.map((name) =>
    readUnanimous(
      text,
      name,
      (object) => {
        const { data } = Graded.safeParse(object[name]);
        return data && { name, pass: data.verdict === 'pass', reason: data.reason };
      },
      ({ pass }) => pass,
    ),
  );
  return found.every((criterion) => criterion !== undefined) ? found : undefined;
}

export function readPreference(text: string): Preference | undefined {
  return readUnanimous(
    text,
    'winner',
    (object) => Preferred.safeParse(object).data,
    ({ winner }) => winner,
  );
}

export function readCategory(text: string): string | undefined {
  return readUnanimous(
    text,
    'category',
    ({ category }) => (typeof category === 'string' ? category : undefined),
    String,
  );
}

/** Reads every JSON object in the reply that has the key. Returns undefined unless they all agree. */
function readUnanimous<T>(
  text: string,
  key: string,
  read: (object: Record<string, unknown>) => T | undefined,
  verdictOf: (value: T) => unknown,
): T | undefined {
  // A tag that is left in the prose may be around a draft.
  if (hasReasoningTag(text) && parseJson(text) === undefined) return undefined;
  const values = objectsIn(text)
    .filter((object) => key in object)
    .map(read);
  const [first] = values;
  // Count the key in the raw text too, since JSON.parse drops a repeated key and a cut-off object is not parsed at all.
  const keyCount = text.match(new RegExp(`(?<!\\\\)"${key}"\\s*:`, 'g'))?.length;
  if (first === undefined || keyCount !== values.length) return undefined;
  return values.every((value) => value !== undefined && verdictOf(value) === verdictOf(first)) ? first : undefined;
}

/** The outermost JSON objects in a reply that may wrap them in a fence or in prose. */
function objectsIn(text: string): Record<string, unknown>[] {
  const objects: Record<string, unknown>[] = [];
  let start = 0;
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (depth === 0) {
      if (char === '{' && /^\s*"/.test(text.slice(at + 1, at + 80))) [start, depth] = [at, 1];
    } else if (quoted) {
      if (char === '\\') at++;
      quoted = char !== '"';
    } else if (char === '"') quoted = true;
    else if (char === '{') depth++;
    else if (char === '}' && --depth === 0) {
      const object = parseJson(text.slice(start, at + 1));
      if (object) objects.push(object as Record<string, unknown>);
    }
  }
  return objects;
}
