import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import type { Located } from '../files/located.ts';
import { Problems } from '../files/problems.ts';
import { ProjectReader } from '../files/reader.ts';
import { readRows } from '../files/rows.ts';
import { Case } from '../schema/case.ts';
import { MODELS_FILE, ModelsConfig, ToolConfig } from '../schema/config.ts';
import { LabelledAnswer } from '../schema/labels.ts';
import type { Suite } from '../schema/suite.ts';
import { findInconsistencies } from '../validate/consistency.ts';
import { caseFiles, findPatternMistakes } from './case-files.ts';
import { readLoggedIds } from './case-logs.ts';
import type { SuiteFile } from './find.ts';
import { readRubrics } from './rubrics.ts';
import { readConfig } from './suite-config.ts';

export { MODELS_FILE } from '../schema/config.ts'; // MOVED

const Tools = z.array(ToolConfig);

/** A suite, with where each of its cases is kept. */
export interface GoldenSet {
  root: string;
  suite: Suite;
  casesByFile: Map<string, Located<Case>[]>;
}

/** The suite's rules, and nothing that they point to. */
export function loadRules({ root, file }: SuiteFile): Pick<Suite, 'config' | 'revealed'> {
  const files = new ProjectReader(root, new Problems());
  const config = readConfig(files, file).value;
  const revealed = readLoggedIds(files, 'revealed', config.suite);
  if (files.problems.hasAny) throw files.problems.toError();
  return { config, revealed };
}

/** Throws one error that lists every problem, so that nothing runs on part of a suite. */
export function loadSuite(file: SuiteFile): Suite {
  return loadGoldenSet(file).suite;
}

export function loadGoldenSet({ root, file }: SuiteFile, faultsOf = findInconsistencies): GoldenSet {
  const problems = new Problems();
  const files = new ProjectReader(root, problems);
  const source = readConfig(files, file);
  const { value: config, lost } = source;
  const { categories, judge } = config;
  const models = existsSync(resolve(root, MODELS_FILE)) ? readOptional(files, MODELS_FILE, ModelsConfig) : undefined;
  const tools = config.tools ? readOptional(files, config.tools, Tools) : undefined;

  const found = caseFiles(root, config);
  for (const message of findPatternMistakes(root, config, found)) problems.addAt(source, ['cases'], message);
  const casesByFile = new Map(found.map((name) => [name, readRows(files, name, Case, categories)]));
  const cases = [...casesByFile.values()].flat();
  const calibration = judge?.calibration ? readRows(files, judge.calibration.set, LabelledAnswer, categories) : [];
  const suite: Suite = {
    config,
    models: models?.value ?? ModelsConfig.parse({}),
    prompt: config.prompt && files.text(config.prompt)?.trim(),
    ...(config.prompts && {
      prompts: Object.fromEntries(
        Object.entries(config.prompts).map(([name, path]) => [name, files.text(path)?.trim() ?? '']),
      ),
    }),
    tools: tools?.value ?? [],
    cases: cases.map(({ value }) => value),
    rubrics: readRubrics(files, config),
    calibration: calibration.map(({ value }) => value),
    archived: readLoggedIds(files, 'archive', config.suite),
    revealed: readLoggedIds(files, 'revealed', config.suite),
  };

  const sources: Record<string, Located | Located[] | undefined> = { models, tools, cases, calibration };
  for (const { path, message, dependsOn = [] } of faultsOf(suite)) {
    if (dependsOn.some((key) => lost.includes(key))) continue;
    const [part = '', ...rest] = path;
    const from = sources[part];
    problems.addAt((Array.isArray(from) ? from[Number(rest.shift())] : from) ?? source, rest, message);
  }
  if (problems.hasAny) throw problems.toError();
  return { root, suite, casesByFile };
}

/** A file with nothing in it but comments says nothing. */
function readOptional<T>(files: ProjectReader, file: string, schema: z.ZodType<T>): Located<T> | undefined {
  const source = files.yaml(file);
  return source?.value === null ? undefined : files.problems.parse(schema, source);
}
