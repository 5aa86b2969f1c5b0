import { parse, resolve } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { globSync } from 'tinyglobby';
import { normaliseKey } from '../files/located.ts';
import type { ProjectReader } from '../files/reader.ts';
import type { SuiteConfig } from '../schema/config.ts';
import { findCategory, type Rubric } from '../schema/suite.ts';
import { suiteFiles } from './find.ts';

const MARKERS = /^\s*(?:(?:>|#{2,6}|[-*+•–]|\d+[.)]|\[[ xX]\])\s+)*/;
const EMPHASIS = /[*`]+|\b_+|_+\b/g;
const CAPITALS = /^(\p{Lu}[\p{Lu}\d]*(?:[ _-][\p{Lu}\d]+)*)(?:\s?[:：]|\s[-–—]\s)(?!\s*\{)/u;
const WITH_UNDERSCORES = /^(\p{L}[\p{L}\d]*(?:_[\p{L}\d]+)+)\s?[:：]/u;

/** Each `NAME: text`, also as a list item, a subheading or in bold. A line that explains PASS or FAIL is none. */
export function criteriaIn(text: string): string[] {
  const names = text.split('\n').flatMap((line) => {
    const bare = line.replace(MARKERS, '').replace(EMPHASIS, '');
    return (CAPITALS.exec(bare) ?? WITH_UNDERSCORES.exec(bare))?.[1] ?? [];
  });
  return [...new Set(names)].filter((name) => name !== 'PASS' && name !== 'FAIL');
}

export function readRubrics(files: ProjectReader, { rubrics: folder, categories }: SuiteConfig): Rubric[] {
  const rubrics: Rubric[] = [];
  const others: string[] = [];
  for (const entry of globSync('*', { cwd: resolve(files.root, folder) }).sort()) {
    const { name, ext } = parse(entry);
    const file = `${folder}/${entry}`;
    const category = ext.toLowerCase() === '.md' && findCategory(categories, name);
    if (!category) others.push(entry);
    else if (rubrics.some((rubric) => rubric.category === category)) {
      files.problems.add(file, `is a second rubric for ${category}. Keep one.`);
    } else rubrics.push(readRubric(files, file, category));
  }

  // Under a misspelt name, a rubric would leave its category to the checks alone. Suites may share the folder, though.
  const ungraded = categories.filter((name) => !rubrics.some(({ category }) => category === name));
  for (const entry of others) {
    const stem = normaliseKey(entry.replace(/(\.\w+){1,2}$/, ''));
    const meant = ungraded.find((name) => distance(normaliseKey(name), stem) <= Math.min(2, name.length / 5));
    if (meant && suiteFiles(files.root).length === 1) {
      files.problems.add(
        `${folder}/${entry}`,
        `grades no category. If it is the rubric of ${meant}, name it ${meant}.md.`,
      );
    }
  }
  return rubrics;
}

function readRubric(files: ProjectReader, file: string, category: string): Rubric {
  const text = files.text(file)?.trim();
  const criteria = criteriaIn(text ?? '');
  if (text !== undefined && criteria.length === 0) {
    files.problems.add(
      file,
      'has no criteria. Write each on its own line with its name in capitals, as in "GROUNDED: every fact is in the retrieved text".',
    );
  }
  return { category, text: text ?? '', criteria };
}
