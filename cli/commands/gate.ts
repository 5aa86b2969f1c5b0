import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { commonReasons, countsOf, groupBy } from '../../evals/gates/gate.ts';
import { type SuiteGate, suiteGate } from '../../evals/gates/suite.ts';
import { findSuite } from '../../evals/project/find.ts';
import { loadRules, loadSuite } from '../../evals/project/load.ts';
import { type Result, readResults } from '../../evals/results.ts';
import { runSuite } from '../../evals/runner.ts';
import { assistantRelease, judgeRelease, type Suite } from '../../evals/suite.ts';
import { Caller } from '../../models/caller.ts';
import { InputError } from '../../models/errors.ts';
import { EXIT, EXIT_FOR, type Output } from '../output.ts';
import { gateLines, rate } from '../render/gate.ts';
import { progressBar } from '../render/progress.ts';
import { coloured, paragraphs, plain, table } from '../render/text.ts';

interface RunOptions {
  suite?: string;
  concurrency?: number;
}

export async function evaluate(options: RunOptions & { model?: string; out: string }): Promise<Output> {
  const suite = loadSuite(findSuite('.', options.suite));
  // A path that cannot be written should fail before any call is paid for.
  mkdirSync(dirname(options.out), { recursive: true });
  writeFileSync(options.out, '', { flag: 'a' });

  const model = options.model ?? suite.config.assistant_model;
  const [results = []] = await run(suite, [model], options);
  writeFileSync(options.out, `[\n${results.map((result) => JSON.stringify(result)).join(',\n')}\n]\n`);

  const categories = [...groupBy(results, ({ category }) => category)].map(
    ([name, own]) => [name, countsOf(own.map(({ pass }) => pass))] as const,
  );
  const unscoredBecause = commonReasons(results.flatMap(({ pass, reasons = [] }) => (pass === null ? reasons : [])));
  const text = paragraphs(
    table(
      'lr',
      ['category', model],
      categories.map(([name, counts]) => [name, rate(counts)]),
    ),
    unscoredBecause.map((reason) => `Unscored: ${plain(reason)}`),
    [`Wrote ${results.length} runs to ${options.out}.`],
  );
  return {
    json: { model, out: options.out, categories: Object.fromEntries(categories), unscoredBecause },
    text: text.join('\n'),
    exit: unscoredBecause.length > 0 ? EXIT.inconclusive : EXIT.done,
  };
}

export async function gate(files: string[], options: RunOptions & { candidate?: string }): Promise<Output> {
  if (files.length !== (options.candidate ? 0 : 2)) {
    throw new InputError(
      'Give either two results files, as in "gate BASELINE.json CANDIDATE.json", or --candidate MODEL.',
    );
  }
  const file = findSuite('.', options.suite);
  if (!options.candidate) {
    const [baseline = [], candidate = []] = files.map(readResults);
    return verdict(suiteGate(baseline, candidate, loadRules(file).config.gate));
  }
  const suite = loadSuite(file);
  const [baseline = [], candidate = []] = await run(suite, [suite.config.assistant_model, options.candidate], options);
  return verdict(suiteGate(baseline, candidate, suite.config.gate, suite.config.categories));
}

function run(suite: Suite, models: string[], { concurrency }: RunOptions): Promise<Result[][]> {
  if (suite.cases.length === 0)
    throw new InputError(`There are no cases in ${String(suite.config.cases)}. Add some, one JSON object a line.`);
  const judge = judgeRelease(suite);
  const assistants = models.map((model) => new Caller(assistantRelease(suite, model)));
  return runSuite({
    suite,
    assistants,
    judge: judge && new Caller(judge),
    concurrency,
    onProgress: progressBar('runs'),
  });
}

function verdict(result: SuiteGate): Output {
  const summary = `Verdict: ${coloured(result.verdict)}${result.failures.length > 0 ? ` (${plain(result.failures.join(', '))})` : ''}`;
  return {
    json: result,
    text: paragraphs(gateLines('suite', result), [summary]).join('\n'),
    exit: EXIT_FOR[result.verdict],
  };
}
