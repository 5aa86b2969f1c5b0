import { asWritten, isBlank, isObject, type Located, normaliseKey, partOf, type ValuePath } from '../files/located.ts';
import { didYouMean } from '../files/problems.ts';
import type { Suite } from '../schema/suite.ts';
import { asVariable, findKey, hasSystemMessage, isPromptName, isToolNameList, variableKeys } from './prompt-fields.ts';

/** What other tools call each field of a case. Where a row has several, the first is read. */
const FIELD_ALIASES = {
  id: ['id', 'case_id', 'test_id'],
  category: ['category', 'topic', 'intent'],
  input: ['input', 'messages', 'question', 'query', 'user_input', 'user_message', 'prompt', 'message'],
  context: ['context', 'contexts', 'retrieved_contexts', 'retrieval_context'],
  tool_results: ['tool_results'],
  reference: [
    'reference',
    'expected',
    'expected_output',
    'expected_answer',
    'reference_answer',
    'ground_truth',
    'ideal',
    'target',
    'answer',
  ],
  checks: ['checks'],
};

export const COLUMN_NAMES = Object.values(FIELD_ALIASES).flat();

export interface ImportOptions {
  /** The category and the prompt of rows that name none. */
  category?: string;
  prompt?: string;
  /** The column or variable that holds the question. */
  input?: string;
}

/** Records something in the file that could not be imported, with its place. */
export type LeaveOut = (place: string, what: string) => void;

/** Which of a row's keys holds each field, and the keys that hold none. */
export function matchColumns(
  row: Record<string, unknown>,
  input?: string,
): { keys: Map<string, string>; rest: string[] } {
  const byNormalisedKey = new Map(Object.keys(row).map((key) => [normaliseKey(key), key]));
  const keys = new Map<string, string>();
  for (const [field, names] of Object.entries({ ...FIELD_ALIASES, ...(input && { input: [input] }) })) {
    const others = field === 'input' ? names : names.filter((name) => normaliseKey(name) !== normaliseKey(input ?? ''));
    const key = others.map((name) => byNormalisedKey.get(normaliseKey(name))).find((found) => found !== undefined);
    if (key !== undefined) keys.set(field, key);
  }
  const used = [...keys.values()];
  return { keys, rest: Object.keys(row).filter((key) => !used.includes(key) && !isBlank(row[key])) };
}

type Row = Record<string, unknown>;

/**
 * The key whose value names one of the suite's prompts. If the row has no other column for the question, a `prompt`
 * column is the question instead.
 */
export function promptKeyOf(row: Row, suite: Suite, input?: string): string | undefined {
  const key = findKey(row, 'prompt');
  if (key === undefined || !isPromptName(row[key], suite)) return undefined;
  const { [key]: _name, ...others } = row;
  return matchColumns(others, input).keys.has('input') ? key : undefined;
}

/** Which keys hold a case's fields, which hold its prompt's variables, and which hold neither. */
function columnsOf(
  row: Row,
  { suite, input, prompt }: ImportOptions & { suite: Suite },
): { keys: Map<string, string>; variables: Map<string, string>; rest: string[] } {
  const promptKey = promptKeyOf(row, suite, input);
  const { keys } = matchColumns(Object.fromEntries(Object.entries(row).filter(([key]) => key !== promptKey)), input);
  const [question = '', tools, vars] = [keys.get('input'), findKey(row, 'tools'), findKey(row, 'vars')];
  if (promptKey) keys.set('prompt', promptKey);
  if (tools && tools !== question && isToolNameList(row[tools], suite, normaliseKey(question) !== 'messages'))
    keys.set('tools', tools);
  if (vars && vars !== question && !isBlank(row[vars])) keys.set('vars', vars);

  // A row with its own system message needs no variables, since that message is already filled in.
  const filled = keys.has('vars') || hasSystemMessage(row[question]);
  const variables = filled
    ? new Map<string, string>()
    : variableKeys(row, suite, promptKey ? String(row[promptKey]) : prompt);
  // Text that goes into the prompt is not sent a second time.
  if ([...variables.values()].includes(keys.get('context') ?? '')) keys.delete('context');
  const used = [...keys.values(), ...variables.values()];
  return { keys, variables, rest: Object.keys(row).filter((key) => !used.includes(key) && !isBlank(row[key])) };
}

function whyLeftOut(key: string): string {
  if (normaliseKey(key) === 'tools')
    return `"${key}" does not name tools of the suite, so the case is offered them all.`;
  return `"${key}" is no field of a case.${COLUMN_NAMES.includes(key) ? '' : didYouMean(key, Object.keys(FIELD_ALIASES))}`;
}

/** Renames a row's keys to the fields of a case. */
export function asCase(row: Located<Row>, options: ImportOptions & { suite: Suite }, leaveOut: LeaveOut): Located {
  const { keys, variables, rest } = columnsOf(row.value, options);
  for (const key of rest) leaveOut(row.place([]).replace(/:\d+$/, ''), whyLeftOut(key));
  const renamed = (value: unknown): Row =>
    Object.fromEntries([...keys].map(([field, key]) => [field, isObject(value) ? value[key] : undefined]));
  const originalPath = ([field, ...path]: ValuePath): ValuePath =>
    field === undefined ? [] : [keys.get(String(field)) ?? field, ...path];
  const value = renamed(row.value);
  const vars = Array.from(variables, ([name, key]): [string, unknown] => [
    name,
    asVariable(asWritten(partOf(row, key))),
  ]);
  return {
    value: {
      ...value,
      category: isBlank(value.category) ? options.category : value.category,
      ...(options.prompt && !value.prompt && !hasSystemMessage(value.input) && { prompt: options.prompt }),
      ...(vars.length > 0 && { vars: Object.fromEntries(vars) }),
    },
    place: (path) => row.place(originalPath(path)),
    written: (path) => (path.length === 0 ? renamed(row.written?.([])) : row.written?.(originalPath(path))),
    cells: row.cells,
  };
}
