import { balanceOf, type CategoryBalance, CategoryCountRow, type GoldenSetBalance } from '../../evals/suite/balance.ts';
import { Problems } from '../../project/files/problems.ts';
import { ProjectReader } from '../../project/files/reader.ts';
import { readRows } from '../../project/files/rows.ts';
import { findSuite } from '../../project/load/find.ts';
import { loadSuite } from '../../project/load/load.ts';
import { InputError } from '../../util/errors.ts';
import { formatPercent, pluralize } from '../../util/wording.ts';
import type { CommandOutput } from '../output.ts';
import { paragraphs, stripControls, table } from '../render/terminal.ts';

const MAX_UNLISTED = 10;

export function balance(options: { suite?: string; traffic?: string }): CommandOutput {
  const suite = loadSuite(findSuite('.', options.suite));
  const problems = new Problems();
  const rows =
    options.traffic === undefined
      ? undefined
      : readRows(new ProjectReader('.', problems), options.traffic, CategoryCountRow, suite.config.categories);
  if (problems.hasAny) throw problems.toError();
  const result = balanceOf(
    suite,
    rows?.map(({ value }) => value),
  );
  if (result.traffic?.conversations === 0)
    throw new InputError(`No row of ${options.traffic} has a category. Give each a "category".`);
  return { json: result, text: balanceLines(result).join('\n') };
}

function balanceLines({ cases, maxDrop, categories, traffic }: GoldenSetBalance): string[] {
  const row = ([name, category]: [string, CategoryBalance]): string[] => [
    name,
    String(category.cases),
    formatPercent(category.share),
    String(category.heldOut),
    category.pointsPerCase?.toFixed(1) ?? '',
    category.floor === null ? `drop of ${maxDrop}` : `no drop, floor ${category.floor}`,
    String(category.mayBreak),
    ...(traffic ? [formatPercent(category.trafficShare ?? 0), String(category.toAdd)] : []),
  ];
  const header = [
    'category',
    'cases',
    'share',
    'held out',
    'points a case',
    'rule',
    'may break',
    ...(traffic ? ['traffic', 'add'] : []),
  ];
  return paragraphs(table('lrrrrlrrr', header, Object.entries(categories).map(row)), [
    `${pluralize(cases, 'case')}. "may break" is how many can fail on every run before the gate blocks.`,
    ...(traffic ? trafficLines(traffic) : []),
  ]);
}

function trafficLines({ conversations, uncategorised, unlisted }: NonNullable<GoldenSetBalance['traffic']>): string[] {
  const largest = Object.entries(unlisted)
    .sort(([, a], [, b]) => b - a)
    .slice(0, MAX_UNLISTED);
  return [
    `${pluralize(conversations, 'conversation')}. "add" is how far a category is short of its share of traffic, at today's size.`,
    ...(uncategorised > 0 ? [`${uncategorised} more have no category, and are not counted.`] : []),
    ...largest.map(
      ([name, count]) =>
        `"${stripControls(name)}" is ${formatPercent(count / conversations)} of traffic, and no category of the suite.`,
    ),
  ];
}
