import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { z } from 'zod';
import { Case } from '../case.ts';
import { ModelsConfig, SuiteConfig, Tool } from '../config.ts';
import { inconsistencies } from '../consistency.ts';
import { Labelled } from '../labels.ts';
import { categoryNamed, type Rubric, type Suite } from '../suite.ts';
import { Files } from './files.ts';
import type { SuiteFile } from './find.ts';
import { type Located, Problems } from './problems.ts';
import { readRecord, recordFile } from './records.ts';
import { readRows } from './rows.ts';

export const MODELS_FILE = 'config/models.yaml';

/** `NAME: text`, also as a list item or in bold. */
const CRITERION =
  /^[ \t]*(?:[-*+] +|\d+[.)] +)?[*_`]{0,2}([A-Z][A-Z0-9]*(?:[_-][A-Z0-9]+)*)[*_`]{0,2} ?:[*_`]{0,2}[ \t]*\S/gm;

/** The suite's rules, and nothing that they point to. */
export function loadRules({ root, file }: SuiteFile): Pick<Suite, 'config' | 'revealed'> {
  const files = new Files(root, new Problems());
  const config = readConfig(files, file).value;
  const revealed = readRecord(files, 'revealed', config.suite);
  if (files.problems.any) throw files.problems.error();
  return { config, revealed };
}

/** Throws one error that lists every problem, so that nothing runs on part of a suite. */
export function loadSuite({ root, file }: SuiteFile): Suite {
  const problems = new Problems();
  const files = new Files(root, problems);
  const source = readConfig(files, file);
  const config = source.value;
  const { categories, judge } = config;
  const models = existsSync(resolve(root, MODELS_FILE))
    ? problems.parse(ModelsConfig, files.yaml(MODELS_FILE))
    : undefined;
  const tools = config.tools ? problems.parse(z.array(Tool), files.yaml(config.tools)) : undefined;
  const cases = caseFiles(root, config).flatMap((name) => readRows(files, name, Case, categories));
  const calibration = judge?.calibration ? readRows(files, judge.calibration.set, Labelled, categories) : [];
  const suite: Suite = {
    config,
    models: models?.value ?? ModelsConfig.parse({}),
    prompt: config.prompt && files.text(config.prompt)?.trim(),
    tools: tools?.value ?? [],
    cases: cases.map(({ value }) => value),
    rubrics: readRubrics(files, config),
    calibration: calibration.map(({ value }) => value),
    archived: readRecord(files, 'archive', config.suite),
    revealed: readRecord(files, 'revealed', config.suite),
  };

  const sources: Record<string, Located | Located[] | undefined> = { models, tools, cases, calibration };
  for (const { path, message } of inconsistencies(suite)) {
    const [part = '', ...rest] = path;
    const found = sources[part];
    problems.at((Array.isArray(found) ? found[Number(rest.shift())] : found) ?? source, rest, message);
  }
  if (problems.any) throw problems.error();
  return suite;
}

/** The files that hold the golden set, by their paths from the project's root. */
export function caseFiles(root: string, { cases, suite, judge }: SuiteConfig): string[] {
  const others = [recordFile('archive', suite), recordFile('revealed', suite), judge?.calibration?.set ?? []].flat();
  return globSync(cases, { cwd: root, ignore: others }).sort();
}

function readConfig(files: Files, file: string): Located<SuiteConfig> {
  const config = files.problems.parse(SuiteConfig, files.yaml(file));
  if (!config) throw files.problems.error();
  return config;
}

function readRubrics(files: Files, { rubrics, categories }: SuiteConfig): Rubric[] {
  const found = globSync('*.md', { cwd: resolve(files.root, rubrics), caseSensitiveMatch: false });
  return found.sort().flatMap((name) => {
    const file = `${rubrics}/${name}`;
    const category = categoryNamed(categories, basename(name).slice(0, -3));
    const text = category && files.text(file)?.trim();
    if (!category || text === undefined) return [];
    const criteria = [...new Set(Array.from(text.matchAll(CRITERION), ([, criterion]) => criterion ?? ''))];
    if (criteria.length === 0) {
      files.problems.add(
        file,
        'has no criteria. Write each on its own line, as in "GROUNDED: every fact is in the retrieved text".',
      );
    }
    return [{ category, text, criteria }];
  });
}
