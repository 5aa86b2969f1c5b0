import type { z } from 'zod';
import { plainKey } from './located.ts';

/** What a schema takes, with its wrappers and unions flattened. */
export interface Form {
  any?: boolean;
  optional?: boolean;
  nullable?: boolean;
  text?: boolean;
  number?: boolean;
  boolean?: boolean;
  /** By plain key, as are `names`. */
  words?: Map<string, string>;
  names?: Map<string, string>;
  fields?: Map<string, Form>;
  items?: Form;
  entries?: Form;
}

const forms = new WeakMap<object, Form>();

export function formOf(schema: z.core.$ZodType): Form {
  const form = forms.get(schema) ?? flatten((schema as z.core.$ZodTypes)._zod.def);
  forms.set(schema, form);
  return form;
}

function flatten(def: z.core.$ZodTypes['_zod']['def']): Form {
  const byPlainKey = (names: string[]): Map<string, string> => new Map(names.map((name) => [plainKey(name), name]));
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
      return { ...formOf(def.innerType), optional: true };
    case 'nullable':
      return { ...formOf(def.innerType), nullable: true };
    case 'pipe':
      return formOf(def.in._zod.def.type === 'transform' ? def.out : def.in);
    case 'union':
      return Object.assign({}, ...def.options.map(formOf)) as Form;
    case 'array':
      return { items: formOf(def.element) };
    case 'record':
      return { entries: formOf(def.valueType) };
    case 'object':
      return {
        names: byPlainKey(Object.keys(def.shape)),
        fields: new Map(Object.entries(def.shape).map(([key, field]) => [key, formOf(field)])),
      };
    default:
      return { any: true };
  }
}

/** The keys of a row. */
export function fieldsOf(schema: z.ZodType): string[] {
  return [...(formOf(schema).fields?.keys() ?? [])];
}
