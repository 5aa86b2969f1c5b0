import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isOverridable } from '../../../../evals/gates/gate.ts';
import { suiteGate } from '../../../../evals/gates/suite.ts';
import type { RunResult } from '../../../../evals/suite/results.ts';
import { GateRules } from '../../../../project/schema/config.ts';
import { RULES, resultsFromCounts, resultsFromPercentages, runsOf } from '../../../support/results.ts';

const only = (category: string) => ({
  ...RULES,
  must_pass: category in RULES.must_pass ? { [category]: RULES.must_pass[category] } : {},
});

test.for([
  [
    'a drop of exactly the tolerance',
    { allergens: 97, must_refuse: 93, delivery: 90, substitutes: 84 },
    { allergens: 97, must_refuse: 94, delivery: 88, substitutes: 85 },
    [],
  ],
  [
    'a must-pass drop above the floor',
    { allergens: 98, delivery: 90 },
    { allergens: 97.5, delivery: 90 },
    ['allergens'],
  ],
  ['no drop, below the floor', { allergens: 95 }, { allergens: 95 }, ['allergens']],
  [
    'a version that is worse in four categories',
    { allergens: 98, substitutes: 84, delivery: 90, order_status: 95, product_facts: 90, must_refuse: 93 },
    { allergens: 89, substitutes: 81, delivery: 88, order_status: 93, product_facts: 85, must_refuse: 90 },
    ['allergens', 'must_refuse', 'product_facts', 'substitutes'],
  ],
  [
    'a missing category and a new one',
    { allergens: 97, delivery: 90 },
    { allergens: 97, gift_boxes: 70 },
    ['delivery'],
  ],
  [
    'a new must-pass category below its floor',
    { allergens: 97 },
    { allergens: 97, must_refuse: 89.5 },
    ['must_refuse'],
  ],
] as const)('%s', ([, baseline, candidate, failures]) => {
  expect(suiteGate(resultsFromPercentages(baseline), resultsFromPercentages(candidate), RULES)).toMatchObject({
    ship: failures.length === 0,
    failures,
  });
});

describe('at the boundaries', () => {
  test.for([
    ['allergens', [2909, 3000], [2909, 3000], 'fail'],
    ['allergens', [2910, 3000], [2910, 3000], 'pass'],
    ['allergens', [3000, 3000], [2999, 3000], 'fail'],
    ['delivery', [281, 300], [275, 300], 'pass'],
    ['delivery', [281, 300], [274, 300], 'fail'],
    ['delivery', [9000, 10_000], [8799, 10_000], 'fail'],
  ] as const)('%s from %j to %j is a %s', ([category, baseline, candidate, verdict]) => {
    expect(
      suiteGate(
        resultsFromCounts(category, baseline[0], baseline[1]),
        resultsFromCounts(category, candidate[0], candidate[1]),
        only(category),
      ).verdict,
    ).toBe(verdict);
  });

  test('a limit with decimals is exact too', () => {
    const rules = GateRules.parse({ must_pass: { a: 57.7 }, max_drop: 0.7 });
    const verdict = (a: number, b: number) =>
      suiteGate(
        [...resultsFromCounts('a', 500, 1000), ...resultsFromCounts('b', 900, 1000)],
        [...resultsFromCounts('a', a, 1000), ...resultsFromCounts('b', b, 1000)],
        rules,
      ).failures;
    expect([verdict(577, 893), verdict(576, 892)]).toEqual([[], ['a', 'b']]);
  });
});

