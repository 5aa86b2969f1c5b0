import type { Caller } from '../models/caller.ts';
import { contentHash } from '../models/hash.ts';
import type { Message } from '../models/message.ts';
import { costOf } from '../models/price.ts';
import { isUnscored, type Unscored } from '../models/service.ts';
import type { Answer } from './answer.ts';
import { type Assistant, expectedTools } from './assistant.ts';
import { type Case, messagesOf } from './case.ts';
import { describeCheck, failedChecks } from './checks.ts';
import { floorOf } from './gates/gate.ts';
import { faultGrade, type Grade, grade, PASSED } from './judge/judge.ts';
import { type Ledger, once } from './ledger.ts';
import type { Result } from './results.ts';
import { priceOf, type Rubric, rubricFor, type Suite } from './suite.ts';

export interface Runner {
  suite: Suite;
  judge: Caller | undefined;
  ledger: Ledger;
}

/** A case with the keys of its stored work. */
interface Keyed {
  golden: Case;
  rubric: Rubric | undefined;
  asked: string;
  graded: string;
}

/** One run of one case by one assistant. */
export interface Job {
  keyed: Keyed;
  assistant: Assistant;
  run: number;
  result?: Result;
  /** Kept only when it failed, as an example. */
  answer?: Message[];
}

/** Must-pass categories come first, and the assistants take turns, so that a run that stops early has learnt the most. */
export function jobsOf({ suite, judge }: Runner, assistants: Assistant[]): Job[] {
  const late = ({ category }: Case): number => Number(floorOf(suite.config.gate, category) === undefined);
  const gradedBy = new Map(
    suite.rubrics.map(({ category, text }) => [category, contentHash([judge?.release.id, text])]),
  );
  return suite.cases
    .toSorted((a, b) => late(a) - late(b))
    .flatMap((golden) => {
      const { id, category, input, context, tool_results, reference } = golden;
      const asked = contentHash([id, input, context, tool_results, expectedTools(golden)]);
      const keyed = {
        golden,
        rubric: rubricFor(suite, category),
        asked,
        graded: contentHash([asked, gradedBy.get(category), reference]),
      };
      return Array.from({ length: suite.config.runs_per_case }, (_, at) =>
        assistants.map((assistant) => ({ keyed, assistant, run: at + 1 })),
      ).flat();
    });
}

export function answerKey({ keyed, run }: Job): string {
  return `${keyed.asked}.${run}`;
}

/**
 * Gives a job its result. With `instead`, nothing is called, and work that is not in the ledger is unscored.
 * An answer is stored apart from its grade, so filling in an unscored run grades the same answer and is no second chance.
 */
export async function runJob(runner: Runner, job: Job, instead?: Unscored): Promise<void> {
  const { keyed, assistant, run } = job;
  const { golden } = keyed;
  const given = await once<Answer>(
    runner.ledger,
    assistant.id,
    answerKey(job),
    () => instead ?? assistant.answer(golden, run),
  );
  const graded = isUnscored(given) ? given : await gradeAnswer(runner, job, given, instead);

  const result: Result = {
    caseId: golden.id,
    category: golden.category,
    run,
    pass: isUnscored(graded) ? null : graded.pass,
  };
  if (isUnscored(graded)) result.reasons = [graded.unscored];
  else if (!graded.pass) [result.failed, result.reasons] = [graded.failed, graded.reasons];
  if (!isUnscored(given)) {
    result.model = given.model;
    result.latencyMs = given.latencyMs;
    result.costUsd = costOf(given.usage, priceOf(runner.suite, assistant.release.model));
    if (result.pass === false) job.answer = given.messages;
  }
  job.result = result;
}

async function gradeAnswer(
  { judge, ledger }: Runner,
  { keyed, assistant, run }: Job,
  given: Answer,
  instead?: Unscored,
): Promise<Grade | Unscored> {
  const { golden, rubric } = keyed;
  if (given.fault) return faultGrade(given.fault);
  // A failed check settles the run, so the judge is not paid for it.
  const failed = failedChecks(golden.checks ?? [], given.messages);
  if (isUnscored(failed)) return failed;
  if (failed.length > 0)
    return { pass: false, reasons: failed.map(describeCheck), failed: failed.map(({ type }) => type) };
  if (!rubric) return PASSED;
  if (!judge) return { unscored: 'The suite has a rubric and no judge.' };

  return once<Grade>(ledger, assistant.id, `${keyed.graded}.${run}`, () => {
    const history = messagesOf({ input: golden.input, context: given.context ?? golden.context });
    return instead ?? grade(judge, rubric, { history, answer: given.messages, reference: golden.reference });
  });
}

export function resultsOf(jobs: Job[], assistant: Assistant | undefined): Result[] {
  return jobs.flatMap((job) => (job.assistant === assistant && job.result ? job.result : []));
}
