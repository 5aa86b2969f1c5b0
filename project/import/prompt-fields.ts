import { parseJson } from '../../providers/message.ts';
import { MAIN_PROMPT, variablesOf } from '../../providers/prompts.ts';
import { splitNames } from '../files/coerce.ts';
import { isObject, normaliseKey } from '../files/located.ts';
import { didYouMean } from '../files/problems.ts';
import { type Suite, suitePrompts } from '../schema/suite.ts';

// Other tools have columns called `prompt` and `tools` too, so what one holds decides whether it is a case's field.

type Row = Record<string, unknown>;

export function keyLike(row: Row, name: string): string | undefined {
  return Object.hasOwn(row, name) ? name : Object.keys(row).find((key) => normaliseKey(key) === normaliseKey(name));
}

/** A near miss counts, so that a misspelt name is an error and not a case for another prompt. */
export function namesPrompt(value: unknown, { prompts = {} }: Suite): value is string {
  const names = Object.keys(prompts);
  return (
    typeof value === 'string' &&
    (names.includes(value.trim()) || (/^[\p{L}\p{N}_.-]+$/u.test(value.trim()) && didYouMean(value, names) !== ''))
  );
}

/** Fine-tuning rows hold whole definitions under `tools`, and an empty list there says nothing of the suite's. */
export function namesTools(value: unknown, { tools }: Suite, emptyCounts: boolean): boolean {
  const list: unknown = typeof value === 'string' ? (parseJson(value) ?? splitNames(value)) : value;
  if (!Array.isArray(list)) return false;
  if (list.length === 0) return emptyCounts && value !== '';
  return list.every((name) => typeof name === 'string') && tools.some(({ name }) => list.includes(name));
}

/** The keys of a row that its prompt names as variables, by the variable. */
export function variableKeys(row: Row, suite: Suite, prompt = MAIN_PROMPT): Map<string, string> {
  const template = suitePrompts(suite).find(({ name }) => name === prompt.trim())?.template ?? '';
  return new Map(
    variablesOf(template).flatMap((variable): [string, string][] => {
      const key = keyLike(row, variable);
      return key === undefined ? [] : [[variable, key]];
    }),
  );
}

/** Retrieved passages go into a template as text. */
export function asVariable(value: unknown): unknown {
  const texts = Array.isArray(value) ? value.map((one: unknown) => (isObject(one) ? one.text : one)) : [];
  return texts.length > 0 && texts.every((text) => typeof text === 'string') ? texts.join('\n\n') : (value ?? '');
}

/** A table's cell may hold the messages as JSON. */
export function hasSystemMessage(input: unknown): boolean {
  const messages = typeof input === 'string' ? parseJson(input) : input;
  return (
    Array.isArray(messages) && messages.some((one) => isObject(one) && /^(system|developer)$/i.test(String(one.role)))
  );
}
