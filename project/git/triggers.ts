import { posix } from 'node:path';
import picomatch from 'picomatch';
import { suiteFiles } from '../load/find.ts';
import { loadRules } from '../load/load.ts';
import { MODELS_FILE, type SuiteConfig } from '../schema/config.ts';

export interface TriggerMatch {
  /** Whether any changed file matches a trigger, or is one of the suite's own files. */
  triggered: boolean;
  /** The changed files that match a trigger and belong to the app. Only a target can test them. */
  appFiles: string[];
}

/**
 * `configs` are the base's and today's. The triggers of both count, and so do the suite's own files, so that a change
 * cannot switch off its own gate.
 */
export function matchTriggers(changed: string[], root: string, configs: SuiteConfig[]): TriggerMatch {
  const isOwnFile = pathMatcher(configs.flatMap(ownFilePatterns));
  const appFiles = changed.filter(appFileMatcher(root, configs));
  return { triggered: appFiles.length > 0 || changed.some(isOwnFile), appFiles };
}

/** Matches the files under `triggers`, apart from those that belong to any suite of the project. */
export function appFileMatcher(root: string, configs: SuiteConfig[]): (path: string) => boolean {
  const triggers = configs.map((config) => pathMatcher(config.triggers ?? (config.target ? ['**'] : [])));
  const allConfigs = [...configs, ...suiteFiles(root).map((file) => loadRules(file).config)];
  const isSuiteFile = pathMatcher(allConfigs.flatMap(ownFilePatterns));
  return (path) => triggers.some((matches) => matches(path)) && !isSuiteFile(path);
}

function ownFilePatterns({ prompt, prompts = {}, tools, cases, rubrics, judge }: SuiteConfig): string[] {
  const named = [prompt, ...Object.values(prompts), tools, cases, rubrics, judge?.calibration?.set];
  return ['evals', MODELS_FILE, ...named.flatMap((path) => path ?? [])];
}

/** A folder's name matches everything in the folder. A pattern that begins with ! excludes files. */
function pathMatcher(patterns: string[]): (path: string) => boolean {
  const toGlobs = (list: string[]): string[] =>
    list.map((pattern) => posix.normalize(pattern).replace(/\/$/, '')).flatMap((glob) => [glob, `${glob}/**`]);
  const excluded = patterns.filter((pattern) => pattern.startsWith('!'));
  const matches = picomatch(toGlobs(patterns.filter((pattern) => !excluded.includes(pattern))), {
    dot: true,
    ignore: toGlobs(excluded.map((pattern) => pattern.slice(1))),
  });
  return (path) => matches(path);
}
