import { z } from 'zod';
import { normaliseKey } from './located.ts';

/** The kinds of input that a schema accepts. For a union, it has the kinds of every member. */
export interface ExpectedType {
  any?: boolean;
  optional?: boolean;
  nullable?: boolean;
  text?: boolean;
  number?: boolean;
  boolean?: boolean;
  /** An enum's values, by their normalised spelling. */
  enumValues?: Map<string, string>;
  /** An object's fields, and their names by normalised spelling. */
  fields?: Map<string, ExpectedType>;
  fieldNames?: Map<string, string>;
  /** A list's items. */
  items?: ExpectedType;
  /** The values of a map with keys of the user's choosing. */
  mapValues?: ExpectedType;
}

const cache = new WeakMap<z.ZodType, ExpectedType>();

export function expectedTypeOf(schema: z.ZodType): ExpectedType {
  // The empty registry hides schemas' ids, which would turn them into `$ref`s.
  const expected =
    cache.get(schema) ??
    fromJsonSchema(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any', metadata: z.registry() }));
  cache.set(schema, expected);
  return expected;
}

export function fieldNamesOf(schema: z.ZodType): string[] {
  return [...(expectedTypeOf(schema).fields?.keys() ?? [])];
}

function fromJsonSchema(schema: z.core.JSONSchema.JSONSchema | boolean = true): ExpectedType {
  if (typeof schema === 'boolean') return { any: true };
  const { type, anyOf, enum: values, items, properties, required = [], additionalProperties } = schema;
  const members = Array.isArray(type) ? type.map((member) => ({ ...schema, type: member })) : anyOf;
  if (members) return members.reduce<ExpectedType>((union, member) => ({ ...union, ...fromJsonSchema(member) }), {});
  if (values) return { enumValues: byNormalisedKey(values.map(String)) };
  if (type === 'string') return { text: true };
  if (type === 'number' || type === 'integer') return { number: true };
  if (type === 'boolean') return { boolean: true };
  if (type === 'null') return { nullable: true };
  if (type === 'array' && !Array.isArray(items)) return { items: fromJsonSchema(items) };
  if (type !== 'object') return { any: true };
  if (!properties) return { mapValues: fromJsonSchema(additionalProperties) };
  const fields = Object.entries(properties).map(([name, field]): [string, ExpectedType] => [
    name,
    { ...fromJsonSchema(field), optional: !required.includes(name) },
  ]);
  return { fields: new Map(fields), fieldNames: byNormalisedKey(Object.keys(properties)) };
}

function byNormalisedKey(names: string[]): Map<string, string> {
  return new Map(names.map((name) => [normaliseKey(name), name]));
}
