import { z } from 'zod';
import { ModelsConfig, SuiteConfig } from '../../project/schema/config.ts';
import { Suite } from '../../project/schema/suite.ts';

// A stored suite may be older than some of its schema's keys. Reading it through these functions gives each such key its
// default, so a new key with a default needs no migration.
//
// Values that are present were validated when the suite was applied, and are not validated again. An open rollout must
// keep its frozen rules even if a later version is stricter, and some checks compile schemas or run a regular expression
// against the clock, so they would be slow and could fail on a busy server.

export const readStoredSuite = (stored: unknown): Suite => withDefaults(Suite, stored);
export const readStoredConfig = (stored: unknown): SuiteConfig => withDefaults(SuiteConfig, stored);
export const readStoredModels = (stored: unknown): ModelsConfig => withDefaults(ModelsConfig, stored);

function withDefaults<T>(schema: z.ZodType<T>, stored: unknown): T {
  return fillIn(schema, stored) as T;
}

function fillIn(schema: z.core.SomeType, value: unknown): unknown {
  if (value === undefined) return schema instanceof z.ZodType ? schema.safeParse(undefined).data : undefined;
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault)
    return fillIn(schema.unwrap(), value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value))
    return schema instanceof z.ZodArray ? value.map((item) => fillIn(schema.element, item)) : value;
  if (schema instanceof z.ZodRecord)
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fillIn(schema.valueType, item)]));
  if (!(schema instanceof z.ZodObject)) return value;

  const filled: Record<string, unknown> = { ...value };
  for (const [key, field] of Object.entries<z.core.SomeType>(schema.shape)) {
    const item = fillIn(field, filled[key]);
    if (item !== undefined) filled[key] = item;
  }
  return filled;
}
