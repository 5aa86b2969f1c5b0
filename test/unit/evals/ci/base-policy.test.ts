import { describe, expect, test } from 'vitest';
import { decideFromFiles, planComparison, type ReleaseFacts } from '../../../../evals/ci/base-policy.ts';
import { changeGate, withOverrides } from '../../../../evals/ci/change-gate.ts';
import { type Assistant, assistantId } from '../../../../evals/suite/assistant.ts';
import { suiteReport } from '../../../../evals/suite/report.ts';
import { assistantRelease, type Suite } from '../../../../project/schema/suite.ts';
import { InputError } from '../../../../util/errors.ts';
import { smallSuite } from '../../../support/suite.ts';

type Side = Pick<Assistant, 'id' | 'release' | 'target'>;

const suite = (config: object = {}, rest: object = {}) =>
  smallSuite('http://127.0.0.1:1', { held_out_share: 0, ...config }, rest);
const gate = (rules: object) => ({ gate: { must_pass: { allergens: 90 }, ...rules } });
const BASE = suite();
const HASTY = { prompt: 'Be hasty.' };
const TARGET = { target: { url: 'http://127.0.0.1:1/eval' } };
const APP_FILES = ['retrieval/search.js'];

function sideOf(version: Suite, revision?: string): Side {
  const release = assistantRelease(version, version.config.assistant_model);
  const id = assistantId(release, version.config);
  return revision ? { id: `${id}@${revision}`, release, target: { revision, model: release.model } } : { id, release };
}

function factsOf({ base = BASE, today = base, ...rest }: Partial<ReleaseFacts<Side>>): ReleaseFacts<Side> {
  return {
    ref: 'main',
    base,
    today,
    appFiles: [],
    reasonFlag: undefined,
    candidate: sideOf(today),
    baseRelease: sideOf(base).release,
    baseAssistant: sideOf(base),
    ...rest,
  };
}

function comparisonOf(facts: ReleaseFacts<Side>) {
  const plan = planComparison(facts);
  if ('settled' in plan) throw new Error('Nothing was compared.');
  return plan;
}

const skipped = (note: RegExp) => ({
  settled: { verdict: 'pass', skipped: true, notes: [expect.stringMatching(note)] },
});
const inconclusive = (message: RegExp) => ({
  settled: { verdict: 'inconclusive', skipped: false, findings: [{ message: expect.stringMatching(message) }] },
});

test.for([
  ['the base cannot be read', new InputError('Line 3 is bad.'), true, inconclusive(/main cannot be read.*Line 3/)],
  ['the suite is new', undefined, true, skipped(/shop is not in main/)],
  ['no trigger file changed', BASE, false, skipped(/No trigger file differs from main/)],
  ['a trigger file changed', BASE, true, { base: BASE }],
  ['the prompt changed, and no trigger shows it', suite({}, HASTY), false, { base: HASTY }],
] as const)('from the files alone, when %s', ([, base, triggered, decision]) => {
  expect(decideFromFiles({ ref: 'main', today: BASE, base, triggered })).toMatchObject(decision);
});

describe('what the candidate is compared with', () => {
  const [targeted, hasty] = [suite(TARGET), suite(TARGET, HASTY)];
  const [r1, r2] = [sideOf(targeted, 'r1'), sideOf(targeted, 'r2')];
  const onTarget = (facts: Partial<ReleaseFacts<Side>>) => ({ base: targeted, candidate: r1, ...facts });

  test.for<[string, Partial<ReleaseFacts<Side>>, 'the base' | 'itself']>([
    ['a new prompt', { today: suite({}, HASTY) }, 'the base'],
    ['a new model', { today: suite({ assistant_model: 'new-2026-10' }) }, 'the base'],
    ['new tools', { today: suite({}, { tools: [{ name: 'guess' }] }) }, 'the base'],
    ['new request parameters', { today: suite({ request: { temperature: 2 } }) }, 'the base'],
    ['a new prompt with a reason', { today: suite({}, HASTY), reasonFlag: 'Harmless' }, 'the base'],
    ['new cases only', { today: suite({}, { cases: BASE.cases.slice(1) }) }, 'itself'],
    ["the app's files, with no target", { appFiles: APP_FILES }, 'itself'],
    ['a new revision', onTarget({ candidate: r2, baseAssistant: r1, appFiles: APP_FILES }), 'the base'],
    ['a new revision that no file shows', onTarget({ candidate: r2, baseAssistant: r1 }), 'the base'],
    ['the same revision', onTarget({ baseAssistant: r1 }), 'itself'],
    ['the same revision, excused', onTarget({ baseAssistant: r1, appFiles: APP_FILES, reasonFlag: 'Docs' }), 'itself'],
    ["an unchanged app, with no base's target", onTarget({ baseAssistant: undefined }), 'itself'],
  ])('for %s', ([, given, against]) => {
    const facts = factsOf(given);
    expect(planComparison(facts)).toMatchObject({
      baseline: against === 'itself' ? facts.candidate : facts.baseAssistant,
      change: { sameRelease: against === 'itself' },
    });
  });

  test.for<[string, Partial<ReleaseFacts<Side>>, RegExp]>([
    ['changed files, and the same revision', { baseAssistant: r1, appFiles: APP_FILES }, /r1 for both.*search.js/],
    ['a blank reason', { baseAssistant: r1, appFiles: APP_FILES, reasonFlag: ' ' }, /never compared with itself/],
    ['a removed target', { today: BASE, baseAssistant: r1, appFiles: APP_FILES }, /never compared with itself/],
    ["changed files, and no base's target", { baseAssistant: undefined, appFiles: APP_FILES }, /--base-target/],
    ['the same with a reason', { baseAssistant: undefined, appFiles: APP_FILES, reasonFlag: 'Docs' }, /--base-target/],
    [
      "a new prompt, and no base's target",
      { today: hasty, candidate: sideOf(hasty, 'r1'), baseAssistant: undefined },
      /--base-target/,
    ],
  ])('is nothing for %s', ([, given, message]) => {
    expect(planComparison(factsOf(onTarget(given)))).toMatchObject(inconclusive(message));
  });
});

