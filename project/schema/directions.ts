import { z } from 'zod';

/**
 * Which change to a setting makes the gates looser. `apply` asks for a reason for such a change, and `gate --base` judges
 * by the stricter value.
 * - `higher`, `lower`: a value that way is stricter. Having no value is the loosest.
 * - `more`, `fewer`: a list that is stricter with more items, or with fewer.
 * - `present`: removing the setting loosens.
 * - `kept`: removing or editing it loosens, since there is no telling whether the new value covers the old one.
 * - `noted`: a change is reported but needs no reason, because the setting has its own reason or only states a fact.
 * - `release`: it changes how users are answered, so the gates test it.
 * - `content`: it is compared by a rule of its own in changes/suite-changes.ts, usually on the content that it names.
 * - `neutral`: no change to it makes a gate easier to pass, an alert easier to miss, or customers' text easier to leak.
 */
export type Direction =
  'higher' | 'lower' | 'more' | 'fewer' | 'present' | 'kept' | 'noted' | 'release' | 'content' | 'neutral';

/** Each setting's direction, by its dotted path. `*` stands for every key of a map. */
export type Directions = Record<string, Direction>;

const registry = z.registry<{ direction: Direction }>();

/** Declares a config key with its direction. On a map or an object, the direction covers everything inside. */
export function setting<Schema extends z.ZodType>(direction: Direction, schema: Schema): Schema {
  // Keys with different directions may share a schema, so each registers its own copy.
  const copy = schema.clone();
  registry.add(copy, { direction });
  return copy;
}

/** Throws if a key was not declared with `setting`, so that no key can be loosened unnoticed. */
export function directionsOf(schema: z.ZodType): Directions {
  return Object.fromEntries(leavesOf(z.toJSONSchema(schema, { io: 'input', metadata: registry }), []));
}

/** A list counts as one value. */
function leavesOf(schema: z.core.JSONSchema.JSONSchema, path: string[], outer?: Direction): [string, Direction][] {
  const { properties, additionalProperties, direction = outer } = schema as typeof schema & { direction?: Direction };
  const children = Object.entries({ ...properties, ...(additionalProperties && { '*': additionalProperties }) });
  if (children.length > 0)
    return children.flatMap(([key, child]) =>
      leavesOf(typeof child === 'object' ? child : {}, [...path, key], direction),
    );
  if (!direction) throw new Error(`The config key ${path.join('.')} has no direction. Declare it with setting().`);
  return [[path.join('.'), direction]];
}
