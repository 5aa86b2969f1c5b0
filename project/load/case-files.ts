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

/** What a wide pattern might match, but never holds cases. */
export function nonCasePatterns({ cases, judge, tools, rubrics }: SuiteConfig): string[] {
  const excluded = [cases].flat().flatMap((pattern) => (pattern.startsWith('!') ? pattern.slice(1) : []));
  const records = [caseLogFile('archive', '*'), caseLogFile('revealed', '*')];
  return [
    ...records,
    'evals/*.{yaml,yml}',
    MODELS_FILE,
    `${rubrics}/*.md`,
    tools ?? [],
    judge?.calibration?.set ?? [],
    excluded,
  ].flat();
}

/** Why a pattern misses cases that it was surely meant to find. One that only has none yet is sound. */
export function* findPatternMistakes(root: string, config: SuiteConfig, found: string[]): Generator<string> {
  const options = { cwd: root, ignore: nonCasePatterns(config), caseSensitiveMatch: false };
  const read = new Set(found);
  const unread = (pattern: string): string[] => globSync(pattern, options).filter((file) => !read.has(file));

  for (const pattern of [config.cases].flat().filter((one) => !one.startsWith('!'))) {
    if (!isDynamicPattern(pattern) && existsSync(resolve(root, pattern))) continue;
    const alike = globSync(pattern, options);
    const missed = alike.length > 0 ? alike.filter((file) => !read.has(file)) : unread(widened(pattern));
    if (missed.length > 0) {
      const named = `${missed.sort().slice(0, 3).join(', ')}${missed.length > 3 ? ' and others' : ''}`;
      yield `"${pattern}" does not match ${named}. Change the pattern, or rename the file.`;
    } else if (!isDynamicPattern(pattern)) {
      yield `there is no ${pattern}. Correct the path, or create the file; it may be empty.`;
    }
  }
}

/** With any extension that cases come in. A folder is made a pattern too, so that its letter case may differ. */
function widened(pattern: string): string {
  const stem = pattern.replace(/\.(\w+|\{[\w,]+\})$/, '').replace(/(?<=^|\/)(\w+)(?=\/)/g, '@($1)');
  return `${stem}.{${[...EXTENSIONS, 'xlsx', 'jsonl.txt'].join(',')}}`;
}
