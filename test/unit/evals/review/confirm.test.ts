import { expect, test } from 'vitest';
import { confirmedCase, type DraftConfirmation } from '../../../../evals/review/confirm.ts';
import { CATEGORIES, smallSuite } from '../../../support/suite.ts';

const { config } = smallSuite('http://127.0.0.1:1');
const [first, second] = CATEGORIES;

const confirmation: DraftConfirmation = {
  conversation: { id: 'c1', at: Date.parse('2026-10-05T12:00Z') },
  offered: {
    draft: { input: 'Hi', vars: { store: 'Leeds', tier: 'gold' } },
    kind: 'opening',
    text: 'ab',
    duplicates: [],
  },
  edits: {},
  category: first,
  failedByJudge: false,
  strongestSignal: undefined,
  by: 'ana',
};

test.for<[Partial<DraftConfirmation>, object]>([
  [{}, { category: first, origin: { conversation: 'c1', day: '2026-10-05', because: 'traffic', confirmed_by: 'ana' } }],
  [{ strongestSignal: 'thumbs_down' }, { origin: { because: 'thumbs_down' } }],
  [{ strongestSignal: 'thumbs_down', failedByJudge: true }, { origin: { because: 'failure' } }],
  [{ edits: { category: second.toUpperCase() } }, { category: second, id: expect.stringContaining(`${second}-`) }],
  [{ edits: { input: 'Hello', vars: { tier: 'basic' } } }, { input: 'Hello', vars: { store: 'Leeds', tier: 'basic' } }],
])('a draft that is confirmed with %j', ([given, expected]) => {
  expect(confirmedCase(config, { ...confirmation, ...given })).toMatchObject(expected);
});

test('a draft with no category is refused', () => {
  expect(() => confirmedCase(config, { ...confirmation, category: null })).toThrow('has no category');
});
