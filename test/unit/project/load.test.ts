import { expect, test } from 'vitest';
import { criteriaIn } from '../../../project/load/rubrics.ts';
import { jsonLines } from '../../support/cli.ts';
import { CONFIG, problemsIn, projectWith, suiteIn } from './project.ts';

const golden = (id: string, fields = {}) => ({ id, category: 'delivery', input: 'When?', ...fields });
const ONE = jsonLines([golden('a')]);
const lines = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test('a full config loads with its values', () => {
  const root = projectWith({
    'evals/shop.yaml': `suite: app-assistant
cases: evals/cases/*.jsonl
runs_per_case: 3
assistant_model: large-2026-06
judge:
  model: judge-2026-06
  rubric_version: judge-rubric-v7
  calibration:
    set: evals/calibration-200.jsonl
    min_agreement: 0.90
    min_fail_recall: 0.85
gate:
  must_pass: { allergens: 97, must_refuse: 90 }
  max_drop: 2
categories: [allergens, must_refuse, substitutes, delivery, order_status, product_facts]
held_out_share: 0.15
triggers: [prompts/**, retrieval/**, tools/**, router/**, evals/**, config/models.yaml]
`,
    'evals/cases/a.jsonl': ONE,
    'evals/calibration-200.jsonl': jsonLines([golden('l', { answer: 'Soon', label: 'pass' })]),
  });
  expect(suiteIn(root)).toMatchObject({
    config: {
      suite: 'app-assistant',
      runs_per_case: 3,
      judge: { rubric_version: 'judge-rubric-v7', calibration: { min_agreement: 0.9, min_fail_recall: 0.85 } },
      gate: { must_pass: { allergens: 97, must_refuse: 90 }, max_drop: 2 },
      held_out_share: 0.15,
      triggers: ['prompts/**', 'retrieval/**', 'tools/**', 'router/**', 'evals/**', 'config/models.yaml'],
    },
    cases: [golden('a')],
    calibration: [{ id: 'l', label: 'pass' }],
  });
});

test('a value is read as its key asks, and an empty models file says nothing', () => {
  const config = `${CONFIG.replace('judge-2026-06', '4.10, rubric_version: 1.10')}runs_per_case: "5"\nrollout: { approvals: { allow_self: yes } }`;
  expect(
    suiteIn(projectWith({ 'evals/shop.yaml': config, 'config/models.yaml': '# none yet\n' })).config,
  ).toMatchObject({
    judge: { model: '4.10', rubric_version: '1.10' },
    runs_per_case: 5,
    rollout: { approvals: { allow_self: true } },
  });
});

test.each([
  ['runs_per_cas: 3', /:6: unknown key "runs_per_cas". Did you mean "runs_per_case"\?/],
  ['rollout:\n  canary:\n    percnt: 5', /:8: rollout.canary: unknown key "percnt". Did you mean "percent"\?/],
  ['held_out_share: 15', /:6: held_out_share: is 15, and must be at most 1/],
  ['held_out_share: 15%', /:6: held_out_share: must be a number, not "15%"/],
  ['runs_per_case:', /:6: runs_per_case: is empty/],
  ['suite: twice', /:6: this key is there twice/],
  ['online:\n\tsample: 1', /:7: is indented with a tab/],
  ['prompt: prompts/none.md', /^prompts\/none.md: there is no such file/],
])('a config with %j has one problem', (config, problem) => {
  expect(problemsIn(projectWith({}, config))).toEqual(lines(problem));
});

