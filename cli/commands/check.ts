import { Evaluation } from '../../evals/evaluation.ts';
import { NO_LEDGER } from '../../evals/ledger.ts';
import { fileLedger } from '../../evals/project/cache.ts';
import { Commit } from '../../evals/project/commit.ts';
import { findSuites, type SuiteFile } from '../../evals/project/find.ts';
import { caseFiles, loadSuite } from '../../evals/project/load.ts';
import { type History, redFlags } from '../../evals/red-flags.ts';
import { assistantRelease, judgeRelease, rubricFor, type Suite } from '../../evals/suite.ts';
import { counted } from '../../evals/words.ts';
import { Caller } from '../../models/caller.ts';
import { InputError } from '../../models/errors.ts';
import { apiKeyOf } from '../../models/release.ts';
import type { Output } from '../output.ts';
import { indent, paragraphs, table } from '../render/text.ts';

interface Checked {
  suite: string;
  cases: number;
  categories: Record<string, { cases: number; criteria: string[] }>;
  warnings: string[];
}

/** Reads every file as a run would, and calls nothing. */
export async function check(options: { suite?: string }): Promise<Output> {
  const suites = await Promise.all(findSuites('.', options.suite).map(checked));
  const twice = suites.find(({ suite }, at) => suites.findIndex((other) => other.suite === suite) !== at);
  if (twice)
    throw new InputError(`Two files in evals/ both say "suite: ${twice.suite}". Give each suite its own name.`);
  return { json: { suites }, text: paragraphs(...suites.map(lines)).join('\n') };
}

async function checked(file: SuiteFile): Promise<Checked> {
  const suite = loadSuite(file);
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
    ...redFlags(suite, await historyOf(suite, file.root)),
    ...[...new Set(unset)].map((name) => `${name} is not set here.`),
  ];
  return { suite: config.suite, cases: cases.length, categories: Object.fromEntries(categories), warnings };
}

async function historyOf(suite: Suite, root: string): Promise<History> {
  const files = caseFiles(root, suite.config);
  const head = Commit.find(root, 'HEAD');
  const committed = head && files.length > 0 && !head.changedFiles().some((path) => files.includes(path));
  const changedAt = committed ? head.lastChanged(files) : undefined;
  const judge = suite.config.judge?.calibration && judgeRelease(suite);
  // Checking writes nothing, and the folder may be read-only.
  const ledger = { ...NO_LEDGER, get: fileLedger(root).get };
  const stored =
    judge &&
    (await Evaluation.recall({
      suite,
      ledger,
      judge: new Caller(judge),
      assistants: [],
      calibrate: true,
      now: Date.now(),
    }));
  return {
    daysSinceCasesChanged: changedAt && Math.floor((Date.now() - changedAt) / 86_400_000),
    calibration: stored?.calibration?.verdict,
  };
}

function lines({ suite, cases, categories, warnings }: Checked): string[] {
  const rows = Object.entries(categories).map(([name, own]) => [name, String(own.cases), own.criteria.join(', ')]);
  return paragraphs(
    [`${suite} is valid: ${counted(cases, 'case')}.`],
    indent(table('lrl', ['category', 'cases', 'criteria'], rows)),
    warnings.map((warning) => `Warning: ${warning}`),
  );
}
