import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { InputError } from '../../models/errors.ts';

const MAX_SHOWN = 50;

/** A value read from outside, which knows where each of its parts was written. */
export interface Located<T = unknown> {
  value: T;
  place: (path: PropertyKey[]) => string;
}

/** Gathers everything that is wrong with some input, so that one run reports it all. */
export class Problems {
  readonly #lines: string[] = [];

  add(place: string, message: string): void {
    this.#lines.push(`${place}: ${message}`);
  }

  at(source: Located, path: PropertyKey[], message: string): void {
    this.add(source.place(path), path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message);
  }

  parse<T>(schema: z.ZodType<T>, source: Located | undefined): Located<T> | undefined {
    if (!source) return undefined;
    const { data, error } = schema.safeParse(source.value, { error: wording });
    if (!error) return { ...source, value: data };
    for (const issue of error.issues) {
      if (issue.code === 'unrecognized_keys') {
        const where = issue.path.length > 0 ? `${z.core.toDotPath(issue.path)}: ` : '';
        this.add(source.place([...issue.path, ...issue.keys.slice(0, 1)]), where + issue.message);
      } else {
        this.at(source, issue.path, (issue.code === 'invalid_key' && issue.issues[0]?.message) || issue.message);
      }
    }
    return undefined;
  }

  get any(): boolean {
    return this.#lines.length > 0;
  }

  error(): InputError {
    const hidden = this.#lines.length - MAX_SHOWN;
    return new InputError(
      [...this.#lines.slice(0, MAX_SHOWN), ...(hidden > 0 ? [`and ${hidden} more`] : [])].join('\n'),
    );
  }
}

/** Parses input that has no lines to point at, such as a request body. */
export function parseInput<T>(schema: z.ZodType<T>, value: unknown, place: string): T {
  const problems = new Problems();
  const parsed = problems.parse(schema, { value, place: () => place });
  if (!parsed) throw problems.error();
  return parsed.value;
}

export function suggest(word: string, known: string[]): string {
  const nearest = known.length > 0 ? closest(word.toLowerCase(), known) : undefined;
  const near = nearest !== undefined && distance(word.toLowerCase(), nearest) <= Math.max(2, word.length / 2);
  return near ? ` Did you mean "${nearest}"?` : '';
}

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    const hint = (key: string): string => suggest(key, known) || ` The known keys are ${known.join(', ')}.`;
    return issue.keys.map((key) => `unknown key "${key}".${hint(key)}`).join(' ');
  }
  if (issue.input === undefined) return 'is missing';
  if (issue.code === 'invalid_value' && typeof issue.input === 'string') {
    const known = issue.values.map(String);
    return `"${issue.input}" is not one of ${known.join(', ')}.${suggest(issue.input, known)}`;
  }
  return undefined;
}
