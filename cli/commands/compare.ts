import { judgePairs, type PairScore } from '../../evals/judge/pairs.ts';
import { Problems } from '../../project/files/problems.ts';
import { ProjectReader } from '../../project/files/reader.ts';
import { readRows } from '../../project/files/rows.ts';
import { findSuite } from '../../project/load/find.ts';
import { loadSuite } from '../../project/load/load.ts';
import { AnswerPair } from '../../project/schema/labels.ts';
import { InputError } from '../../util/errors.ts';
import { ledgerFor, type PaidCommandOptions, runContextFor } from '../gate/run-setup.ts';
import { type CommandOutput, EXIT } from '../output.ts';
import { progressBar } from '../render/progress.ts';
import { paragraphs, stripControls, table } from '../render/terminal.ts';

export async function comparePairs(pairsFile: string, options: PaidCommandOptions): Promise<CommandOutput> {
  const file = findSuite('.', options.suite);
  const suite = loadSuite(file);
  const problems = new Problems();
  const pairs = readRows(new ProjectReader('.', problems), pairsFile, AnswerPair, suite.config.categories).map(
    ({ value }) => value,
  );
  if (problems.hasAny) throw problems.toError();
  if (pairs.length === 0)
    throw new InputError(`${pairsFile} holds no pairs. Each row needs id, category, input, baseline and candidate.`);
  const context = runContextFor(suite, ledgerFor(file.root, options), []);
  if (!context.judge) throw new InputError(`${file.file} names no judge. Add "judge: { model: NAME }".`);

  const report = await judgePairs(context, context.judge, pairs, {
    concurrency: options.concurrency,
    onProgress: progressBar(),
  });
  const row = ([name, { wins, ties, losses, unscored }]: [string, PairScore]): string[] => [
    stripControls(name),
    ...[wins, ties, losses, unscored].map(String),
  ];
  const text = paragraphs(
    table(
      'lrrrr',
      ['category', 'wins', 'ties', 'losses', 'unscored'],
      [...Object.entries(report.categories).map(row), row(['overall', report])],
    ),
    [
      `Wins and losses are the candidate's, and count only when both orders agree. The order changed the answer in ${report.orderDependent} ties.`,
      `Mean length: ${report.length.baseline} characters for the baseline, ${report.length.candidate} for the candidate.`,
    ],
    report.unscoredBecause.map((reason) => `Unscored: ${stripControls(reason)}`),
  );
  return { json: report, text: text.join('\n'), exit: report.unscored > 0 ? EXIT.inconclusive : EXIT.done };
}
