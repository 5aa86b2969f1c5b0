import { coerce } from '../files/coerce.ts';
import { isObject, type Located, type ValuePath, valueAt } from '../files/located.ts';
import type { ProjectReader } from '../files/reader.ts';
import { SuiteConfig } from '../schema/config.ts';

const PLACEHOLDERS = { suite: 'unnamed', assistant_model: 'unnamed', categories: ['unnamed'] };

export interface LocatedConfig extends Located<SuiteConfig> {
  /** The top-level keys that are missing or invalid, and have a default or a placeholder in `value`. */
  invalidKeys: PropertyKey[];
}

/**
 * Reports a config's problems, and then returns it without its invalid keys, so that the files it names are checked in
 * the same run.
 */
export function readConfig(reader: ProjectReader, file: string): LocatedConfig {
  const source = reader.yaml(file);
  const valid = reader.problems.parse(SuiteConfig, source);
  if (valid) return { ...valid, invalidKeys: [] };
  if (!source || !isObject(source.value)) throw reader.problems.toError();

  const remaining = structuredClone(coerce(SuiteConfig, source, 'values').value) as Record<string, unknown>;
  for (;;) {
    const { data, error } = SuiteConfig.safeParse({ ...PLACEHOLDERS, ...remaining });
    if (data) {
      const invalidKeys = Object.keys({ ...PLACEHOLDERS, ...source.value }).filter((key) => !(key in remaining));
      return { ...source, value: data, invalidKeys };
    }
    const [issue] = error.issues;
    const path = [...(issue?.path ?? []), ...(issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])];
    if (!removeKey(remaining, path)) throw reader.problems.toError();
  }
}

/** Removes the key at a path or, if that is absent, its nearest ancestor. Returns false if there is none. */
function removeKey(value: unknown, path: ValuePath): boolean {
  const [parent, key] = [valueAt(value, path.slice(0, -1)), path.at(-1)];
  if (key === undefined) return false;
  return isObject(parent) && Object.hasOwn(parent, key)
    ? Reflect.deleteProperty(parent, key)
    : removeKey(value, path.slice(0, -1));
}
