import { expect, test } from 'vitest';
import { Problems } from '../../../project/files/problems.ts';
import { ProjectReader } from '../../../project/files/reader.ts';
import { addCases } from '../../../project/golden-set/add.ts';
import { readImport } from '../../../project/import/read.ts';
import { loadGoldenSet } from '../../../project/load/load.ts';
import { jsonLines, writeFiles } from '../../support/cli.ts';
import { projectWith, suiteIn } from './project.ts';

const CONFIG = 'cases: evals/cases/*\nprompt: main.md\nprompts: { refunds: refunds.md }\ntools: tools.yaml\n';
const FILES = {
  'main.md': 'Today is {{date}}. Use: {{context}}',
  'refunds.md': 'You refund.',
  'tools.yaml': '[{ name: get_order }, { name: refund }]',
};
const VARS = { date: 'Monday', context: 'Free.' };
const question = { role: 'user', content: 'Fee?' };
const logged = (content: string) => [{ role: 'system', content }, question];
const LOGGED = logged('Today is Monday. Use: Free.');

function shop(files: Record<string, string> = {}) {
  const root = projectWith({ ...FILES, ...files }, CONFIG);
  const set = () => loadGoldenSet({ root, file: 'evals/shop.yaml' });
  const leftOut: string[] = [];
  return {
    root,
    set,
    leftOut,
    cases: () => suiteIn(root).cases.map(({ id: _id, category: _category, ...rest }) => rest),
    import(file: string, text: string) {
      const problems = new Problems();
      const leaveOut = (_place: string, what: string) => leftOut.push(what);
      const files = new ProjectReader(writeFiles(root, { [file]: text }), problems);
      return addCases(set(), readImport(files, file, { category: 'delivery', suite: set().suite, leaveOut }), problems);
    },
  };
}

const row = (value: object) => jsonLines([value]);
const ASKED = { input: 'Fee?', vars: VARS };

test.for([
  ['a logged system message', 'a.jsonl', row({ messages: LOGGED }), { input: [question], vars: VARS }],
  ['a named one', 'a.jsonl', row({ messages: logged('You refund.') }), { input: [question], prompt: 'refunds' }],
  ['an unknown one', 'a.jsonl', row({ messages: logged('Hi.'), date: 'Monday' }), { input: logged('Hi.') }],
  ['a case', 'a.jsonl', row({ ...ASKED, tools: [] }), { ...ASKED, tools: [] }],
  ['columns that the prompt names', 'a.csv', 'question,Date,context\nFee?,Monday,Free.', ASKED],
  ['the question under prompt', 'a.csv', 'prompt,date,context\nFee?,Monday,Free.', ASKED],
  ['passages', 'a.jsonl', row({ query: 'Fee?', date: 'Monday', context: ['Free.'] }), ASKED],
  ['vars in a cell', 'a.csv', 'input,vars\nFee?,"{""date"":""Monday"",""context"":""Free.""}"', ASKED],
  [
    'names in cells',
    'a.csv',
    'message,prompt,tools\nFee?,refunds,"get_order, refund"',
    { input: 'Fee?', prompt: 'refunds', tools: ['get_order', 'refund'] },
  ],
  [
    'tool definitions',
    'a.jsonl',
    row({ messages: LOGGED, tools: [{ type: 'function', function: { name: 'refund' } }] }),
    { input: [question], vars: VARS },
  ],
  [
    "promptfoo's variables",
    'a.yaml',
    'prompts: ["{{date}} {{context}} {{ask}}"]\ndefaultTest: { vars: { date: 4.10 } }\ntests: [{ vars: { ask: Fee?, context: Free. } }]',
    { input: 'Fee?', vars: { ...VARS, date: '4.10' } },
  ],
  [
    "promptfoo's table",
    'a.csv',
    'prompt,date,context,__expected\nFee?,Monday,Free.,No',
    { ...ASKED, checks: [{ type: 'equals', value: 'No' }] },
  ],
  [
    'messages in promptfoo',
    'a.json',
    row({ vars: { messages: LOGGED }, assert: [] }),
    { input: [question], vars: VARS },
  ],
] as const)('%s is imported, and only once', ([, file, text, expected]) => {
  const project = shop();
  project.import(file, text);
  expect(project.import(file, text)).toMatchObject({ added: [], present: 1 });
  expect(project.cases()).toEqual([expected]);
});

test('a misspelt prompt is an error, and other text under prompt is left out', () => {
  const project = shop();
  expect(() => project.import('a.jsonl', row({ ...ASKED, prompt: 'refnds' }))).toThrow('Did you mean "refunds"?');
  project.import('a.jsonl', row({ ...ASKED, prompt: 'Be brief.' }));
  expect([project.cases(), project.leftOut]).toEqual([[ASKED], ['"prompt" is no field of a case.']]);
});

test('a row keeps the id that 0.1.0 gave it, and is not added beside what 0.1.0 stored', () => {
  const [id, file] = ['delivery-834839b52a', row({ messages: LOGGED })];
  expect(shop().import('a.jsonl', file).added).toMatchObject([{ id }]);
  const earlier = shop({ 'evals/cases/a.jsonl': row({ id: 'mine', category: 'delivery', input: LOGGED }) });
  expect(earlier.import('a.jsonl', file)).toMatchObject({ added: [], present: 1 });
});

test('a file adds nothing again after the prompt has changed', () => {
  const project = shop();
  project.import('a.jsonl', row({ messages: LOGGED }));
  writeFiles(project.root, { 'main.md': 'It is {{date}}. Read {{context}}' });
  expect(project.import('a.jsonl', row({ messages: LOGGED }))).toMatchObject({ added: [], present: 1 });
});

test('values stay as they are typed, and one that is left empty is empty', () => {
  const yaml = '- { id: a, category: delivery, input: Fee?, vars: { date: 007, context: , more: [1] } }';
  expect(shop({ 'evals/cases/a.yaml': yaml }).cases()[0].vars).toEqual({ date: '007', context: '', more: '[1]' });
});

test('a fault that is not about a case is reported', () => {
  const set = shop().set();
  const broken = { ...set, suite: { ...set.suite, prompt: '{{all}}' } };
  expect(() => addCases(broken, [], new Problems())).toThrow(/^config.prompt: has no text of its own/);
});
