import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { type Assistant, assistantId } from '../../evals/suite/assistant.ts';
import type { Ledger } from '../../evals/suite/ledger.ts';
import { variablesOf } from '../../providers/prompts.ts';
import type { Release } from '../../providers/release.ts';
import { contentHash } from '../../util/hash.ts';
import { readSuiteName, type SuiteFile, suiteFiles } from '../load/find.ts';
import { loadGoldenSet, loadRules, MODELS_FILE } from '../load/load.ts';
import type { SuiteConfig } from '../schema/config.ts';
import type { Suite } from '../schema/suite.ts';
import { findNonPromptInconsistencies } from '../validate/consistency.ts';
import { Commit } from './commit.ts';

/** Undefined when the suite is new. One that has another name, file or folder is still the same suite. */
export function loadSuiteAt(commit: Commit, today: SuiteFile): Suite | undefined {
  const names = suiteFiles(today.root).map(readSuiteName);
  const moved = commit
    .changedFiles()
    .filter((path) => /\/evals\/[^/]+\.ya?ml$/.test(path) && !existsSync(join(today.root, path)));
  return commit.inCheckout((root) => {
    const at = (folder: string): SuiteFile[] => suiteFiles(folder).filter((file) => file.root === folder);
    const earlier = at(root);
    const gone = earlier.filter((file) => !names.includes(readSuiteName(file)));
    const named = [...earlier, ...moved.flatMap((path) => at(join(root, path, '../..')))].find(
      (file) => readSuiteName(file) === readSuiteName(today),
    );
    const same = named ?? gone.find(({ file }) => file === today.file) ?? gone[0];
    // Its own cases are not run, so they need not fill its prompts.
    return same && loadGoldenSet(same, findNonPromptInconsistencies).suite;
  });
}

/** Braces that the base's cases never filled, and that today's prompt marks as text, were text in the base too. */
export function escapeLiteralBraces(base: Suite, today: Suite): Suite {
  const filled = new Set(base.cases.flatMap(({ vars = {} }) => Object.keys(vars)));
  const asToday = (template: string, now = ''): string =>
    template.replace(/(?<!\\)\{\{[^{}]*\}\}/g, (braces) => {
      const [name] = variablesOf(braces);
      const isText = name && !filled.has(name) && now.includes(`\\${braces}`) && !variablesOf(now).includes(name);
      return isText ? `\\${braces}` : braces;
    });
  const named = Object.entries(base.prompts ?? {}).map(([name, text]) => [name, asToday(text, today.prompts?.[name])]);
  return {
    ...base,
    prompt: base.prompt && asToday(base.prompt, today.prompt),
    ...(base.prompts && { prompts: Object.fromEntries(named) as Suite['prompts'] }),
  };
}

export interface TriggerMatch {
  /** Whether the gate has anything to do. */
  any: boolean;
  /** The app's own files, which only a target can run. */
  appFiles: string[];
}

/** The triggers of both versions count, and a suite's own files always do, so that a change cannot switch its gate off. */
export function matchTriggers(changed: string[], root: string, configs: SuiteConfig[]): TriggerMatch {
  const isOwn = matcher(configs.flatMap(ownFiles));
  const appFiles = changed.filter(appFileTest(root, configs));
  return { any: appFiles.length > 0 || changed.some(isOwn), appFiles };
}

function appFileTest(root: string, configs: SuiteConfig[]): (path: string) => boolean {
  const triggers = configs.map((config) => matcher(config.triggers ?? (config.target ? ['**'] : [])));
  const isSuites = matcher([...configs, ...suiteFiles(root).map((file) => loadRules(file).config)].flatMap(ownFiles));
  return (path) => triggers.some((matches) => matches(path)) && !isSuites(path);
}

function ownFiles({ prompt, prompts = {}, tools, cases, rubrics, judge }: SuiteConfig): string[] {
  return [
    'evals',
    MODELS_FILE,
    prompt,
    ...Object.values(prompts),
    tools,
    cases,
    rubrics,
    judge?.calibration?.set,
  ].flatMap((path) => path ?? []);
}

/** A folder's name stands for all that is in it. Patterns that begin with ! take files out. */
function matcher(patterns: string[]): (path: string) => boolean {
  const globs = (list: string[]): string[] =>
    list.map((pattern) => posix.normalize(pattern).replace(/\/$/, '')).flatMap((glob) => [glob, `${glob}/**`]);
  const excluded = patterns.filter((pattern) => pattern.startsWith('!'));
  const matches = picomatch(globs(patterns.filter((pattern) => !excluded.includes(pattern))), {
    dot: true,
    ignore: globs(excluded.map((pattern) => pattern.slice(1))),
  });
  return (path) => matches(path);
}

/** What a target said of itself, kept so that its stored answers can be found once it is no longer running. */
export type Remembered = Pick<Assistant, 'id' | 'target'>;

const TARGETS = 'targets';

/** Does nothing unless the app's files are exactly those of a commit. */
export async function rememberTarget(
  ledger: Ledger,
  root: string,
  config: SuiteConfig,
  { id, target, release }: Assistant,
): Promise<void> {
  const head = target && Commit.find(root, 'HEAD');
  if (!head || head.changedFiles().some(appFileTest(root, [config]))) return;
  const key = appKey(head, root, config, release);
  const earlier = await remembered(ledger, key);
  if (earlier.at(-1)?.id !== id) await ledger.put<Remembered>(TARGETS, `${key}.${earlier.length}`, { id, target });
}

export async function recallTarget(
  ledger: Ledger,
  commit: Commit,
  root: string,
  config: SuiteConfig,
  release: Release,
): Promise<Remembered | undefined> {
  return (await remembered(ledger, appKey(commit, root, config, release))).at(-1);
}

/** Oldest first. The same files can come to have another revision, as when an index is rebuilt. */
async function remembered(ledger: Ledger, key: string, earlier: Remembered[] = []): Promise<Remembered[]> {
  const next = await ledger.get<Remembered>(TARGETS, `${key}.${earlier.length}`);
  return next ? remembered(ledger, key, [...earlier, next]) : earlier;
}

/** By content, so that a commit which changed only the docs finds the results of the one before. */
function appKey(commit: Commit, root: string, config: SuiteConfig, release: Release): string {
  const isApp = appFileTest(root, [config]);
  return contentHash([config.suite, assistantId(release, config), commit.files().filter(([path]) => isApp(path))]);
}
