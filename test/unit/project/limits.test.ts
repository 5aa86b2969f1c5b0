import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { Problems, parseInput } from '../../../project/files/problems.ts';
import { ProjectReader } from '../../../project/files/reader.ts';
import { readRows } from '../../../project/files/rows.ts';
import { ConversationRow } from '../../../project/schema/conversation.ts';
import { folderWith } from '../../support/cli.ts';
import { problemsIn, projectWith, suiteIn } from './project.ts';

const nested = (levels: number, inside = '') => '['.repeat(levels) + inside + ']'.repeat(levels);
const anchors = (count: number, of: (alias: string) => string) =>
  Array.from({ length: count }, (_, at) => `- &a${at} ${of(at === 0 ? 'x' : `*a${at - 1}`)}\n`).join('');

test.for([
  ['deep.json', nested(100_000), 'deep.json: is nested more than 128'],
  ['deep.jsonl', `\n{"a":${nested(100_000)}}`, 'deep.jsonl:2: is nested more than 128'],
  ['deep.csv', `id,category,input,checks\na,delivery,Hi,"[{""a"":${nested(200)}}]"`, 'deep.csv:2: checks: is nested'],
  ['deep.yaml', nested(200), 'deep.yaml:1: is nested more than 128'],
  ['deeper.yaml', nested(5000), 'deeper.yaml:1: is nested more than 128'],
  ['chain.yaml', anchors(5, (alias) => nested(50, alias)), 'chain.yaml:3: is nested more than 128'],
  ['laughs.yaml', anchors(12, (alias) => `[${Array(9).fill(alias).join()}]`), 'stand for over 256 MB'],
  ['loop.yaml', '- &a { id: a, input: [*a] }', 'loop.yaml:1: is an alias inside its own anchor'],
  ['large.yaml', '# a\n'.repeat(6 * 2 ** 20), 'large.yaml: is over the limit of 20 MB'],
])('%s is refused with its place', ([file, text, problem]) => {
  expect(problemsIn(projectWith({ [`evals/cases/${file}`]: text }))).toEqual([expect.stringContaining(problem)]);
});

test('an alias stands for the latest anchor of its name, also as a merge', () => {
  const text = `- &case { id: a, category: delivery, input: &q One }
- { <<: *case, id: b, reference: &q 4.10 }
- { <<: *case, id: c, input: *q }`;
  expect(suiteIn(projectWith({ 'evals/cases/a.yaml': text })).cases).toMatchObject([
    { id: 'a', input: 'One' },
    { id: 'b', input: 'One', reference: '4.10' },
    { id: 'c', input: '4.10' },
  ]);
});

test('a problem inside an alias has the line where the anchor wrote it', () => {
  const text = `- { id: a, category: delivery, input: q, context: &shared [{ id: faq, text: Free }] }
- { id: b, category: delivery, input: q, tools: *shared }`;
  expect(problemsIn(projectWith({ 'evals/cases/a.yaml': text }))).toEqual([
    expect.stringContaining('a.yaml:1: tools[0]: must be text'),
  ]);
});

test('a number may be written as a spreadsheet shows it', () => {
  const root = folderWith({
    'a.csv': 'id,latencyMs,messages\n1E5,9.50E+02,"[{""role"":""user"",""content"":""Hi""}]"',
  });
  expect(readRows(new ProjectReader(root, new Problems()), 'a.csv', ConversationRow, [])).toMatchObject([
    { value: { id: '1E5', latencyMs: 950 } },
  ]);
});

test('a case’s origin may be JSON in a cell', () => {
  const origin = { conversation: 'c', day: '2026-12-30', because: 'thumbs_down', confirmed_by: 'lead' };
  const text = `id\tcategory\tinput\torigin\na\tdelivery\tHi\t${JSON.stringify(origin)}`;
  expect(suiteIn(projectWith({ 'evals/cases/a.tsv': text })).cases).toMatchObject([{ origin }]);
});

test('of long lists, however nested, only the first bad item is described', () => {
  const bad = { role: 'assistant', tool_calls: Array(1000).fill(7) };
  const messages = [{ role: 'user', content: 'Hi' }, ...Array(1000).fill(bad)];
  expect(() => parseInput(ConversationRow, { id: 'a', messages }, 'The request')).toThrow(
    /^The request: messages\[1\]\.tool_calls\[0\]: must be keys with values, not 7$/,
  );
});

test('an error stays short, however many or long the keys and values', () => {
  const long = 'x'.repeat(100_000);
  const unknown = Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`${at}${long.slice(-1000)}`, 1]));
  const schema = z.strictObject({ kind: z.enum(['a']), counts: z.record(z.string(), z.number()) });
  expect(() => parseInput(schema, { kind: long, counts: { [long]: 'one' }, ...unknown }, 'It')).toThrow(
    /^.{0,1500}And 995 more\.$/s,
  );
});

test('a row is parsed again only once, however many numbers it gives as text', () => {
  const tool_calls = Array.from({ length: 50 }, (_, id) => ({ id }));
  const root = folderWith({ 'a.jsonl': JSON.stringify({ id: 1, messages: [{ role: 'assistant', tool_calls }] }) });
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  const [row] = readRows(new ProjectReader(root, new Problems()), 'a.jsonl', ConversationRow, []);
  expect([row.value.messages[0].tool_calls?.[49].id, parse.mock.calls.length]).toEqual(['49', 2]);
});