describe('the rules that a change is judged by', () => {
  const checked = BASE.cases.map((one) => ({ ...one, checks: [{ type: 'not_contains', value: 'WRONG' }] }));
  const polite = BASE.rubrics.map((one) => ({ ...one, text: 'POLITE: it is.', criteria: ['POLITE'] }));
  const priced = { models: { models: { 'old-2026-06': { price: { input: 1, output: 2 } } } } };

  test.for<[string, Partial<ReleaseFacts<Side>>, object, RegExp?]>([
    [
      "keep the base's criteria",
      { today: suite({}, { ...HASTY, rubrics: polite }) },
      { rubrics: BASE.rubrics },
      /rubric of delivery lost CORRECT/,
    ],
    [
      "keep the base's checks",
      { base: suite({}, { cases: checked }), today: suite({}, HASTY) },
      { cases: checked },
      /lost checks \(10\)/,
    ],
    [
      "keep the base's judge for a new release, if the new judge is uncalibrated",
      { today: suite({ judge: { model: 'lenient-2026-12' } }, HASTY) },
      { config: { judge: { model: 'judge-2026-06' } } },
    ],
    [
      'take a new judge in a change of its own',
      { today: suite({ judge: { model: 'lenient-2026-12' } }) },
      { config: { judge: { model: 'lenient-2026-12' } } },
    ],
    [
      'take a loosened rule in a change of its own, with a reason',
      { today: suite(gate({ max_drop: 50 })), reasonFlag: 'Too strict' },
      { config: { gate: { max_drop: 50 } } },
      /max_drop went from 2 to 50/,
    ],
    ["keep the price of the base's model", { base: suite({}, priced), today: suite({}, HASTY) }, priced],
  ])('%s', ([, given, rules, loosened = /^$/]) => {
    const plan = comparisonOf(factsOf(given));
    expect(plan.suite).toMatchObject(rules);
    expect(plan.change.loosened.join(' ')).toMatch(loosened);
  });
});

