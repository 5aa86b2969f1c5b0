import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { z } from 'zod';
import { InputError } from '../../util/errors.ts';
import { didYouMean, Problems } from '../files/problems.ts';
import { ProjectReader } from '../files/reader.ts';

/** One `evals/*.yaml`, by its path from the project's root. */
export interface SuiteFile {
  root: string;
  file: string;
}

/** The suite files of the nearest project at or above a folder. Empty if there is no project. */
export function suiteFiles(folder: string): SuiteFile[] {
  const root = resolve(folder);
  const files = existsSync(join(root, 'evals')) ? globSync('evals/*.{yaml,yml}', { cwd: root }) : [];
  if (files.length > 0) return files.sort().map((file) => ({ root, file }));
  return dirname(root) === root ? [] : suiteFiles(dirname(root));
}

/** Every suite of the project, or the one that is named. */
export function findSuites(folder: string, name?: string): SuiteFile[] {
  const found = suiteFiles(folder);
  if (found.length === 0) {
    throw new InputError(
      `There is no evals/*.yaml in ${resolve(folder)} or above it. Run "changeover init" to write one.`,
    );
  }
  if (name === undefined) return found;
  const names = found.map(readSuiteName);
  const named = found.filter((_, index) => names[index] === name);
  if (named.length > 0) return named;
  throw new InputError(`No suite is called "${name}".${didYouMean(name, names) || ` There are ${names.join(', ')}.`}`);
}

export function findSuite(folder: string, name?: string): SuiteFile {
  const found = findSuites(folder, name);
  if (found[0] && found.length === 1) return found[0];
  throw new InputError(
    `The project has several suites. Add --suite with one of ${found.map(readSuiteName).join(', ')}.`,
  );
}

export function readSuiteName({ root, file }: SuiteFile): string {
  const problems = new Problems();
  const named = problems.parse(z.object({ suite: z.string() }), new ProjectReader(root, problems).yaml(file));
  if (!named) throw problems.toError();
  return named.value.suite;
}
