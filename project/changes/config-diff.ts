import { signalWeights } from '../../evals/online/signal-weights.ts';
import { durationMs, isConfirmEnabled, type SuiteConfig } from '../schema/config.ts';
import { type Direction, type Directions, SUITE_DIRECTIONS } from '../schema/directions.ts';

// Compares two configs key by key, by the direction that each key has.

/** What holds where a suite's config has no value, for the keys whose absence does not mean "none". */
const UNSET: Record<string, (config: SuiteConfig, path: string[]) => unknown> = {
  'gate.confirm': ({ gate }) => isConfirmEnabled(gate),
  'online.sample_by_category.*': ({ online }) => online.sample,
  'online.signals.*.weight': (config, [, , name = '']) =>
    valueAt(signalWeights(config).byName, [name]) ?? signalWeights(config).other,
};

export interface ConfigDifference {
  path: string[];
  looser: boolean;
  text: string;
  /** The stricter of the two values. */
  stricter: unknown;
}

export function configDifferences(before: SuiteConfig, after: SuiteConfig): ConfigDifference[] {
  return differences(SUITE_DIRECTIONS, before, after, (config, key, path) => UNSET[key]?.(config, path));
}

export function differences<T>(
  directions: Directions,
  before: T,
  after: T,
  unset?: (config: T, key: string, path: string[]) => unknown,
): ConfigDifference[] {
  return Object.entries(directions).flatMap(([key, direction]) =>
    pathsOf(key, [before, after]).flatMap((path) => {
      const [was, is] = [before, after].map((config) => valueAt(config, path) ?? unset?.(config, key, path));
      const found = compare(direction, path.join('.'), was, is);
      return found ? { path, ...found } : [];
    }),
  );
}

function compare(
  direction: Direction,
  name: string,
  was: unknown,
  is: unknown,
): Omit<ConfigDifference, 'path'> | undefined {
  if (JSON.stringify(was) === JSON.stringify(is)) return undefined;
  const either = (looser: boolean, text: string): Omit<ConfigDifference, 'path'> => ({
    looser,
    text: `${name} ${text}.`,
    stricter: looser ? was : is,
  });
  const shown = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? 'none'));
  const went = `went from ${shown(was)} to ${shown(is)}`;
  // A pattern can spell out the very thing that it redacts, so its text is not repeated.
  const happened = was === undefined ? 'was added' : is === undefined ? 'was removed' : 'changed';

  switch (direction) {
    case 'higher':
    case 'lower': {
      const [old, now] = [was, is].map((value) => strictness(direction, value));
      return old === now ? undefined : either(Number(now) < Number(old), went);
    }
    case 'more':
    case 'fewer':
      return compareLists(direction, name, (was ?? []) as string[], (is ?? []) as string[]);
    case 'present':
      return either(is === undefined, happened);
    case 'kept':
      return either(was !== undefined, happened);
    case 'noted':
      return either(false, Array.isArray(is) ? happened : went);
    default:
      return undefined;
  }
}

function strictness(direction: 'higher' | 'lower', value: unknown): number {
  if (value === undefined) return Number.NEGATIVE_INFINITY;
  const size = typeof value === 'string' ? durationMs(value) : Number(value);
  return direction === 'higher' ? size : -size;
}

function compareLists(
  direction: 'more' | 'fewer',
  name: string,
  was: string[],
  is: string[],
): Omit<ConfigDifference, 'path'> | undefined {
  const [lost, gained] = [was.filter((item) => !is.includes(item)), is.filter((item) => !was.includes(item))];
  const parts = [
    lost.length > 0 && `lost ${lost.join(', ')}`,
    gained.length > 0 && `gained ${gained.join(', ')}`,
  ].filter(Boolean);
  if (parts.length === 0) return undefined;
  return {
    looser: (direction === 'more' ? lost : gained).length > 0,
    text: `${name} ${parts.join(', and ')}.`,
    stricter: direction === 'more' ? [...is, ...lost] : is.filter((item) => was.includes(item)),
  };
}

/** Each path that a key stands for in any of the configs. */
function pathsOf(key: string, configs: unknown[]): string[][] {
  const namesAt = (path: string[]): string[] => [
    ...new Set(configs.flatMap((config) => Object.keys(valueAt(config, path) ?? {}))),
  ];
  return key
    .split('.')
    .reduce<string[][]>(
      (paths, part) => paths.flatMap((path) => (part === '*' ? namesAt(path) : [part]).map((name) => [...path, name])),
      [[]],
    );
}

function valueAt(config: unknown, path: string[]): unknown {
  return path.reduce(
    (value, name) => (value && Object.hasOwn(value, name) ? (value as Record<string, unknown>)[name] : undefined),
    config,
  );
}

/** A copy with one value replaced. */
export function withValueAt<T>(config: T, [name, ...rest]: string[], value: unknown): T {
  return (name === undefined ? value : { ...config, [name]: withValueAt(valueAt(config, [name]), rest, value) }) as T;
}
