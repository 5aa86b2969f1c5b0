import { appendFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { overridesFor, withOverrides } from '../../evals/ci/change-gate.ts';
import { rulesWithCurrentIds, withFormerIds } from '../../evals/ci/former-ids.ts';
import type { Gate } from '../../evals/gates/result.ts';
import { SuiteComparison } from '../../evals/suite/comparison.ts';
import { type SuiteReport, suiteReport } from '../../evals/suite/report.ts';
import { type RunResult, readResults } from '../../evals/suite/results.ts';
import { connectAssistant } from '../../evals/suite/target.ts';
import { findSuite, type SuiteFile } from '../../project/load/find.ts';
import { loadRules, loadSuite } from '../../project/load/load.ts';
import { assistantRelease, type Suite } from '../../project/schema/suite.ts';
import { InputError } from '../../util/errors.ts';
import { formatList, pluralize } from '../../util/wording.ts';
import type { BaseOptions } from '../gate/against-base.ts';
import { editedFileNotes } from '../gate/edited-files.ts';
import type { PreparedGate } from '../gate/prepared.ts';
import {
  announceRun,
  estimateOutput,
  ledgerFor,
  requireCases,
  requireWritable,
  runContextFor,
} from '../gate/run-setup.ts';
import { type CommandOutput, EXIT_BY_VERDICT, printStderr, toJsonLines } from '../output.ts';
import { gateLines } from '../render/gate.ts';
import { junitReport } from '../render/junit.ts';
import { markdownReport } from '../render/markdown.ts';
import { overrideHelp } from '../render/suite.ts';
import { colouredStatus, paragraphs, stripControls } from '../render/terminal.ts';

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

interface GateOutcome {
  gate: Gate;
  rules: Pick<Suite, 'config' | 'revealed'>;
  candidate?: RunResult[];
  examples?: object[];
}

export async function gate(files: string[], options: GateOptions): Promise<CommandOutput> {
  const { base, candidate } = options;
  const modes = [files.length > 0, base !== undefined, candidate !== undefined].filter(Boolean);
  if (modes.length !== 1 || ![0, 2].includes(files.length)) {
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
    const [before = [], after = []] = files.map((path) => readResults(path, rules.config.categories));
    return publish({ gate: suiteReport(before, after, rules), rules, candidate: after }, options);
  }
  const prepared =
    base === undefined
      ? await prepareAgainstModel(file, candidate ?? '', options)
      : await (await import('../gate/against-base.ts')).prepareAgainstBase(file, base, { ...options, outputs });
  if ('settled' in prepared) return publish({ gate: prepared.settled, rules }, options);

  const { suite, comparison, amend } = prepared;
  if (options.estimate) {
    const output = estimateOutput(comparison.evaluation);
    return comparison.mayNeedFreshRuns ? { ...output, text: `${output.text}\n${FRESH_RUNS_ARE_EXTRA}` } : output;
  }
  const gateRules = rulesWithCurrentIds(comparison.candidate, suite.config);
  const overridden = overridesFor(gateRules, comparison.candidate.id).map(({ category }) => category);
  const report = (): SuiteReport => withOverrides(amend(comparison.report), gateRules);
  const alreadyFailed = options.failFast && report().verdict === 'fail';
  if (!alreadyFailed)
    await comparison.run({
      ...announceRun(comparison.evaluation, options),
      failFast: options.failFast,
      overridden,
      onFreshRuns: (categories, runs) =>
        printStderr(
          `Telling noise from a break in ${stripControls(formatList(categories))}: ${pluralize(runs, 'fresh run')}.`,
        ),
    });
  return publish(
    {
      gate: report(),
      rules: suite,
      candidate: comparison.results.candidate,
      examples: options.examples ? comparison.examples : [],
    },
    options,
  );
}

async function prepareAgainstModel(file: SuiteFile, model: string, options: GateOptions): Promise<PreparedGate> {
  const suite = loadSuite(file);
  const { config } = suite;
  requireCases(suite);
  const context = runContextFor(suite, ledgerFor(file.root, options), [config.assistant_model, model]);
  const baseline = await connectAssistant(assistantRelease(suite, config.assistant_model), config);
  const candidate = await connectAssistant(assistantRelease(suite, model), config);
  const notes =
    baseline.id === candidate.id
      ? [`${model} is already the assistant_model, so both sides show it. To gate an edit to the files, use --base.`]
      : editedFileNotes(file.root, config);
  const amend = (report: SuiteReport): SuiteReport => ({ ...report, notes: [...notes, ...(report.notes ?? [])] });
  const ledger = withFormerIds(context.ledger, [baseline, candidate], config);
  return { suite, comparison: await SuiteComparison.load({ ...context, ledger, baseline, candidate }), amend };
}

function publish(
  { gate: result, rules, candidate = [], examples = [] }: GateOutcome,
  options: GateOptions,
): CommandOutput {
  const name = rules.config.suite;
  const summary = process.env.GITHUB_STEP_SUMMARY;
  if (summary) appendFileSync(summary, markdownReport(name, result));
  if (options.markdown) writeFileSync(options.markdown, markdownReport(name, result));
  if (options.junit) writeFileSync(options.junit, junitReport(rules, result, candidate));
  if (options.examples) writeFileSync(options.examples, toJsonLines(examples));

  const verdict = `Verdict: ${colouredStatus(result.verdict)}${result.failures.length > 0 ? ` (${stripControls(result.failures.join(', '))})` : ''}`;
  return {
    json: result,
    text: paragraphs(gateLines('suite', result), overrideHelp(result), [verdict]).join('\n'),
    exit: EXIT_BY_VERDICT[result.verdict],
  };
}
