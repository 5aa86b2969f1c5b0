import { coerce } from '../files/coerce.ts';
import { isObject, type Located, type ValuePath, valueAt } from '../files/located.ts';
import type { ProjectReader } from '../files/reader.ts';
import { SuiteConfig } from '../schema/config.ts';

const STAND_INS = { suite: 'unnamed', assistant_model: 'unnamed', categories: ['unnamed'] };

export interface ReadConfig extends Located<SuiteConfig> {
  /** The keys whose values could not be read. */
  lost: PropertyKey[];
}

/** A config with faults comes back without them, so that the files it points to are checked in the same run. */
export function readConfig(files: ProjectReader, file: string): ReadConfig {
  const source = files.yaml(file);
  const sound = files.problems.parse(SuiteConfig, source);
  if (sound) return { ...sound, lost: [] };
  if (!source || !isObject(source.value)) throw files.problems.toError();

  const rest = structuredClone(coerce(SuiteConfig, source, 'values').value) as Record<string, unknown>;
  for (;;) {
    const { data, error } = SuiteConfig.safeParse({ ...STAND_INS, ...rest });
    if (data) {
      const lost = Object.keys({ ...STAND_INS, ...source.value }).filter((key) => !(key in rest));
      return { ...source, value: data, lost };
    }
    const [issue] = error.issues;
    const path = [...(issue?.path ?? []), ...(issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])];
    if (!remove(rest, path)) throw files.problems.toError();
  }
}

/** Removes the key at a path, or the nearest one above it that is there. */
function remove(value: unknown, path: ValuePath): boolean {
  const [parent, key] = [valueAt(value, path.slice(0, -1)), path.at(-1)];
  if (key === undefined) return false;
  return isObject(parent) && Object.hasOwn(parent, key)
    ? Reflect.deleteProperty(parent, key)
    : remove(value, path.slice(0, -1));
}
