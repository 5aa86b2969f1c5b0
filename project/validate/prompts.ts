import {
  LITERAL_BRACES,
  MAIN_PROMPT,
  missingVariables,
  promptTitle,
  whyUnrecognisable,
} from '../../providers/prompts.ts';
import type { Prompt } from '../../providers/release.ts';
import { didYouMean } from '../files/problems.ts';
import { promptNameOf, withRecognisedPrompt } from '../schema/case.ts';
import type { Suite } from '../schema/suite.ts';
import type { Inconsistency } from './inconsistency.ts';

const PROMPT_KEYS: Inconsistency['dependsOn'] = ['prompt', 'prompts', 'target'];

/** Finds prompts that could not be recognised in traffic, and cases that cannot fill in their prompt. */
export function* findPromptInconsistencies(
  { config, cases }: Pick<Suite, 'config' | 'cases'>,
  prompts: Prompt[],
  known = prompts,
): Generator<Inconsistency> {
  for (const { name, template } of prompts) {
    const message = whyUnrecognisable(template);
    if (message) yield { path: name === MAIN_PROMPT ? ['config', 'prompt'] : ['config', 'prompts', name], message };
  }
  const names = prompts.flatMap(({ name }) => name || []);
  for (const [index, written] of cases.entries()) {
    const goldenCase = withRecognisedPrompt(written, known);
    const name = promptNameOf(goldenCase);
    if (name === undefined) continue;
    const template = prompts.find((prompt) => prompt.name === name)?.template;
    const problem = (field: string[], message: string): Inconsistency => ({
      path: ['cases', index, ...field],
      message,
      dependsOn: PROMPT_KEYS,
    });
    // A target fills in its prompt itself.
    const missing = config.target ? [] : missingVariables(template ?? '', goldenCase.vars);
    if (template === undefined && name !== MAIN_PROMPT)
      yield problem(['prompt'], `"${name}" is not under prompts.${didYouMean(name, names) || ' Add it there.'}`);
    else if (template === undefined && names.length > 0 && !config.target)
      yield problem([], `says no prompt. Give it "prompt", with one of ${names.join(', ')}.`);
    else if (missing.length > 0) {
      const variables = missing.map((variable) => `{{${variable}}}`).join(', ');
      yield problem(
        [],
        `has no value for ${variables} in the ${promptTitle(name)}. Add it under vars. ${LITERAL_BRACES}`,
      );
    }
  }
}
