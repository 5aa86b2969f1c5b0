import { createRequire } from 'node:module';
import type { Ajv, ValidateFunction } from 'ajv';
import { z } from 'zod';
import type { Unscored } from '../../providers/calls/unscored.ts';
import { isBlocked, type Message, textOf, toolUsesIn } from '../../providers/message.ts';
import { errorMessage, InputError } from '../../util/errors.ts';
import { exceededJsonLimit, parseJson } from '../../util/json.ts';
import { isFastPattern, MAX_PATTERN_CHARACTERS, SLOW_PATTERN_FIX, withRegexTimeout } from '../../util/regex-timeout.ts';

const MAX_SCHEMA_CHARACTERS = 200_000;

interface CheckSpec {
  type: string;
  value: string | Record<string, unknown>;
  flags?: string;
}

/** Takes the last assistant message's text and the whole answer. Returns undefined if it ran into a time or size limit. */
type Matcher = (text: string, answer: Message[]) => boolean | undefined;

/** Each check type compiles a check, and throws if its value is unusable. Every type gets a `not_` form for free. */
const CHECK_TYPES = {
  equals(check): Matcher {
    const expected = foldCase(check, textValue(check).trim());
    return (text) => foldCase(check, text.trim()) === expected;
  },
  contains(check): Matcher {
    const expected = foldCase(check, nonEmptyValue(check));
    return (text) => foldCase(check, text).includes(expected);
  },
  regex(check): Matcher {
    const source = nonEmptyValue(check);
    if (source.length > MAX_PATTERN_CHARACTERS)
      throw new Error(`is over ${MAX_PATTERN_CHARACTERS} characters. Split it into several checks.`);
    const pattern = new RegExp(source, check.flags);
    return (text) =>
      isFastPattern(source, text.length)
        ? pattern.test(text)
        : withRegexTimeout(source, text.length, () => pattern.test(text));
  },
  json_schema({ value }): Matcher {
    const schema = typeof value === 'string' ? value : JSON.stringify(value);
    const validate = validatorOf(schema);
    return (text) => {
      if (exceededJsonLimit(text)) return undefined;
      const parsed = parseJson(text);
      return parsed !== undefined && withRegexTimeout(schema, text.length, () => validate(parsed));
    };
  },
  tool_called(check): Matcher {
    const tool = nonEmptyValue(check);
    return (_text, answer) => toolUsesIn(answer).some(({ name }) => name === tool);
  },
} satisfies Record<string, (check: CheckSpec) => Matcher>;

type BaseType = keyof typeof CHECK_TYPES;
const BASE_TYPES = Object.keys(CHECK_TYPES) as BaseType[];

const CheckFields = z.strictObject({
  type: z.enum([...BASE_TYPES, ...BASE_TYPES.map((type) => `not_${type}` as const)]),
  value: z.union([z.string(), z.number().transform(String).pipe(z.string()), z.record(z.string(), z.unknown())]),
  // The g and y flags are refused, because they make a pattern resume from its last match.
  flags: z
    .string()
    .regex(/^[imsu]*$/, 'may hold only i, m, s and u')
    .optional(),
});
export type Check = z.infer<typeof CheckFields>;

export const Check = CheckFields.superRefine((check, context) => {
  try {
    compile(check);
  } catch (error) {
    context.addIssue({ code: 'custom', path: ['value'], message: errorMessage(error) });
  }
});

class UndecidedCheckError extends InputError {}

/** Throws if the check runs into a limit. Any default answer would wrongly pass either the check or its `not_` form. */
export function passesCheck(check: Check, answer: Message[]): boolean {
  const last = answer.findLast(({ role }) => role === 'assistant');
  const negated = check.type.startsWith('not_');
  const matches = (last ? textsFor(last, negated) : ['']).map((text) => compile(check)(text, answer));
  if (!matches.includes(undefined)) return matches.includes(true) !== negated;
  throw new UndecidedCheckError(
    `The check ${describeCheck(check)} ran out of time, or the answer is past the limits on JSON. ${SLOW_PATTERN_FIX}`,
  );
}

/** Text that was served before a policy block is no answer, so it can fail a `not_` check but cannot pass another. */
function textsFor(reply: Message, negated: boolean): string[] {
  if (!isBlocked(reply)) return [textOf(reply)];
  const refusal = textOf({ ...reply, content: null });
  return negated && reply.content ? [refusal, textOf({ ...reply, refusal: null })] : [refusal];
}

/** The checks that an answer fails. The run is unscored if a check ran into a limit and no other check failed. */
export function failedChecks(checks: Check[], answer: Message[]): Check[] | Unscored {
  let undecided: Unscored | undefined;
  const failed = checks.filter((check) => {
    try {
      return !passesCheck(check, answer);
    } catch (error) {
      if (!(error instanceof UndecidedCheckError)) throw error;
      undecided ??= { unscored: error.message };
      return false;
    }
  });
  return failed.length > 0 ? failed : (undecided ?? []);
}

export function describeCheck({ type, value }: Check): string {
  return `${type} ${JSON.stringify(value).slice(0, 120)}`;
}

function compile(check: Check): Matcher {
  return CHECK_TYPES[check.type.replace(/^not_/, '') as BaseType](check);
}

function textValue({ type, value }: CheckSpec): string {
  if (typeof value !== 'string') throw new Error(`must be text for a ${type} check`);
  return value;
}

function nonEmptyValue(check: CheckSpec): string {
  if (check.value === '') throw new Error('is empty, so the check would say nothing');
  return textValue(check);
}

function foldCase({ flags }: CheckSpec, text: string): string {
  return flags?.includes('i') ? text.toLowerCase() : text;
}

const validators = new Map<string, ValidateFunction>();
let ajv: Ajv | undefined;

function validatorOf(schema: string): ValidateFunction {
  if (schema.length > MAX_SCHEMA_CHARACTERS)
    throw new Error(`is over ${MAX_SCHEMA_CHARACTERS} characters. Put what it repeats under $defs.`);
  ajv ??= createAjv();
  const validate = validators.get(schema) ?? ajv.compile(JSON.parse(schema) as object);
  // An async validator returns a promise, which is truthy and would count as a pass.
  if ('$async' in validate) throw new Error('has "$async", which is no part of JSON Schema. Remove it.');
  validators.set(schema, validate);
  return validate;
}

/** Ajv is loaded on first use, since most suites have no json_schema check and `gate` should start quickly. */
function createAjv(): Ajv {
  const library = createRequire(import.meta.url)('ajv') as typeof import('ajv');
  // It stays strict about unknown keywords and formats, since a misspelt one would otherwise pass every answer.
  return new library.Ajv({ strictTypes: false, strictTuples: false, addUsedSchema: false });
}
