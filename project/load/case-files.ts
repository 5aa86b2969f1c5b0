import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { globSync, isDynamicPattern } from 'tinyglobby';
import { EXTENSIONS } from '../files/rows.ts';
import { MODELS_FILE, type SuiteConfig } from '../schema/config.ts';
import { caseLogFile } from './case-logs.ts';

/** The files that hold the golden set, by their paths from the project's root. */
export function caseFiles(root: string, config: SuiteConfig): string[] {
  return globSync(config.cases, { cwd: root, ignore: nonCasePatterns(config) }).sort();
}

/** Files that a broad `cases` pattern may match, but that never hold cases. */
export function nonCasePatterns({ cases, judge, tools, rubrics }: SuiteConfig): string[] {
  const excluded = [cases].flat().flatMap((pattern) => (pattern.startsWith('!') ? pattern.slice(1) : []));
  const logs = [caseLogFile('archive', '*'), caseLogFile('revealed', '*')];
  return [
    ...logs,
    'evals/*.{yaml,yml}',
    MODELS_FILE,
    `${rubrics}/*.md`,
    tools ?? [],
    judge?.calibration?.set ?? [],
    excluded,
  ].flat();
}

/**
 * Reports files that a pattern misses only by letter case or extension, and paths that do not exist. A pattern that
 * simply has no files yet is valid.
 */
export function* findPatternMistakes(root: string, config: SuiteConfig, found: string[]): Generator<string> {
  const options = { cwd: root, ignore: nonCasePatterns(config), caseSensitiveMatch: false };
  const read = new Set(found);
  const unread = (pattern: string): string[] => globSync(pattern, options).filter((file) => !read.has(file));

  for (const pattern of [config.cases].flat().filter((entry) => !entry.startsWith('!'))) {
    if (!isDynamicPattern(pattern) && existsSync(resolve(root, pattern))) continue;
    const inAnyCase = globSync(pattern, options);
    const missed =
      inAnyCase.length > 0 ? inAnyCase.filter((file) => !read.has(file)) : unread(withAnyExtension(pattern));
    if (missed.length > 0) {
      const examples = `${missed.sort().slice(0, 3).join(', ')}${missed.length > 3 ? ' and others' : ''}`;
      yield `"${pattern}" does not match ${examples}. Change the pattern, or rename the file.`;
    } else if (!isDynamicPattern(pattern)) {
      yield `there is no ${pattern}. Correct the path, or create the file; it may be empty.`;
    }
  }
}

/**
 * Widens a pattern to every extension that cases come in. Folder names become globs too, since only globs are matched
 * without regard to letter case.
 */
function withAnyExtension(pattern: string): string {
  const stem = pattern.replace(/\.(\w+|\{[\w,]+\})$/, '').replace(/(?<=^|\/)(\w+)(?=\/)/g, '@($1)');
  return `${stem}.{${[...EXTENSIONS, 'xlsx', 'jsonl.txt'].join(',')}}`;
}