describe('missing evidence', () => {
  const delivery = (baseline: Record<string, string>, candidate: Record<string, string>) =>
    suiteGate(runsOf('delivery', baseline), runsOf('delivery', candidate), only('delivery'));

  test('a case that the candidate lacks fails, and cannot be overridden', () => {
    const { failures, findings } = delivery({ easy: 'PPP', hard: 'FFF' }, { easy: 'PPP' });
    expect([failures, findings.some(isOverridable), findings[0].message]).toEqual([
      ['delivery'],
      false,
      expect.stringContaining('hard'),
    ]);
  });

  test('runs that were dropped, or cases that were added, hide no drop', () => {
    expect(delivery({ a: 'PPP' }, { a: 'P' }).verdict).toBe('inconclusive');
    expect(delivery({ a: 'PPP', b: 'FFF' }, { a: 'FFF', b: 'FFF', c: 'PPP', d: 'PPP' }).verdict).toBe('inconclusive');
  });

  test('a baseline that is unscored or empty does not make a candidate look good', () => {
    expect(delivery({ a: 'UUU', b: 'UUU' }, { a: 'PPP', b: 'FFF' }).verdict).toBe('inconclusive');
    expect(delivery({}, { a: 'PPP' }).verdict).toBe('inconclusive');
  });

  test('a must-pass or expected category with no runs is inconclusive', () => {
    const results = resultsFromCounts('allergens', 10, 10);
    expect(suiteGate(results, results, RULES)).toMatchObject({ verdict: 'inconclusive', failures: [] });
    expect(suiteGate(results, results, only('allergens'), ['delivery']).categories.delivery.verdict).toBe(
      'inconclusive',
    );
  });

  test('a category with the name of a built-in property is an ordinary one', () => {
    expect(
      suiteGate(resultsFromCounts('constructor', 99, 100), resultsFromCounts('constructor', 98, 100), only('delivery'))
        .verdict,
    ).toBe('pass');
  });
});

describe('for any results', () => {
  const run = fc.constantFrom(true, true, true, false, null);
  const rules = fc
    .record({ floor: fc.integer({ min: 0, max: 100 }), drop: fc.integer({ min: 0, max: 40 }) })
    .map(({ floor, drop }) => GateRules.parse({ must_pass: { a: floor }, max_drop: drop }));
  const pairs = fc.array(fc.tuple(fc.constantFrom('a', 'b'), run, run), { minLength: 1, maxLength: 8 });
  const sides = (rows: [string, boolean | null, boolean | null][]) =>
    [1, 2].map((side) =>
      rows.map(
        (row, at): RunResult => ({ caseId: `${at}`, category: row[0], run: 1, pass: row[side] as boolean | null }),
      ),
    );
  const check = (property: (baseline: RunResult[], candidate: RunResult[], rules: GateRules) => void) =>
    fc.assert(
      fc.property(pairs, rules, (rows, limits) => {
        property(...(sides(rows) as [RunResult[], RunResult[]]), limits);
      }),
      { seed: 20_270_102, numRuns: 500 },
    );

  function* completions(results: RunResult[]): Generator<RunResult[]> {
    const at = results.findIndex(({ pass }) => pass === null);
    if (at < 0) yield results;
    else for (const pass of [true, false]) yield* completions(results.with(at, { ...results[at], pass }));
  }

  test('a category is conclusive exactly when every way of filling in its unscored runs agrees', () => {
    expect.hasAssertions();
    check((baseline, candidate, limits) => {
      const filled = [...completions([...baseline, ...candidate])].map((all) =>
        suiteGate(all.slice(0, baseline.length), all.slice(baseline.length), limits),
      );
      for (const [name, { verdict }] of Object.entries(suiteGate(baseline, candidate, limits).categories)) {
        const outcomes = [...new Set(filled.map(({ categories }) => categories[name].verdict))];
        expect(verdict).toBe(outcomes.length === 1 ? outcomes[0] : 'inconclusive');
      }
    });
  });

  test('a worse run, a lost run or a stricter rule never makes it ship', () => {
    expect.hasAssertions();
    check((baseline, candidate, limits) => {
      if (suiteGate(baseline, candidate, limits).ship) return;
      const stricter = { ...limits, max_drop: limits.max_drop / 2, must_pass: { ...limits.must_pass, b: 0 } };
      expect(suiteGate(baseline, candidate, stricter).ship).toBe(false);
      for (const at of candidate.keys()) {
        expect(suiteGate(baseline, candidate.with(at, { ...candidate[at], pass: false }), limits).ship).toBe(false);
        expect(suiteGate(baseline, candidate.toSpliced(at, 1), limits).ship).toBe(false);
      }
    });
  });

  test('the order of the rows does not matter', () => {
    expect.hasAssertions();
    check((baseline, candidate, limits) =>
      expect(suiteGate(baseline.toReversed(), candidate.toReversed(), limits)).toEqual(
        suiteGate(baseline, candidate, limits),
      ),
    );
  });
});
