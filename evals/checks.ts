import { Ajv, type ValidateFunction } from 'ajv';
import { z } from 'zod';
import { messageOf } from '../models/errors.ts';
import { callsIn, type Message, parseJson, textOf } from '../models/message.ts';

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
    context.addIssue({ code: 'custom', path: ['value'], message: messageOf(error) });
  }
});

type Test = (text: string, answer: Message[]) => boolean;

export function passesCheck(check: Check, answer: Message[]): boolean {
  const last = answer.findLast(({ role }) => role === 'assistant');
  return compile(check)(last ? textOf(last) : '', answer) !== check.type.startsWith('not_');
}

export function describeCheck({ type, value }: Check): string {
  return `${type} ${JSON.stringify(value).slice(0, 120)}`;
}

function compile({ type, value, flags = '' }: Check): Test {
  const kind = type.replace(/^not_/, '') as Kind;
  if (kind === 'json_schema') {
    const validate = validatorOf(typeof value === 'string' ? value : JSON.stringify(value));
    return (text) => {
      const parsed = parseJson(text);
      return parsed !== undefined && validate(parsed);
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
      return (_text, answer) => callsIn(answer).some(({ name }) => name === value);
    case 'regex': {
      const pattern = new RegExp(value, flags);
      return (text) => pattern.test(text);
    }
  }
}

const validators = new Map<string, ValidateFunction>();
let ajv: Ajv | undefined;

function validatorOf(schema: string): ValidateFunction {
  // Strict about keywords and formats: a misspelt one would otherwise pass every answer.
  ajv ??= new Ajv({ strictTypes: false, strictTuples: false, addUsedSchema: false });
  const validate = validators.get(schema) ?? ajv.compile(JSON.parse(schema) as object);
  validators.set(schema, validate);
  return validate;
}
