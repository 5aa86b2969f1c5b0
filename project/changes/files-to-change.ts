import { withoutKey } from '../../providers/keys.ts';
import { MAIN_PROMPT, promptsOf, promptTitle, templateOf } from '../../providers/prompts.ts';
import type { Release } from '../../providers/release.ts';
import { contentHash } from '../../util/hash.ts';
import type { SuiteConfig } from '../schema/config.ts';

/** Instructions for making a project's files describe the live release. Empty once they do. */
export function filesToChange(config: SuiteConfig, inFiles: Release, live: Release): string[] {
  const differs = (part: keyof Release): boolean =>
    contentHash([withoutKey(inFiles)[part]]) !== contentHash([withoutKey(live)[part]]);
  const put = (what: string, path: string | undefined, key: string): string =>
    `put the live release's ${what} in ${path ?? `a file that "${key}:" names`} ("rollout report --json" has it)`;
  const names = new Set([inFiles, live].flatMap((release) => promptsOf(release).map(({ name }) => name)));
  const prompts = [...names].flatMap((name) => {
    const template = templateOf(live, name);
    if (template === templateOf(inFiles, name)) return [];
    if (template === undefined && name !== MAIN_PROMPT)
      return `roll out the ${promptTitle(name)}, which the live release lacks`;
    return name === MAIN_PROMPT
      ? put('prompt', config.prompt, 'prompt')
      : put(promptTitle(name), config.prompts?.[name], 'prompts');
  });
  // If the model differs, its provider and params are not mentioned: the files already had them when it was rolled out.
  const serving = differs('model')
    ? [`set "assistant_model: ${live.model}"`]
    : differs('provider') || differs('params')
      ? [`give ${live.model} the live release's provider and params in config/models.yaml, or roll out the new ones`]
      : [];
  return [...serving, ...prompts, ...(differs('tools') ? [put('tools', config.tools, 'tools')] : [])];
}
