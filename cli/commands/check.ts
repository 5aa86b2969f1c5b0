import { findSuites } from '../../evals/project/find.ts';
import { loadSuite } from '../../evals/project/load.ts';
import { assistantRelease, judgeRelease, rubricFor, type Suite } from '../../evals/suite.ts';
import { InputError } from '../../models/errors.ts';
import { apiKeyOf } from '../../models/release.ts';
import type { Output } from '../output.ts';
import { count, indent, paragraphs, table } from '../render/text.ts';

interface Checked {
  suite: string;
  cases: number;
  categories: Record<string, { cases: number; criteria: string[] }>;
  warnings: string[];
}

/** Reads every file as a run would, and calls nothing. */
export function check(options: { suite?: string }): Output {
  const suites = findSuites('.', options.suite).map(loadSuite).map(checked);
  const twice = suites.find(({ suite }, at) => suites.findIndex((other) => other.suite === suite) !== at);
  if (twice)
    throw new InputError(`Two files in evals/ both say "suite: ${twice.suite}". Give each suite its own name.`);
  return { json: { suites }, text: paragraphs(...suites.map(lines)).join('\n') };
}

function checked(suite: Suite): Checked {
  const { config, cases } = suite;
  const categories = config.categories.map((name): [string, Checked['categories'][string]] => [
    name,
    {
      cases: cases.filter(({ category }) => category === name).length,
      criteria: rubricFor(suite, name)?.criteria ?? [],
    },
  ]);
  const releases = [assistantRelease(suite, config.assistant_model), judgeRelease(suite) ?? []].flat();
  const unset = releases.flatMap(({ provider }) =>
    provider.apiKeyEnv && !apiKeyOf(provider) ? provider.apiKeyEnv : [],
  );
  const warnings = [
    ...categories.flatMap(([name, own]) =>
      own.cases === 0 ? `${name} has no cases, so the gate will be inconclusive.` : [],
    ),
    ...categories.flatMap(([name, own]) =>
      own.criteria.length === 0
        ? `${name} has no ${config.rubrics}/${name}.md, so only checks grade it and a canary cannot.`
        : [],
    ),
    ...[...new Set(unset)].map((name) => `${name} is not set here.`),
  ];
  return { suite: config.suite, cases: cases.length, categories: Object.fromEntries(categories), warnings };
}

function lines({ suite, cases, categories, warnings }: Checked): string[] {
  const rows = Object.entries(categories).map(([name, own]) => [name, String(own.cases), own.criteria.join(', ')]);
  return paragraphs(
    [`${suite} is valid: ${count(cases, 'case')}.`],
    indent(table('lrl', ['category', 'cases', 'criteria'], rows)),
    warnings.map((warning) => `Warning: ${warning}`),
  );
}
