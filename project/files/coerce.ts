import type { z } from 'zod';
import { exceededJsonLimit } from '../../util/json.ts';
import { type ExpectedType, expectedTypeOf } from './expected-type.ts';
import { jsonAsWritten } from './json.ts';
import { isBlank, isObject, type Located, normaliseKey, type ValuePath, valueAt } from './located.ts';

/**
 * `values`: each value is read as the type that its key asks for.
 * `rows`: also keys in any case or spacing, empty optional fields, and lists or objects written as JSON text.
 */
export type CoercionMode = 'values' | 'rows';

interface Tidied {
  value: unknown;
  faults: { path: ValuePath; message: string }[];
}

/** Reads what a person wrote as what the schema asks for, wherever that leaves no doubt. */
export function coerce(schema: z.ZodType, source: Located, leeway: CoercionMode): Tidied {
  const faults: Tidied['faults'] = [];
  if (!source.cells && isTidy(expectedTypeOf(schema), source.value)) return { value: source.value, faults };
  const rows = leeway === 'rows';

  function read(form: ExpectedType, value: unknown, path: ValuePath, written: () => unknown): unknown {
    if (typeof value === 'string') return readText(form, value, path);
    if (typeof value === 'number' || typeof value === 'boolean') {
      return form.text ? (written() ?? String(value)) : value;
    }
    const { items } = form;
    if (Array.isArray(value)) {
      if (!items) return value;
      return value.map((item: unknown, at) =>
        rows && typeof item === 'string' && isPassage(items)
          ? { id: String(at + 1), text: item }
          : read(items, item, [...path, at], () => valueAt(written(), [at])),
      );
    }
    if (!isObject(value)) return value;
    if (items) return rows ? [read(items, value, [...path, 0], written)] : value;
    if (!form.fields && !form.entries) return value;

    const kept = new Map<string, unknown>();
    for (const [typed, part] of Object.entries(value)) {
      const key = (rows && !form.fields?.has(typed) && form.names?.get(normaliseKey(typed))) || typed;
      const field = form.fields?.get(key) ?? form.entries;
      const empty = path.length === 0 ? isBlank(part) : part === null;
      if (rows && empty && (field ? field.optional && !field.nullable : path.length === 0)) continue;
      if (kept.has(key)) faults.push({ path: [...path, key], message: 'is there twice, in two spellings. Keep one.' });
      kept.set(key, field ? read(field, part, [...path, key], () => valueAt(written(), [typed])) : part);
    }
    return Object.fromEntries(kept);
  }

  function readText(form: ExpectedType, text: string, path: ValuePath): unknown {
    if (form.text && !(source.cells && form.items && path.length === 1)) return text;
    if (form.words) return form.words.get(normaliseKey(text)) ?? text;
    if (form.number && /^\s*[+-]?\d+(\.\d+)?(e[+-]?\d{1,3})?\s*$/i.test(text)) return Number(text);
    if (form.boolean && /^(true|yes|false|no)$/i.test(text)) return /^[ty]/i.test(text);
    if (!rows || !(form.items ?? form.fields ?? form.entries)) return text;
    if (form.items?.text && !/^\s*[[{]/.test(text)) return splitNames(text);
    if (!(form.text ? MESSAGES : JSON_ITEMS).test(text))
      return form.items && isPassage(form.items) ? read(form, [text], path, () => undefined) : text;
    const excess = exceededJsonLimit(text);
    if (excess) {
      faults.push({ path, message: `${excess}. Check its brackets.` });
      return text;
    }
    try {
      return read(form, JSON.parse(text), path, jsonAsWritten(text));
    } catch {
      faults.push({
        path,
        message: 'is not valid JSON. Close each bracket, and put keys and text in "double quotes".',
      });
      return text;
    }
  }

  return { value: read(expectedTypeOf(schema), source.value, [], () => source.written?.([])), faults };
}

/** Most rows are as a program wrote them, and looking costs far less than copying. When in doubt it says no. */
function isTidy(form: ExpectedType, value: unknown): boolean {
  const { items, fields, entries } = form;
  if (form.any && !form.text) return true;
  if (typeof value === 'string')
    return form.text ? value.trim() !== '' : form.words?.get(normaliseKey(value)) === value;
  if (typeof value !== 'object') return !form.text;
  if (value === null) return form.nullable === true;
  if (Array.isArray(value)) return items !== undefined && value.every((item) => isTidy(items, item));
  for (const key in value) {
    const [field, part] = [fields?.get(key) ?? entries, (value as Record<string, unknown>)[key]];
    if (field ? !isTidy(field, part) : isBlank(part) || form.names?.has(normaliseKey(key))) return false;
  }
  return items === undefined;
}

/** A list of names, as it is typed in one cell. */
export function splitNames(text: string): string[] {
  return text.split(/[\s,;|]+/).filter(Boolean);
}

/** A question may begin with a bracket, so only a role marks a cell as chat messages. */
const MESSAGES = /^\s*\[\s*\{.*?["'“]role["'”]\s*:/is;
const JSON_ITEMS = /^\s*(\{|\[\s*[{"'“\]])/;

/** Retrieved text may be given bare, and is then numbered. */
function isPassage({ fields }: ExpectedType): boolean {
  return fields?.size === 2 && fields.has('id') && fields.has('text');
}
