import { didYouMean } from '../files/problems.ts';
import { rubricFor, type Suite, suitePrompts } from '../schema/suite.ts';
import type { Inconsistency } from './inconsistency.ts';
import { findPromptInconsistencies } from './prompts.ts';

const GRADING: Inconsistency['dependsOn'] = ['categories', 'rubrics'];

/** What is wrong between the parts of a suite, each of which is valid on its own. */
export function* findInconsistencies(suite: Suite): Generator<Inconsistency> {
  yield* findNonPromptInconsistencies(suite);
  yield* findPromptInconsistencies(suite, suitePrompts(suite));
}

/** For a suite that may be from before prompts were templates, when their braces were plain text. */
export function* findNonPromptInconsistencies(suite: Suite): Generator<Inconsistency> {
  const { config, models, cases, rubrics, tools } = suite;
  const unlisted = (name: string): string =>
    `"${name}" is not under categories.${didYouMean(name, config.categories) || ' Add it there.'}`;

  for (const name of Object.keys(config.gate.must_pass)) {
    if (!config.categories.includes(name))
      yield { path: ['config', 'gate', 'must_pass', name], message: unlisted(name), dependsOn: ['categories'] };
  }
  for (const at of repeats(config.categories))
    yield { path: ['config', 'categories', at], message: 'is listed twice. Keep one.' };
  if (rubrics.length > 0 && !config.judge) {
    yield {
      path: ['config', 'judge'],
      message: 'is needed to grade the rubrics. Add "judge: { model: NAME }".',
      dependsOn: ['judge'],
    };
  }

  yield* onlineInconsistencies(suite, unlisted);

  const providers = Object.keys(models.providers);
  for (const [model, { provider }] of Object.entries(models.models)) {
    if (provider && !providers.includes(provider)) {
      const message = `"${provider}" is not under providers.${didYouMean(provider, providers) || ' Add it there.'}`;
      yield { path: ['models', 'models', model, 'provider'], message };
    }
  }
  for (const at of repeats(tools.map(({ name }) => name))) {
    yield { path: ['tools', at, 'name'], message: 'another tool has this name. Keep one.' };
  }

  for (const at of repeats(cases.map(({ id }) => id))) {
    yield { path: ['cases', at, 'id'], message: `another case is called "${cases[at]?.id}". Give each its own id.` };
  }
  for (const at of repeats(suite.calibration.map(({ id }) => id))) {
    yield {
      path: ['calibration', at, 'id'],
      message: 'another row has this id. To join two people\'s labels, use "changeover labels merge".',
    };
  }
  for (const [at, { category }] of suite.calibration.entries()) {
    if (rubricFor(suite, category)) continue;
    const message = config.categories.includes(category)
      ? `there is no ${config.rubrics}/${category}.md to grade it by.`
      : unlisted(category);
    yield { path: ['calibration', at, 'category'], message, dependsOn: GRADING };
  }
  const toolNames = tools.map(({ name }) => name);
  for (const [at, { category, checks = [], tools: offered = [] }] of cases.entries()) {
    for (const [index, name] of offered.entries()) {
      const message = `"${name}" is not in ${config.tools ?? 'the suite, which names no tools file'}.${didYouMean(name, toolNames)}`;
      if (!toolNames.includes(name)) yield { path: ['cases', at, 'tools', index], message, dependsOn: ['tools'] };
    }
    if (!config.categories.includes(category)) {
      yield { path: ['cases', at, 'category'], message: unlisted(category), dependsOn: ['categories'] };
    } else if (checks.length === 0 && !rubricFor(suite, category)) {
      const message = `nothing grades this case. Give it checks, or write ${config.rubrics}/${category}.md.`;
      yield { path: ['cases', at], message, dependsOn: GRADING };
    }
    for (const [index, { type, value }] of checks.entries()) {
      // A misspelt name would make not_tool_called pass for ever.
      if (type.endsWith('tool_called') && typeof value === 'string' && tools.length > 0 && !toolNames.includes(value)) {
        const message = `"${value}" is not in ${config.tools}.${didYouMean(value, toolNames)}`;
        yield { path: ['cases', at, 'checks', index, 'value'], message };
      }
    }
  }
}

/** A misspelt name here would leave its alert silent for ever. */
function* onlineInconsistencies(
  { config, rubrics, tools }: Suite,
  unlisted: (name: string) => string,
): Generator<Inconsistency> {
  const { sample_by_category, category_by_tool, alert_criteria } = config.online;
  const at = (...path: (string | number)[]): Inconsistency['path'] => ['config', 'online', ...path];
  for (const name of Object.keys(sample_by_category).filter((one) => !config.categories.includes(one)))
    yield { path: at('sample_by_category', name), message: unlisted(name), dependsOn: ['categories'] };
  const toolNames = tools.map(({ name }) => name);
  for (const [tool, name] of Object.entries(category_by_tool)) {
    const path = at('category_by_tool', tool);
    if (!config.categories.includes(name)) yield { path, message: unlisted(name), dependsOn: ['categories'] };
    if (tools.length > 0 && !toolNames.includes(tool))
      yield { path, message: `"${tool}" is not in ${config.tools}.${didYouMean(tool, toolNames)}` };
  }
  const criteria = rubrics.flatMap((rubric) => rubric.criteria);
  for (const [index, name] of alert_criteria.entries()) {
    const message = `no rubric has a criterion called "${name}".${didYouMean(name, criteria)}`;
    if (!criteria.includes(name)) yield { path: at('alert_criteria', index), message, dependsOn: GRADING };
  }
}

function repeats(names: string[]): number[] {
  const seen = new Set<string>();
  return names.flatMap((name, at) => (seen.size === seen.add(name).size ? [at] : []));
}
