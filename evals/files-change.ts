import { contentHash } from '../models/hash.ts';
import type { Release } from '../models/release.ts';
import type { SuiteConfig } from './config.ts';

/** What to change in a project's files so that they name the release that is live. Empty once they do. */
export function filesToChange(config: SuiteConfig, inFiles: Release, live: Release): string[] {
  const differs = (part: keyof Release): boolean => contentHash([inFiles[part]]) !== contentHash([live[part]]);
  const file = (part: 'prompt' | 'tools'): string[] =>
    differs(part)
      ? [
          `put the live release's ${part} in ${config[part] ?? `a file that "${part}:" names`} ("rollout report --json" has it)`,
        ]
      : [];
  // Another model has its own provider and rules, which the files held when it was rolled out.
  const serving = differs('model')
    ? [`set "assistant_model: ${live.model}"`]
    : differs('provider') || differs('params')
      ? [`give ${live.model} the live release's provider and params in config/models.yaml, or roll out the new ones`]
      : [];
  return [...serving, ...file('prompt'), ...file('tools')];
}
