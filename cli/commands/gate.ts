import { appendFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Contest } from '../../evals/contest.ts';
import { overriddenFor, withOverrides } from '../../evals/gates/change.ts';
import type { Gate } from '../../evals/gates/gate.ts';
import { findSuite, type SuiteFile } from '../../evals/project/find.ts';
import { loadRules, loadSuite } from '../../evals/project/load.ts';
import { type SuiteReport, suiteReport } from '../../evals/report/report.ts';
import { type Result, readResults } from '../../evals/results.ts';
import { assistantRelease, type Suite } from '../../evals/suite.ts';
import { connect } from '../../evals/target.ts';
import { counted, listed } from '../../evals/words.ts';
import { InputError } from '../../models/errors.ts';
import type { BaseOptions } from '../gate/base.ts';
import { editedFileNotes } from '../gate/edited.ts';
import { rulesFor, withFormerWork } from '../gate/former-ids.ts';
import { estimateOutput, ledgerFor, pacingFor, requireCases, requireWritable, runnerFor } from '../gate/paid.ts';
import type { Prepared } from '../gate/prepared.ts';
import { EXIT_FOR, jsonLines, type Output, say } from '../output.ts';
import { gateLines } from '../render/gate.ts';
import { junitOf } from '../render/junit.ts';
import { markdownOf } from '../render/markdown.ts';
import { overrideHelp } from '../render/suite.ts';
import { coloured, paragraphs, plain } from '../render/text.ts';

const FRESH_RUNS_ARE_EXTRA =
  'A category that these runs leave to chance is run afresh, which costs more. A budget caps that too.';

interface GateOptions extends BaseOptions {
  base?: string;
  candidate?: string;
  failFast?: boolean;
  markdown?: string;
  junit?: string;
  examples?: string;
}

interface Outcome {
  gate: Gate;
  rules: Pick<Suite, 'config' | 'revealed'>;
  candidate?: Result[];
  examples?: object[];
}

export async function gate(files: string[], options: GateOptions): Promise<Output> {
  const { base, candidate } = options;
  const ways = [files.length > 0, base !== undefined, candidate !== undefined].filter(Boolean);
  if (ways.length !== 1 || ![0, 2].includes(files.length)) {
    throw new InputError(
      'Give one of: --base REF, --candidate MODEL, or two results files as in "gate BASELINE.json CANDIDATE.json".',
    );
  }
  if (files.length > 0 && options.examples)
    throw new InputError('A results file holds no answers, so --examples needs --base or --candidate.');
  const file = findSuite('.', options.suite);
  const rules = loadRules(file);
  const outputs = [options.markdown, options.junit, options.examples].flatMap((path) => (path ? resolve(path) : []));
  requireWritable(...outputs);

  if (files.length > 0) {
    const [before = [], after = []] = files.map((one) => readResults(one, rules.config.categories));
    return publish({ gate: suiteReport(before, after, rules), rules, candidate: after }, options);
  }
  const prepared =
    base === undefined
      ? await againstModel(file, candidate ?? '', options)
      : await (await import('../gate/base.ts')).againstBase(file, base, { ...options, outputs });
  if ('settled' in prepared) return publish({ gate: prepared.settled, rules }, options);

  const { suite, contest, amend } = prepared;
  if (options.estimate) {
    const output = estimateOutput(contest.evaluation);
    return contest.mayNeedFreshRuns ? { ...output, text: `${output.text}\n${FRESH_RUNS_ARE_EXTRA}` } : output;
  }
  const written = rulesFor(contest.candidate, suite.config);
  const overridden = overriddenFor(written, contest.candidate.id).map(({ category }) => category);
  const report = (): SuiteReport => withOverrides(amend(contest.report), written);
  const certain = options.failFast && report().verdict === 'fail';
  if (!certain)
    await contest.run({
      ...pacingFor(contest.evaluation, options),
      failFast: options.failFast,
      overridden,
      onFreshRuns: (categories, runs) =>
        say(`Telling noise from a break in ${plain(listed(categories))}: ${counted(runs, 'fresh run')}.`),
    });
  return publish(
    {
      gate: report(),
      rules: suite,
      candidate: contest.results.candidate,
      examples: options.examples ? contest.examples : [],
    },
    options,
  );
}

async function againstModel(file: SuiteFile, model: string, options: GateOptions): Promise<Prepared> {
  const suite = loadSuite(file);
  const { config } = suite;
  requireCases(suite);
  const runner = runnerFor(suite, ledgerFor(file.root, options), [config.assistant_model, model]);
  const baseline = await connect(assistantRelease(suite, config.assistant_model), config);
  const candidate = await connect(assistantRelease(suite, model), config);
  const notes =
    baseline.id === candidate.id
      ? [`${model} is already the assistant_model, so both sides show it. To gate an edit to the files, use --base.`]
      : editedFileNotes(file.root, config);
  const amend = (report: SuiteReport): SuiteReport => ({ ...report, notes: [...notes, ...(report.notes ?? [])] });
  const ledger = withFormerWork(runner.ledger, [baseline, candidate], config);
  return { suite, contest: await Contest.recall({ ...runner, ledger, baseline, candidate }), amend };
}

function publish({ gate: result, rules, candidate = [], examples = [] }: Outcome, options: GateOptions): Output {
  const name = rules.config.suite;
  const summary = process.env.GITHUB_STEP_SUMMARY;
  if (summary) appendFileSync(summary, markdownOf(name, result));
  if (options.markdown) writeFileSync(options.markdown, markdownOf(name, result));
  if (options.junit) writeFileSync(options.junit, junitOf(rules, result, candidate));
  if (options.examples) writeFileSync(options.examples, jsonLines(examples));

  const verdict = `Verdict: ${coloured(result.verdict)}${result.failures.length > 0 ? ` (${plain(result.failures.join(', '))})` : ''}`;
  return {
    json: result,
    text: paragraphs(gateLines('suite', result), overrideHelp(result), [verdict]).join('\n'),
    exit: EXIT_FOR[result.verdict],
  };
}
