import { writeFileSync } from 'node:fs';
import { Evaluation } from '../../evals/evaluation.ts';
import { type Counts, commonReasons, countsOf, groupBy } from '../../evals/gates/gate.ts';
import { isHeldOut } from '../../evals/held-out.ts';
import { findSuite } from '../../evals/project/find.ts';
import { loadSuite } from '../../evals/project/load.ts';
import { type Result, resultsText } from '../../evals/results.ts';
import { resultsOf } from '../../evals/runner.ts';
import { assistantRelease, sliceOf } from '../../evals/suite.ts';
import { connect } from '../../evals/target.ts';
import { withFormerWork } from '../gate/former-ids.ts';
import {
  estimateOutput,
  ledgerFor,
  type PaidOptions,
  pacingFor,
  requireCases,
  requireWritable,
  runnerFor,
} from '../gate/paid.ts';
import { EXIT, type Output } from '../output.ts';
import { paragraphs, plain, rate, spendText, table } from '../render/text.ts';

export async function evaluate(options: PaidOptions & { model?: string; out: string }): Promise<Output> {
  const file = findSuite('.', options.suite);
  const suite = loadSuite(file);
  const model = options.model ?? suite.config.assistant_model;
  requireCases(suite);
  const runner = runnerFor(suite, ledgerFor(file.root, options), [model]);
  const assistant = await connect(assistantRelease(suite, model), suite.config);
  const ledger = withFormerWork(runner.ledger, [assistant], suite.config);
  const evaluation = await Evaluation.recall({ ...runner, ledger, assistants: [assistant], calibrate: false });
  if (options.estimate) return estimateOutput(evaluation);

  if (assistant.target)
    await (await import('../../evals/project/base.ts')).rememberTarget(
      runner.ledger,
      file.root,
      suite.config,
      assistant,
    );
  requireWritable(options.out);
  await evaluation.run(pacingFor(evaluation, options));
  const results = resultsOf(evaluation.jobs, assistant);
  const hidden = (result: Result): boolean => isHeldOut(result.caseId, sliceOf(suite));
  const rows = results.map((result) =>
    result.pass === false && hidden(result) ? { ...result, reasons: undefined, failed: undefined } : result,
  );
  writeFileSync(options.out, resultsText(rows));

  const counts = (own: Result[]): Counts => countsOf(own.map(({ pass }) => pass));
  const categories = [...groupBy(results, ({ category }) => category)].map(
    ([name, own]) => [name, { ...counts(own), heldOut: counts(own.filter(hidden)) }] as const,
  );
  const unscoredBecause = commonReasons(results.flatMap(({ pass, reasons = [] }) => (pass === null ? reasons : [])));
  const { spend } = evaluation;
  const text = paragraphs(
    table(
      'lrr',
      ['category', model, 'of which held out'],
      categories.map(([name, own]) => [name, rate(own), rate(own.heldOut)]),
    ),
    unscoredBecause.map((reason) => `Unscored: ${plain(reason)}`),
    [`Wrote ${results.length} runs to ${options.out}. Spent: ${spendText(spend)}.`],
  );
  return {
    json: {
      model,
      release: assistant.id,
      out: options.out,
      categories: Object.fromEntries(categories),
      unscoredBecause,
      spend,
    },
    text: text.join('\n'),
    exit: unscoredBecause.length > 0 ? EXIT.inconclusive : EXIT.done,
  };
}
