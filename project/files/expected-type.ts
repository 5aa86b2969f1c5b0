import type { z } from 'zod';
import { normaliseKey } from './located.ts';

/** What a schema takes, with its wrappers and unions flattened. */
export interface ExpectedType {
  any?: boolean;
  optional?: boolean;
  nullable?: boolean;
  text?: boolean;
  number?: boolean;
  boolean?: boolean;
  /** By plain key, as are `names`. */
  words?: Map<string, string>;
  names?: Map<string, string>;
  fields?: Map<string, ExpectedType>;
  items?: ExpectedType;
  entries?: ExpectedType;
}

const forms = new WeakMap<object, ExpectedType>();

export function expectedTypeOf(schema: z.core.$ZodType): ExpectedType {
  const form = forms.get(schema) ?? flatten((schema as z.core.$ZodTypes)._zod.def);
  forms.set(schema, form);
  return form;
}

function flatten(def: z.core.$ZodTypes['_zod']['def']): ExpectedType {
  const byPlainKey = (names: string[]): Map<string, string> => new Map(names.map((name) => [normaliseKey(name), name]));
  switch (def.type) {
    case 'string':
      return { text: true };
    case 'number':
    case 'boolean':
      return { [def.type]: true };
    case 'enum':
      return { words: byPlainKey(Object.values(def.entries).map(String)) };
    case 'optional':
    case 'default':
    case 'prefault':
      return { ...expectedTypeOf(def.innerType), optional: true };
    case 'nullable':
      return { ...expectedTypeOf(def.innerType), nullable: true };
    case 'pipe':
      return expectedTypeOf(def.in._zod.def.type === 'transform' ? def.out : def.in);
    case 'union':
      return Object.assign({}, ...def.options.map(expectedTypeOf)) as ExpectedType;
    case 'array':
      return { items: expectedTypeOf(def.element) };
    case 'record':
      return { entries: expectedTypeOf(def.valueType) };
    case 'object':
      return {
        names: byPlainKey(Object.keys(def.shape)),
        fields: new Map(Object.entries(def.shape).map(([key, field]) => [key, expectedTypeOf(field)])),
      };
    default:
      return { any: true };
  }
}

/** The keys of a row. */
export function fieldNamesOf(schema: z.ZodType): string[] {
  return [...(expectedTypeOf(schema).fields?.keys() ?? [])];
}
