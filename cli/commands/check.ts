import { fileLedger } from '../../evals/ci/file-ledger.ts';
import { Evaluation } from '../../evals/suite/evaluation.ts';
import { NO_LEDGER } from '../../evals/suite/ledger.ts';
import { outlineOf } from '../../evals/suite/outline.ts';
import { Commit } from '../../project/git/commit.ts';
import { caseFiles } from '../../project/load/case-files.ts';
import { findSuites, type SuiteFile } from '../../project/load/find.ts';
import { loadSuite } from '../../project/load/load.ts';
import { assistantRelease, judgeRelease, rubricFor, type Suite } from '../../project/schema/suite.ts';
import { type SuiteHistory, suiteWarnings } from '../../project/validate/warnings.ts';
import { ModelCaller } from '../../providers/calls/model-caller.ts';
import { apiKeyOf } from '../../providers/release.ts';
import { errorMessage, InputError } from '../../util/errors.ts';
import { groupBy } from '../../util/lists.ts';
import { pluralize } from '../../util/wording.ts';
import { ApiClient } from '../api-client.ts';
import { findConnection } from '../connection.ts';
import type { CommandOutput } from '../output.ts';
import { indent, paragraphs, stripControls, table } from '../render/terminal.ts';

/** Short, because the files can be checked without the server. */
const SERVER_TIMEOUT_MS = 3000;

type TrafficComparison = { compared: true; conversations: number } | { compared: false; because: string };

interface SuiteCheck {
  suite: string;
  cases: number;
  categories: Record<string, { cases: number; criteria: string[] }>;
  warnings: string[];
  traffic: TrafficComparison;
}

/** Reads every file as a run would, and calls no model. */
export async function check(options: { suite?: string; data?: string }): Promise<CommandOutput> {
  const suites = await Promise.all(findSuites('.', options.suite).map((file) => checkSuite(file, options.data)));
  const duplicate = suites.find(({ suite }, at) => suites.findIndex((other) => other.suite === suite) !== at);
  if (duplicate)
    throw new InputError(`Two files in evals/ both say "suite: ${duplicate.suite}". Give each suite its own name.`);
  const uncompared = suites.flatMap(({ suite, traffic }) => (traffic.compared ? [] : { suite, ...traffic }));
  const notes = Array.from(
    groupBy(uncompared, ({ because }) => because),
    ([because, entry]) => {
      const whose = entry.length < suites.length ? ` for ${entry.map(({ suite }) => suite).join(', ')}` : '';
      return `Traffic was not compared${whose}. ${stripControls(because)}`;
    },
  );
  return { json: { suites }, text: paragraphs(...suites.map(suiteLines), notes).join('\n') };
}

async function checkSuite(file: SuiteFile, data: string | undefined): Promise<SuiteCheck> {
  const suite = loadSuite(file);
  const { config, cases } = suite;
  const categories = config.categories.map((name): [string, SuiteCheck['categories'][string]] => [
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
  const history = await historyOf(suite, file.root);
  const { traffic, gaps } = await compareWithTraffic(suite, data);
  const warnings = [
    ...suiteWarnings(suite, history),
    ...[...new Set(unset)].map((name) => `${name} is not set here.`),
    ...gaps,
  ];
  return { suite: config.suite, cases: cases.length, categories: Object.fromEntries(categories), warnings, traffic };
}

/** Never throws, since a server that does not answer says nothing about the files. */
async function compareWithTraffic(
  suite: Suite,
  data: string | undefined,
): Promise<{ traffic: TrafficComparison; gaps: string[] }> {
  const uncompared = (because: string): { traffic: TrafficComparison; gaps: string[] } => ({
    traffic: { compared: false, because },
    gaps: [],
  });
  if (suite.config.target) return uncompared('The target builds its own requests.');
  try {
    const client = new ApiClient(findConnection(data), SERVER_TIMEOUT_MS);
    const { conversations, gaps } = await client.coverage(suite.config.suite, outlineOf(suite));
    if (conversations === 0) return uncompared('None has come in for a week.');
    return {
      traffic: { compared: true, conversations },
      gaps: gaps.map(({ text, opening }) =>
        stripControls(opening === undefined ? text : `${text} It begins: ${opening}`),
      ),
    };
  } catch (error) {
    return uncompared(errorMessage(error).replace(/\s+/g, ' '));
  }
}

async function historyOf(suite: Suite, root: string): Promise<SuiteHistory> {
  const files = caseFiles(root, suite.config);
  const head = Commit.find(root, 'HEAD');
  const committed = head && files.length > 0 && !head.changedFiles().some((path) => files.includes(path));
  const changedAt = committed ? head.lastChanged(files) : undefined;
  const judge = suite.config.judge?.calibration && judgeRelease(suite);
  // Checking writes nothing, and the folder may be read-only.
  const ledger = { ...NO_LEDGER, get: fileLedger(root).get };
  const stored =
    judge &&
    (await Evaluation.load({
      suite,
      ledger,
      judge: new ModelCaller(judge),
      assistants: [],
      calibrate: true,
      now: Date.now(),
    }));
  return {
    daysSinceCasesChanged: changedAt && Math.floor((Date.now() - changedAt) / 86_400_000),
    calibration: stored?.calibration?.verdict,
  };
}

function suiteLines({ suite, cases, categories, warnings, traffic }: SuiteCheck): string[] {
  const rows = Object.entries(categories).map(([name, entry]) => [
    name,
    String(entry.cases),
    entry.criteria.join(', '),
  ]);
  return paragraphs(
    [`${suite} is valid: ${pluralize(cases, 'case')}.`],
    indent(table('lrl', ['category', 'cases', 'criteria'], rows)),
    traffic.compared ? [`Compared with the last ${pluralize(traffic.conversations, 'conversation')}.`] : [],
    warnings.map((warning) => `Warning: ${warning}`),
  );
}
