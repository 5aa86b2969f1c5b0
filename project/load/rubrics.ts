import { parse, resolve } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { globSync } from 'tinyglobby';
import { normaliseKey } from '../files/located.ts';
import type { ProjectReader } from '../files/reader.ts';
import type { SuiteConfig } from '../schema/config.ts';
import { findCategory, type Rubric } from '../schema/suite.ts';
import { suiteFiles } from './find.ts';

const LIST_AND_HEADING_MARKS = /^\s*(?:(?:>|#{2,6}|[-*+•–]|\d+[.)]|\[[ xX]\])\s+)*/;
const EMPHASIS = /[*`]+|\b_+|_+\b/g;
const NAME_IN_CAPITALS = /^(\p{Lu}[\p{Lu}\d]*(?:[ _-][\p{Lu}\d]+)*)(?:\s?[:：]|\s[-–—]\s)(?!\s*\{)/u;
const NAME_WITH_UNDERSCORES = /^(\p{L}[\p{L}\d]*(?:_[\p{L}\d]+)+)\s?[:：]/u;

/**
 * Finds the name of each `NAME: text` line, which may be a list item, a subheading or bold. PASS and FAIL are not
 * criteria.
 */
export function criteriaIn(text: string): string[] {
  const names = text.split('\n').flatMap((line) => {
    const bare = line.replace(LIST_AND_HEADING_MARKS, '').replace(EMPHASIS, '');
    return (NAME_IN_CAPITALS.exec(bare) ?? NAME_WITH_UNDERSCORES.exec(bare))?.[1] ?? [];
  });
  return [...new Set(names)].filter((name) => name !== 'PASS' && name !== 'FAIL');
}

export function readRubrics(reader: ProjectReader, { rubrics: folder, categories }: SuiteConfig): Rubric[] {
  const rubrics: Rubric[] = [];
  const unmatchedFiles: string[] = [];
  for (const entry of globSync('*', { cwd: resolve(reader.root, folder) }).sort()) {
    const { name, ext } = parse(entry);
    const file = `${folder}/${entry}`;
    const category = ext.toLowerCase() === '.md' && findCategory(categories, name);
    if (!category) unmatchedFiles.push(entry);
    else if (rubrics.some((rubric) => rubric.category === category)) {
      reader.problems.add(file, `is a second rubric for ${category}. Keep one.`);
    } else rubrics.push(readRubric(reader, file, category));
  }

  // A rubric with a misspelt file name would silently leave its category unjudged. It is reported only in a project
  // with one suite, since several suites may share the folder.
  const ungraded = categories.filter((name) => !rubrics.some(({ category }) => category === name));
  for (const entry of unmatchedFiles) {
    const stem = normaliseKey(entry.replace(/(\.\w+){1,2}$/, ''));
    const meant = ungraded.find((name) => distance(normaliseKey(name), stem) <= Math.min(2, name.length / 5));
    if (meant && suiteFiles(reader.root).length === 1) {
      reader.problems.add(
        `${folder}/${entry}`,
        `grades no category. If it is the rubric of ${meant}, name it ${meant}.md.`,
      );
    }
  }
  return rubrics;
}

function readRubric(reader: ProjectReader, file: string, category: string): Rubric {
  const text = reader.text(file)?.trim();
  const criteria = criteriaIn(text ?? '');
  if (text !== undefined && criteria.length === 0) {
    reader.problems.add(
      file,
      'has no criteria. Write each on its own line with its name in capitals, as in "GROUNDED: every fact is in the retrieved text".',
    );
  }
  return { category, text: text ?? '', criteria };
}