test('a fault in the config hides none in other files', () => {
  const files = {
    'config/models.yaml': 'models:\n  m: { provder: main }\n',
    'evals/cases/a.jsonl': `${ONE}\n{"id":\n${ONE}`,
    'evals/cases/b.csv': 'id,category,input\nb,delivry,q\nc,must_refuse,q\n',
    'evals/rubrics/delivery.md': 'Be good.',
  };
  expect(problemsIn(projectWith(files, 'cases: evals/cases/*\nrun_per_case: 2\nbudget: -1\n'))).toEqual(
    lines(
      /^evals\/shop.yaml:8: budget/,
      /^evals\/shop.yaml:7: unknown key/,
      /^config\/models.yaml:2: .*"provider"\?/,
      /^evals\/cases\/a.jsonl:3: is not valid JSON/,
      /^evals\/rubrics\/delivery.md: has no criteria/,
      /^evals\/cases\/a.jsonl:4: id: another case is called "a"/,
      /^evals\/cases\/b.csv:2: category: "delivry".*"delivery"\?/,
      /^evals\/cases\/b.csv:3: nothing grades this case/,
    ),
  );
});

test('unreadable categories are not blamed on every case', () => {
  const files = { 'evals/shop.yaml': CONFIG.replace('categories', 'catgories'), 'evals/cases/a.jsonl': ONE };
  expect(problemsIn(projectWith(files))).toEqual(lines(/categories: is missing/, /:3: unknown key "catgories"/));
});

test('one cause in many rows takes a few lines, and buries no other', () => {
  const rows = Array.from({ length: 500 }, (_, at) => golden(`c${at}`, { category: at < 499 ? 'gifts' : 'toys' }));
  expect(problemsIn(projectWith({ 'evals/cases/a.jsonl': jsonLines(rows) })).slice(4)).toEqual(
    lines(/:5: category: "gifts"/, /and more like it: 494 in evals\/cases\/a.jsonl/, /:500: category: "toys"/),
  );
});

test.each<[string, string[], RegExp?]>([
  ['evals/cases/*.jsonl', []],
  ['evals/cases/shop-*.jsonl', ['evals/cases/other.csv']],
  ['evals/**/*', []],
  ['evals/cases/a.jsonl', [], /:6: cases: there is no evals\/cases\/a.jsonl/],
  ['evals/cases/a.jsonl', ['evals/cases/A.jsonl'], /does not match evals\/cases\/A.jsonl/],
  ['evals/cases/*.jsonl', ['evals/cases/a.csv'], /does not match evals\/cases\/a.csv/],
  ['evals/cases/*.jsonl', ['evals/Cases/a.jsonl'], /does not match evals\/Cases\/a.jsonl/],
  ['evals/cases/*.jsonl', ['evals/cases/a.jsonl', 'evals/cases/b.JSONL'], /does not match evals\/cases\/b.JSONL/],
])('the pattern %s, beside %j', (pattern, paths, problem) => {
  const root = projectWith(Object.fromEntries(paths.map((path) => [path, ''])), `cases: ${pattern}`);
  expect(problemsIn(root)).toEqual(problem ? lines(problem) : []);
});

test.each(['must_refus.md', 'must_refuse.txt', 'must_refuse.md.txt'])('a rubric called %s is noticed', (name) => {
  const files = { [`evals/rubrics/${name}`]: 'DECLINES: it does.', 'evals/rubrics/README.md': '' };
  expect(problemsIn(projectWith(files))).toEqual(lines(/grades no category.*name it must_refuse.md/));
});

test.each([
  ['GROUNDED: it is.\nRIGHT_PRODUCT: it is.', ['GROUNDED', 'RIGHT_PRODUCT']],
  [
    '- **GROUNDED**: it is.\n2. **ON_TIME:** it is.\n* [ ] `KIND`: it is.\n__SHORT__: it is.',
    ['GROUNDED', 'ON_TIME', 'KIND', 'SHORT'],
  ],
  [
    '## GROUNDED: it is.\nON TIME:\n  it is.\nKIND – it is.\nright_fee: it is.\nHÖFLICH : ja.',
    ['GROUNDED', 'ON TIME', 'KIND', 'right_fee', 'HÖFLICH'],
  ],
  ['# RUBRIC: delivery\nNote: be strict.\nPASS: all is true.\nReturn only JSON: {}\nJSON: {"A": 1}', []],
])('the criteria of %j', (text, criteria) => {
  expect(criteriaIn(text)).toEqual(criteria);
});
