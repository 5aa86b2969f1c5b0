import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { variablesOf } from '../../providers/prompts.ts';
import { readSuiteName, type SuiteFile, suiteFiles } from '../load/find.ts';
import { loadGoldenSet } from '../load/load.ts';
import type { Suite } from '../schema/suite.ts';
import { findNonPromptInconsistencies } from '../validate/consistency.ts';
import type { Commit } from './commit.ts';

/**
 * Loads a suite as it was at a commit, or returns undefined if it is new.
 * It follows a suite that was renamed or moved, since otherwise a rename would skip the gate.
 */
export function loadSuiteAt(commit: Commit, today: SuiteFile): Suite | undefined {
  const currentNames = suiteFiles(today.root).map(readSuiteName);
  const deletedFiles = commit
    .changedFiles()
    .filter((path) => /\/evals\/[^/]+\.ya?ml$/.test(path) && !existsSync(join(today.root, path)));
  return commit.inCheckout((root) => {
    const suitesIn = (folder: string): SuiteFile[] => suiteFiles(folder).filter((file) => file.root === folder);
    const here = suitesIn(root);
    const elsewhere = deletedFiles.flatMap((path) => suitesIn(join(root, path, '../..')));
    const renamed = here.filter((file) => !currentNames.includes(readSuiteName(file)));
    const same =
      [...here, ...elsewhere].find((file) => readSuiteName(file) === readSuiteName(today)) ??
      renamed.find(({ file }) => file === today.file) ??
      renamed[0];
    // The base's own cases are never run, so they need no values for its prompts' variables.
    return same && loadGoldenSet(same, findNonPromptInconsistencies).suite;
  });
}

/**
 * The base may be from before prompts were templates. If today's prompt escapes a `{{name}}` that no case of the base
 * had a value for, those braces were plain text in the base too, so they are escaped there as well.
 */
export function escapeLiteralBraces(base: Suite, today: Suite): Suite {
  const filled = new Set(base.cases.flatMap(({ vars = {} }) => Object.keys(vars)));
  const escapeLike = (template: string, current = ''): string =>
    template.replace(/(?<!\\)\{\{[^{}]*\}\}/g, (braces) => {
      const [name] = variablesOf(braces);
      const isText =
        name && !filled.has(name) && current.includes(`\\${braces}`) && !variablesOf(current).includes(name);
      return isText ? `\\${braces}` : braces;
    });
  const named = Object.entries(base.prompts ?? {}).map(([name, text]): [string, string] => [
    name,
    escapeLike(text, today.prompts?.[name]),
  ]);
  return {
    ...base,
    prompt: base.prompt && escapeLike(base.prompt, today.prompt),
    ...(base.prompts && { prompts: Object.fromEntries(named) }),
  };
}
