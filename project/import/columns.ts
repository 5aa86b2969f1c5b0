import { asWritten, isBlank, isObject, type Located, normaliseKey, partOf, type ValuePath } from '../files/located.ts';
import { didYouMean } from '../files/problems.ts';
import type { Suite } from '../schema/suite.ts';
import { asVariable, hasSystemMessage, keyLike, namesPrompt, namesTools, variableKeys } from './prompt-fields.ts';

/** What other tools call each field of a case. Where a row has several, the first is read. */
const NAMES = {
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

export const COLUMN_NAMES = Object.values(NAMES).flat();

export interface ImportOptions {
  /** For rows that name none. */
  category?: string;
  prompt?: string;
  /** The column or variable that holds the question. */
  input?: string;
}

/** Notes what a case could not take over, and where it stands. */
export type LeaveOut = (place: string, what: string) => void;

/** Which of a row's keys holds each field, and the keys that hold none. */
export function matchColumns(
  row: Record<string, unknown>,
  input?: string,
): { keys: Map<string, string>; rest: string[] } {
  const byPlainKey = new Map(Object.keys(row).map((key) => [normaliseKey(key), key]));
  const keys = new Map<string, string>();
  for (const [field, names] of Object.entries({ ...NAMES, ...(input && { input: [input] }) })) {
    const others = field === 'input' ? names : names.filter((name) => normaliseKey(name) !== normaliseKey(input ?? ''));
    const key = others.map((name) => byPlainKey.get(normaliseKey(name))).find((one) => one !== undefined);
    if (key !== undefined) keys.set(field, key);
  }
  const used = [...keys.values()];
  return { keys, rest: Object.keys(row).filter((key) => !used.includes(key) && !isBlank(row[key])) };
}

type Row = Record<string, unknown>;

/** The key of a row that names one of the suite's prompts. With no other column for the question, it is the question. */
export function promptKeyOf(row: Row, suite: Suite, input?: string): string | undefined {
  const key = keyLike(row, 'prompt');
  if (key === undefined || !namesPrompt(row[key], suite)) return undefined;
  const { [key]: _name, ...others } = row;
  return matchColumns(others, input).keys.has('input') ? key : undefined;
}

/** Which keys hold a case's fields, which hold its prompt's variables, and which hold neither. */
function columnsOf(
  row: Row,
  { suite, input, prompt }: ImportOptions & { suite: Suite },
): { keys: Map<string, string>; variables: Map<string, string>; rest: string[] } {
  const named = promptKeyOf(row, suite, input);
  const { keys } = matchColumns(Object.fromEntries(Object.entries(row).filter(([key]) => key !== named)), input);
  const [question = '', tools, vars] = [keys.get('input'), keyLike(row, 'tools'), keyLike(row, 'vars')];
  if (named) keys.set('prompt', named);
  if (tools && tools !== question && namesTools(row[tools], suite, normaliseKey(question) !== 'messages'))
    keys.set('tools', tools);
  if (vars && vars !== question && !isBlank(row[vars])) keys.set('vars', vars);

  // A row's own system message has its values in it already.
  const filled = keys.has('vars') || hasSystemMessage(row[question]);
  const variables = filled ? new Map<string, string>() : variableKeys(row, suite, named ? String(row[named]) : prompt);
  // Text that goes into the prompt is not sent a second time.
  if ([...variables.values()].includes(keys.get('context') ?? '')) keys.delete('context');
  const used = [...keys.values(), ...variables.values()];
  return { keys, variables, rest: Object.keys(row).filter((key) => !used.includes(key) && !isBlank(row[key])) };
}

function whyLeftOut(key: string): string {
  if (normaliseKey(key) === 'tools')
    return `"${key}" does not name tools of the suite, so the case is offered them all.`;
  return `"${key}" is no field of a case.${COLUMN_NAMES.includes(key) ? '' : didYouMean(key, Object.keys(NAMES))}`;
}

/** A row with its keys named as a case names them. */
export function asCase(row: Located<Row>, options: ImportOptions & { suite: Suite }, leaveOut: LeaveOut): Located {
  const { keys, variables, rest } = columnsOf(row.value, options);
  for (const key of rest) leaveOut(row.place([]).replace(/:\d+$/, ''), whyLeftOut(key));
  const renamed = (value: unknown): Row =>
    Object.fromEntries([...keys].map(([field, key]) => [field, isObject(value) ? value[key] : undefined]));
  const original = ([field, ...path]: ValuePath): ValuePath =>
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
    place: (path) => row.place(original(path)),
    written: (path) => (path.length === 0 ? renamed(row.written?.([])) : row.written?.(original(path))),
    cells: row.cells,
  };
}