describe('the verdict', () => {
  /** The gate's report when the candidate fails the cases that match `failing`, and the base's release fails none. */
  function reportOf(given: Partial<ReleaseFacts<Side>>, failing = /none/) {
    const facts = factsOf(given);
    const plan = comparisonOf(facts);
    const { cases, config } = plan.suite;
    const runsOf = (side: Side) =>
      cases.map(({ id, category }) => ({
        caseId: id,
        category,
        run: 1,
        pass: side !== facts.candidate || !failing.test(id),
      }));
    const report = suiteReport(runsOf(plan.baseline), runsOf(facts.candidate), plan.suite, config.categories);
    report.releases.candidate.id = facts.candidate.id;
    return withOverrides(changeGate(report, plan.change), config.gate);
  }

  const KIND = { prompt: 'Be kind.' };
  const withoutCase = { cases: BASE.cases.filter(({ id }) => id !== 'delivery-0') };
  const moved = { cases: BASE.cases.with(0, { ...BASE.cases[0], category: 'delivery' }) };
  const rename = <T extends { category: string }>(row: T) => ({
    ...row,
    category: row.category.replace('delivery', 'shipping'),
  });
  const renamed = (rest: object = {}) =>
    suite(
      { categories: ['allergens', 'shipping'] },
      { cases: BASE.cases.map(rename), rubrics: BASE.rubrics.map(rename), ...rest },
    );
  const harder = { cases: [...BASE.cases, { id: 'hard', category: 'allergens', input: 'A hard one' }] };
  const floor = (allergens: number, reason: string) => suite({ gate: { must_pass: { allergens }, reason } });
  const overriding = (category: string, rest = HASTY) =>
    suite(gate({ overrides: [{ category, release: sideOf(suite({}, HASTY)).id, reason: 'Accepted' }] }), rest);

  interface Row extends Partial<ReleaseFacts<Side>> {
    failing?: RegExp;
    verdict: string;
    failures?: string[];
    says?: RegExp;
  }

  test.for<[string, Row]>([
    ['a new release that is as good', { today: suite({}, KIND), verdict: 'pass' }],
    [
      'a worse release that also raises max_drop',
      {
        today: suite(gate({ max_drop: 50, reason: 'Too strict' }), HASTY),
        failing: /delivery-0/,
        verdict: 'fail',
        failures: ['delivery'],
        says: /max_drop went from 2 to 50. The stricter version was used/,
      },
    ],
    [
      'a worse release that also ends a must-pass rule',
      {
        today: suite({ gate: { reason: 'Too strict' } }, HASTY),
        failing: /allergens-0/,
        verdict: 'fail',
        failures: ['allergens'],
        says: /must_pass.allergens went from 90 to none/,
      },
    ],
    [
      'a removed case, even with a reason',
      {
        today: suite({}, withoutCase),
        reasonFlag: 'Tidying',
        verdict: 'fail',
        failures: ['delivery'],
        says: /no archive entry \(delivery-0\)/,
      },
    ],
    [
      'a retired case that the new release would fail',
      {
        today: suite({}, { ...HASTY, ...withoutCase, archived: ['delivery-0'] }),
        failing: /delivery-0/,
        verdict: 'pass',
        says: /retired \(1\): delivery-0/,
      },
    ],
    [
      'a case that moves category with a new release',
      { today: suite({}, { ...KIND, ...moved }), reasonFlag: 'Tidying', verdict: 'fail', failures: ['allergens'] },
    ],
    ['a renamed category with a new release', { today: renamed(KIND), verdict: 'fail', failures: ['delivery'] }],
    ['a renamed category with no reason', { today: renamed(), verdict: 'fail', failures: ['delivery'] }],
    ['a renamed category alone, with a reason', { today: renamed(), reasonFlag: 'A better name', verdict: 'pass' }],
    [
      'new cases that take production below its floor',
      {
        today: suite({}, harder),
        failing: /hard/,
        verdict: 'pass',
        says: /added \(1\).*Production itself fails allergens.*floor/,
      },
    ],
    [
      'a lower floor with the reason of an earlier change',
      {
        base: floor(90, 'Old'),
        today: floor(80, 'Old'),
        failing: /allergens-[0-2]/,
        verdict: 'fail',
        says: /no reason/,
      },
    ],
    [
      'a lower floor with a reason of its own',
      {
        base: floor(90, 'Old'),
        today: floor(80, 'The set got harder'),
        failing: /allergens-[0-2]/,
        verdict: 'pass',
        says: /Loosened: .*from 90 to 80/,
      },
    ],
    [
      "the app's files, which nothing runs",
      { appFiles: APP_FILES, verdict: 'inconclusive', says: /does not run retrieval\/search.js.*no target/ },
    ],
    ["the app's files, with a reason", { appFiles: APP_FILES, reasonFlag: 'Only a comment', verdict: 'pass' }],
    [
      "the app's files, with their trigger excluded",
      {
        base: suite({ triggers: ['retrieval/**'] }),
        today: suite({ triggers: ['retrieval/**', '!retrieval/**'] }),
        appFiles: APP_FILES,
        verdict: 'fail',
        says: /triggers were narrowed.*does not run retrieval\/search.js/,
      },
    ],
    [
      'an override of this release',
      { today: overriding('delivery'), failing: /delivery-0/, verdict: 'pass', says: /Overridden: delivery.*Accepted/ },
    ],
    [
      'an override of another release',
      { today: overriding('delivery', KIND), failing: /delivery-0/, verdict: 'fail', failures: ['delivery'] },
    ],
    [
      'an override of a must-pass category',
      {
        today: overriding('allergens'),
        failing: /allergens-0/,
        verdict: 'fail',
        failures: ['allergens'],
        says: /does not count/,
      },
    ],
  ])('on %s', ([, { failing, verdict, failures = [], says = /^/, ...facts }]) => {
    const report = reportOf(facts, failing);
    expect(report).toMatchObject({ verdict, failures });
    expect([...(report.notes ?? []), ...report.findings.map(({ message }) => message)].join(' ')).toMatch(says);
  });
});
