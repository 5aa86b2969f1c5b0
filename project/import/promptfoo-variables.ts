import { asWritten, isObject, itemsOf, type Located, partOf } from '../files/located.ts';
import { matchColumns } from './columns.ts';

/** A promptfoo test's variables. */
export type Vars = Record<string, unknown>;

export const MAX_COMBINATIONS = 10_000;
const VARIABLE = /\{\{\s*(\w+)\s*\}\}/g;

/**
 * The variables with one of them as `input`, or with the config's only prompt filled in when the question takes several.
 * Those in `taken` belong to the suite's prompt, and are no part of the question unless they are named as one.
 */
export function withInput(vars: Vars, input: string | undefined, prompts: unknown, taken: string[]): Vars {
  if (input?.includes('{{')) return filledInto(input, vars);
  const { keys, rest: unnamed } = matchColumns(vars, input);
  const rest = unnamed.filter((key) => !taken.includes(key));
  const [prompt, another] = [prompts].flat();
  const uses = (key: string): boolean => typeof prompt === 'string' && variablesIn(prompt).includes(key);
  const question = keys.get('input') ?? (!input && rest.length === 1 ? rest[0] : undefined);
  if (!input && another === undefined && rest.some((key) => key !== question && uses(key)))
    return filledInto(String(prompt), vars);
  const { [question ?? '']: text, ...others } = vars;
  return { ...others, input: text };
}

function filledInto(template: string, vars: Vars): Vars {
  const [used, text] = [variablesIn(template), String(fill(template, vars))];
  const others = Object.entries(vars).filter(([key]) => !used.includes(key));
  return { ...Object.fromEntries(others), input: /\{[{%]/.test(text) ? undefined : text };
}

function variablesIn(template: string): string[] {
  return Array.from(template.matchAll(VARIABLE), ([, name = '']) => name);
}

export function fill(value: unknown, vars: Vars): unknown {
  if (typeof value !== 'string') return value;
  return value.replace(VARIABLE, (whole, name: string) => (typeof vars[name] === 'string' ? vars[name] : whole));
}

export function isLoaded(value: unknown): boolean {
  return typeof value === 'string' && /^(file:\/\/|package:)/.test(value);
}

/** With the numbers in it as they were typed. */
export function textsOf(source: Located): unknown {
  if (Array.isArray(source.value)) return itemsOf(source).map(textsOf);
  if (!isObject(source.value)) return asWritten(source);
  return Object.fromEntries(Object.keys(source.value).map((key) => [key, textsOf(partOf(source, key))]));
}

export function combinationsOf(vars: Vars): Vars[] | undefined {
  const choices = Object.entries(vars).map(([key, value]): [string, unknown[]] => [
    key,
    Array.isArray(value) && typeof value[0] === 'string' ? value : [value],
  ]);
  if (choices.reduce((count, [, { length }]) => count * length, 1) > MAX_COMBINATIONS) return undefined;
  return choices.reduce<Vars[]>(
    (all, [key, values]) => all.flatMap((one) => values.map((value) => ({ ...one, [key]: value }))),
    [{}],
  );
}
