import { Ajv, type ValidateFunction } from 'ajv';
import { z } from 'zod';
import type { Unscored } from '../../providers/calls/retrying-client.ts';
import { type Message, parseJson, textOf, toolUsesIn } from '../../providers/message.ts';
import { errorMessage, InputError } from '../../util/errors.ts';
import { exceededJsonLimit } from '../../util/json.ts';
import { isFastPattern, MAX_PATTERN_CHARACTERS, SLOW_PATTERN_FIX, withRegexTimeout } from '../../util/regex-timeout.ts';

const MAX_SCHEMA_CHARACTERS = 200_000;

const KINDS = ['equals', 'contains', 'regex', 'json_schema', 'tool_called'] as const;
type Kind = (typeof KINDS)[number];

const CheckFields = z.strictObject({
  type: z.enum([...KINDS, ...KINDS.map((kind) => `not_${kind}` as const)]),
  value: z.union([z.string(), z.number().transform(String), z.record(z.string(), z.unknown())]),
  // The g and y flags would make a pattern remember where it stopped.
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

type Test = (text: string, answer: Message[]) => boolean | undefined;

class Undecided extends InputError {}

/** Throws when it cannot be decided within the limits, since either answer would pass the check or its negation. */
export function passesCheck(check: Check, answer: Message[]): boolean {
  const last = answer.findLast(({ role }) => role === 'assistant');
  const holds = compile(check)(last ? textOf(last) : '', answer);
  if (holds !== undefined) return holds !== check.type.startsWith('not_');
  throw new Undecided(
    `The check ${describeCheck(check)} ran out of time, or the answer is past the limits on JSON. ${SLOW_PATTERN_FIX}`,
  );
}

/** The checks that an answer fails. One that is undecided matters only if no other has failed. */
export function failedChecks(checks: Check[], answer: Message[]): Check[] | Unscored {
  let undecided: Unscored | undefined;
  const failed = checks.filter((check) => {
    try {
      return !passesCheck(check, answer);
    } catch (error) {
      if (!(error instanceof Undecided)) throw error;
      undecided ??= { unscored: error.message };
      return false;
    }
  });
  return failed.length > 0 ? failed : (undecided ?? []);
}

export function describeCheck({ type, value }: Check): string {
  return `${type} ${JSON.stringify(value).slice(0, 120)}`;
}

function compile({ type, value, flags = '' }: Check): Test {
  const kind = type.replace(/^not_/, '') as Kind;
  if (kind === 'json_schema') {
    const schema = typeof value === 'string' ? value : JSON.stringify(value);
    const validate = validatorOf(schema);
    return (text) => {
      if (exceededJsonLimit(text)) return undefined;
      const parsed = parseJson(text);
      return parsed !== undefined && withRegexTimeout(schema, text.length, () => validate(parsed));
    };
  }
  if (typeof value !== 'string') throw new Error(`must be text for a ${type} check`);
  if (value === '' && kind !== 'equals') throw new Error('is empty, so the check would say nothing');
  const fold = (text: string): string => (flags.includes('i') ? text.toLowerCase() : text);
  switch (kind) {
    case 'equals':
      return (text) => fold(text.trim()) === fold(value.trim());
    case 'contains':
      return (text) => fold(text).includes(fold(value));
    case 'tool_called':
      return (_text, answer) => toolUsesIn(answer).some(({ name }) => name === value);
    case 'regex': {
      if (value.length > MAX_PATTERN_CHARACTERS)
        throw new Error(`is over ${MAX_PATTERN_CHARACTERS} characters. Split it into several checks.`);
      const pattern = new RegExp(value, flags);
      return (text) =>
        isFastPattern(value, text.length)
          ? pattern.test(text)
          : withRegexTimeout(value, text.length, () => pattern.test(text));
    }
  }
}

const validators = new Map<string, ValidateFunction>();
let ajv: Ajv | undefined;

function validatorOf(schema: string): ValidateFunction {
  if (schema.length > MAX_SCHEMA_CHARACTERS)
    throw new Error(`is over ${MAX_SCHEMA_CHARACTERS} characters. Put what it repeats under $defs.`);
  // Strict about keywords and formats: a misspelt one would otherwise pass every answer.
  ajv ??= new Ajv({ strictTypes: false, strictTuples: false, addUsedSchema: false });
  const validate = validators.get(schema) ?? ajv.compile(JSON.parse(schema) as object);
  // Such a validator answers with a promise, which would count as a pass.
  if ('$async' in validate) throw new Error('has "$async", which is no part of JSON Schema. Remove it.');
  validators.set(schema, validate);
  return validate;
}
