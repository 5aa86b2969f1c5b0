import { hash } from 'node:crypto';

/** A short id for a JSON value, whatever the order of its keys. */
export function contentHash(value: unknown): string {
  return hash('sha256', JSON.stringify(value, sortKeys)).slice(0, 16);
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
