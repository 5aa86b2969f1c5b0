import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Problems } from '../../../project/files/problems.ts';
import { addCases } from '../../../project/golden-set/add.ts';
import { retireCases } from '../../../project/golden-set/retire.ts';
import { loadGoldenSet } from '../../../project/load/load.ts';
import { projectWith, suiteIn } from './project.ts';

const setIn = (root: string) => loadGoldenSet({ root, file: 'evals/shop.yaml' });
const json = (id: string) => `{ "id": "${id}", "category": "delivery", "input": "é, ]" }`;
const yaml = (id: string) => `- id: ${id}\n  category: delivery\n  input: |\n    - é\n`;
const add = (root: string) =>
  addCases(setIn(root), [{ value: JSON.parse(json('new')), place: () => 'here' }], new Problems());

// What stands between « and » is retired: the cases x and y.
test.each([
  ['a.jsonl', `\uFEFF«${json('x')}\r\n»\r\n${json('a')}\r\n«${json('y')}»`],
  ['a.csv', 'Title\r\nid;category;input\r\n«x;delivery;"two\r\nlines"\r\n»;;\r\na;Delivery; q\r\n«y;delivery;q\r\n»'],
  ['a.json', `[\n  «${json('x')},\n  »${json('a')}«,\n  ${json('y')}»\n]\n`],
  ['a.json', `{"cases":[«${json('x')},${json('y')}»]}`],
  [
    'a.yaml',
    `# Ours\n«${yaml('x')}»\n# Keep\n${yaml('a')}«-\n  id: y\n  category: delivery\n  input: q # why\n»# End\n`,
  ],
  [
    'a.yaml',
    `cases:\n«  - id: x\n    category: delivery\n    input: q\n»  # Keep\n  - ${json('a')}\n«  - ${json('y')}\n»`,
  ],
  ['a.yaml', `[${json('a')}«, ${json('x')}, ${json('y')}»]`],
])('retiring leaves the rest of %s as it was: %j', (name, marked) => {
  const file = `evals/cases/${name}`;
  const root = projectWith({ [file]: marked.replace(/[«»]/g, '') });
  retireCases(setIn(root), new Set(['x', 'y']), 'gone');
  expect(readFileSync(join(root, file), 'utf8')).toBe(marked.replace(/«[^»]*»/g, ''));
  expect(suiteIn(root).archived).toEqual(['x', 'y']);
});

test.each<[string, string | Buffer, RegExp]>([
  ['a.yaml', '- &x { id: x, category: delivery, input: q }\n- { <<: *x, id: a }\n', /share a YAML anchor/],
  ['a.jsonl', Buffer.from(`\uFEFF${json('x')}`, 'utf16le'), /Save it as UTF-8/],
])('nothing is retired from a %s that would be harmed', (name, text, problem) => {
  const root = projectWith({ [`evals/cases/${name}`]: text });
  expect(() => retireCases(setIn(root), new Set(['x']), 'gone')).toThrow(problem);
  expect(existsSync(join(root, 'evals/archive'))).toBe(false);
});

test('a retirement that stopped halfway is finished with no second entry', () => {
  const entry = JSON.stringify({ ...JSON.parse(json('x')), reason: 'gone', at: '2026-01-01T00:00:00.000Z' });
  const root = projectWith({ 'evals/cases/a.jsonl': json('x'), 'evals/archive/shop.jsonl': entry });
  retireCases(setIn(root), new Set(['x']), 'gone');
  expect(suiteIn(root)).toMatchObject({ cases: [], archived: ['x'] });
});

test.each<[string, Record<string, string>, string]>([
  ['evals/cases/*.jsonl', {}, 'evals/cases/delivery.jsonl'],
  ['./golden/**/shop-*.{csv,jsonl}', {}, 'golden/shop-delivery.jsonl'],
  ['golden', { 'golden/a.csv': '' }, 'golden/delivery.jsonl'],
  ['evals/all.jsonl', { 'evals/all.jsonl': '' }, 'evals/all.jsonl'],
  ['evals/cases/*', { 'evals/cases/old.jsonl': json('a') }, 'evals/cases/old.jsonl'],
])('under %s a new case goes where the suite finds it', (pattern, files, file) => {
  const root = projectWith(files, `cases: ${pattern}`);
  expect(add(root).added).toEqual([{ id: 'new', category: 'delivery', file }]);
  expect(suiteIn(root).cases.at(-1)?.id).toBe('new');
});

test('a pattern that can match no JSONL file says what to write', () => {
  expect(() => add(projectWith({}, 'cases: evals/cases/*.csv'))).toThrow("['evals/cases/*.csv','evals/cases/*.jsonl']");
});
