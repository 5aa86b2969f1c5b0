import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { z } from 'zod';
import { Case } from '../case.ts';
import { ModelsConfig, SuiteConfig, Tool } from '../config.ts';
import { inconsistencies } from '../consistency.ts';
import { categoryNamed, type Rubric, type Suite } from '../suite.ts';
import { Files } from './files.ts';
import type { SuiteFile } from './find.ts';
import { type Located, Problems } from './problems.ts';

export const MODELS_FILE = 'config/models.yaml';

/** `NAME: text`, also as a list item or in bold. */
const CRITERION =
  /^[ \t]*(?:[-*+] +|\d+[.)] +)?[*_`]{0,2}([A-Z][A-Z0-9]*(?:[_-][A-Z0-9]+)*)[*_`]{0,2} ?:[*_`]{0,2}[ \t]*\S/gm;

/** The suite's own file, and nothing that it points to. */
export function loadConfig({ root, file }: SuiteFile): SuiteConfig {
  return readConfig(new Files(root, new Problems()), file).value;
}

/** Throws one error that lists every problem, so that nothing runs on part of a suite. */
export function loadSuite({ root, file }: SuiteFile): Suite {
  const problems = new Problems();
  const files = new Files(root, problems);
  const config = readConfig(files, file);
  const { prompt, tools: toolsFile } = config.value;
  const models = existsSync(resolve(root, MODELS_FILE))
    ? problems.parse(ModelsConfig, files.yaml(MODELS_FILE))
    : undefined;
  const tools = toolsFile ? problems.parse(z.array(Tool), files.yaml(toolsFile)) : undefined;
  const cases = readCases(files, config.value);
  const suite: Suite = {
    config: config.value,
    models: models?.value ?? ModelsConfig.parse({}),
    prompt: prompt && files.text(prompt)?.trim(),
    tools: tools?.value ?? [],
    cases: cases.map(({ value }) => value),
    rubrics: readRubrics(files, config.value),
  };

  for (const { path, message } of inconsistencies(suite)) {
    const [part, ...rest] = path;
    const source =
      part === 'cases' ? cases[Number(rest.shift())] : part === 'tools' ? tools : part === 'models' ? models : config;
    problems.at(source ?? config, rest, message);
  }
  if (problems.any) throw problems.error();
  return suite;
}

function readConfig(files: Files, file: string): Located<SuiteConfig> {
  const config = files.problems.parse(SuiteConfig, files.yaml(file));
  if (!config) throw files.problems.error();
  return config;
}

function readCases(files: Files, { cases, categories }: SuiteConfig): Located<Case>[] {
  return globSync(cases, { cwd: files.root })
    .sort()
    .flatMap((file) => files.jsonLines(file))
    .flatMap((row) => files.problems.parse(Case, row) ?? [])
    .map(({ value, place }) => ({
      value: { ...value, category: categoryNamed(categories, value.category) ?? value.category },
      place,
    }));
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
