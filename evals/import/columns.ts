import { isBlank, type Located, type Path, plainKey } from '../project/located.ts';
import { suggest } from '../project/problems.ts';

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
  const byPlainKey = new Map(Object.keys(row).map((key) => [plainKey(key), key]));
  const keys = new Map<string, string>();
  for (const [field, names] of Object.entries({ ...NAMES, ...(input && { input: [input] }) })) {
    const others = field === 'input' ? names : names.filter((name) => plainKey(name) !== plainKey(input ?? ''));
    const key = others.map((name) => byPlainKey.get(plainKey(name))).find((one) => one !== undefined);
    if (key !== undefined) keys.set(field, key);
  }
  const used = [...keys.values()];
  return { keys, rest: Object.keys(row).filter((key) => !used.includes(key) && !isBlank(row[key])) };
}

/** A row with its keys named as a case names them. */
export function asCase(row: Located<Record<string, unknown>>, options: ImportOptions, leaveOut: LeaveOut): Located {
  const { keys, rest } = matchColumns(row.value, options.input);
  for (const key of rest) {
    leaveOut(
      row.place([]).replace(/:\d+$/, ''),
      `"${key}" is no field of a case.${COLUMN_NAMES.includes(key) ? '' : suggest(key, Object.keys(NAMES))}`,
    );
  }
  const renamed = (value: unknown): Record<string, unknown> =>
    Object.fromEntries([...keys].map(([field, key]) => [field, (value as Record<string, unknown> | undefined)?.[key]]));
  const original = ([field, ...path]: Path): Path =>
    field === undefined ? [] : [keys.get(String(field)) ?? field, ...path];
  const value = renamed(row.value);
  return {
    value: { ...value, category: isBlank(value.category) ? options.category : value.category },
    place: (path) => row.place(original(path)),
    written: (path) => (path.length === 0 ? renamed(row.written?.([])) : row.written?.(original(path))),
    cells: row.cells,
  };
}
