import { isDeepStrictEqual } from 'node:util';
import { type Caller, isUnscored, type Unscored } from '../models/caller.ts';
import { contentHash } from '../models/hash.ts';
import { FAULT_TEXT } from '../models/reply.ts';
import { type Answer, answer, type ToolResults } from './answer.ts';
import { type Case, messagesOf } from './case.ts';
import { describeCheck, passesCheck } from './checks.ts';
import { type Grade, grade } from './judge/judge.ts';
import { DEFAULT_CONCURRENCY, eachInPool } from './pool.ts';
import type { Result } from './results.ts';
import { rubricFor, type Suite } from './suite.ts';

/**
 * Work that has been paid for, by a key that covers all it depends on. An answer is kept apart from its grade,
 * so that filling in an unscored run grades the same answer and is no second chance.
 */
export interface Ledger {
  get<T>(key: string): T | undefined | Promise<T | undefined>;
  /** Returns what stands under the key, which is an earlier value if a rival was first. */
  put<T>(key: string, value: T): T | Promise<T>;
}

export interface SuiteRun {
  suite: Suite;
  /** The releases to run, each on every case. */
  assistants: Caller[];
  judge: Caller | undefined;
  ledger?: Ledger;
  concurrency?: number;
  onProgress?: (done: number, total: number) => void;
}

/** One list of results for each assistant, in the order of the cases. */
export async function runSuite(run: SuiteRun): Promise<Result[][]> {
  const { suite, assistants, concurrency = DEFAULT_CONCURRENCY } = run;
  const repeats = suite.config.runs_per_case;
  const results = assistants.map((): Result[] => []);
  const jobs = suite.cases.flatMap((golden, at) =>
    Array.from({ length: repeats }, (_, repeat) =>
      assistants.map((assistant, side) => ({ golden, assistant, repeat, side, slot: at * repeats + repeat })),
    ).flat(),
  );
  let done = 0;
  await eachInPool(jobs, concurrency, async ({ golden, assistant, repeat, side, slot }) => {
    const outcome = await runCase(run, assistant, golden, repeat + 1);
    const { pass, reasons } = isUnscored(outcome) ? { pass: null, reasons: [outcome.unscored] } : outcome;
    const list = results[side] ?? [];
    list[slot] = { caseId: golden.id, category: golden.category, run: repeat + 1, pass, ...(!pass && { reasons }) };
    run.onProgress?.(++done, jobs.length);
  });
  return results;
}

async function runCase(run: SuiteRun, assistant: Caller, golden: Case, repeat: number): Promise<Grade | Unscored> {
  const { suite, judge, ledger } = run;
  const history = messagesOf(golden);
  const rubric = rubricFor(suite, golden.category);
  const expected = (golden.checks ?? []).filter(({ type }) => type === 'tool_called').map(({ value }) => value);
  const answerKey = contentHash([
    suite.config.suite,
    assistant.release.id,
    golden.id,
    history,
    golden.tool_results,
    expected,
    repeat,
  ]);

  const given = await once<Answer>(ledger, answerKey, () =>
    answer(assistant, { messages: history }, fixtures(golden, expected)),
  );
  if (isUnscored(given)) return given;
  if (given.fault) return { pass: false, reasons: [FAULT_TEXT[given.fault]] };

  // A failed check settles the run, so the judge is not paid for it.
  const failed = (golden.checks ?? []).filter((check) => !passesCheck(check, given.messages));
  if (failed.length > 0 || !rubric) return { pass: failed.length === 0, reasons: failed.map(describeCheck) };
  if (!judge) return { unscored: 'The suite has a rubric and no judge.' };

  const { reference } = golden;
  const gradeKey = contentHash([answerKey, judge.release.id, rubric.text, reference]);
  return once<Grade>(ledger, gradeKey, () => grade(judge, rubric, { history, answer: given.messages, reference }));
}

async function once<T extends object>(
  ledger: Ledger | undefined,
  key: string,
  work: () => Promise<T | Unscored>,
): Promise<T | Unscored> {
  const kept = await ledger?.get<T>(key);
  if (kept) return kept;
  const value = await work();
  return ledger && !isUnscored(value) ? ledger.put(key, value) : value;
}

function fixtures({ tool_results = [] }: Case, expected: unknown[]): ToolResults {
  return (call) => {
    const named = tool_results.filter(({ name }) => name === call.name);
    const fixture =
      named.find((one) => isDeepStrictEqual(one.arguments, call.arguments)) ?? named.find((one) => !one.arguments);
    if (fixture) return typeof fixture.result === 'string' ? fixture.result : JSON.stringify(fixture.result);
    // A case that expects a call and records no result for it is asking for the call alone.
    if (named.length === 0 && expected.includes(call.name)) return undefined;
    return '{"error":"No result is recorded for this call."}';
  };
}
