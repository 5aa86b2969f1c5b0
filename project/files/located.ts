export type ValuePath = PropertyKey[];

/** Offsets in a file's text. An inline span is an item between commas; any other is whole lines. */
export interface TextRange {
  start: number;
  end: number;
  inline: boolean;
}

/** A value read from outside, which knows where each of its parts was written. */
export interface Located<T = unknown> {
  value: T;
  place: (path: ValuePath) => string;
  /** A part with its numbers and booleans as they were typed, so that 4.10 is not 4.1. Only files have it. */
  written?: (path: ValuePath) => unknown;
  span?: (path: ValuePath) => TextRange | undefined;
  /** Each field is a cell of a table or a flag, so a list can only be written as JSON. */
  cells?: boolean;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isBlank(value: unknown): boolean {
  return value == null || (typeof value === 'string' && value.trim() === '');
}

export function valueAt(value: unknown, path: ValuePath): unknown {
  return path.reduce<unknown>(
    (part, key) =>
      typeof part === 'object' && part !== null && Object.hasOwn(part, key) ? Reflect.get(part, key) : undefined,
    value,
  );
}

export function partOf(source: Located, ...at: ValuePath): Located {
  return {
    value: valueAt(source.value, at),
    place: (path) => source.place([...at, ...path]),
    written: (path) => source.written?.([...at, ...path]),
    span: (path) => source.span?.([...at, ...path]),
  };
}

/** The items of a list. Anything else is a list of one, or of none when it is empty. */
export function itemsOf(source: Located): Located[] {
  if (Array.isArray(source.value)) return source.value.map((_, at) => partOf(source, at));
  return isBlank(source.value) ? [] : [source];
}

/** A number or a boolean as the text that was typed. Anything else is left as it is. */
export function asWritten({ value, written }: Located): unknown {
  return typeof value === 'number' || typeof value === 'boolean' ? (written?.([]) ?? String(value)) : value;
}

/** What is left of a key or a column's name without its letter case and spacing. */
export function normaliseKey(key: string): string {
  return key.toLowerCase().replace(/[\s_.:*-]/g, '');
}
