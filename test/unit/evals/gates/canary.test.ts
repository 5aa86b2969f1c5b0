import { describe, expect, test } from 'vitest';
import { measureCalls } from '../../../../evals/canary/arm-calls.ts';
import { canaryDataOf } from '../../../../evals/canary/gate-data.ts';
import type { Observation } from '../../../../evals/canary/observation.ts';
import { recentFindings } from '../../../../evals/canary/recent.ts';
import { categoryMix, type ServedCount, shrunkCategoryObjection } from '../../../../evals/canary/served.ts';
import { type CanaryGateOptions, canaryGate } from '../../../../evals/gates/canary.ts';
import { remediesOf } from '../../../../evals/gates/gate.ts';
import type { Call, CallEnding } from '../../../../traffic/call.ts';
import { CATEGORIES, smallSuite } from '../../../support/suite.ts';

const suite = smallSuite('http://127.0.0.1:1/v1');
const PASSED = { look: 1, outcome: 'pass', faulted: null, reached: null, unseen: null, count: 1, at: 1 } as const;
const REFUSED = { outcome: 'unseen', unseen: 'too_long' } as const;

type Own = (n: number) => Partial<Observation> | false;
const arm = (name: Observation['arm'], category: string, count: number, own: Own = () => ({})): Observation[] =>
  Array.from({ length: count }, (_, n) => ({ ...PASSED, arm: name, category, ...own(n) }));
const arms = (category: string, count: number, baseline?: Own, candidate = baseline) => [
  ...arm('baseline', category, count, baseline),
  ...arm('candidate', category, count, candidate),
];
const gate = (observations: Observation[], reading: Partial<CanaryGateOptions> = {}) =>
  canaryGate(canaryDataOf(observations, CATEGORIES), suite, { bar: 'final', ...reading });
const lifts = (findings: ReturnType<typeof gate>['findings']) =>
  findings.map(
    (one) => `${one.topic ?? one.category}: ${one.verdict === 'fail' ? 'fail' : remediesOf(one).join(' or ')}`,
  );
const costing = (costUsd: number) => ({ figures: { costUsd } });

/** The figures of a conversation whose calls ended like this. */
function ending(endings: CallEnding[], id = 'c'): Partial<Observation> {
  const all = endings.map((ending): Call => ({ id, at: 1, source: 'gateway', ending, request: { messages: [] } }));
  const calls = { id, all, readable: all, turns: [all], fault: undefined, errored: false };
  return { figures: measureCalls(calls, 'judged', undefined) };
}
const blockedIf = (blocked: boolean) => ending([blocked ? 'blocked' : 'answered']);

describe('policy blocks, which the judge may pass or never see,', () => {
  const every = (nth: number) => (n: number) => blockedIf(n % nth === 0);
  const first = (count: number) => (n: number) => blockedIf(n < count);
  test.for<[string, number, Own, Own, string[]]>([
    ['stop a candidate that gets many more', 200, every(100), every(6), ['fail']],
    [
      'stop one that gets them on every call, where every conversation has one',
      100,
      (n) => ending(['blocked', 'answered', 'answered'], `${n}`),
      (n) => ending(['blocked', 'blocked', 'blocked'], `${n}`),
      ['fail'],
    ],
    ['do not stop equal arms', 200, every(3), every(3), []],
    ['do not stop a candidate that got two', 10, first(0), first(2), []],
  ])('%s', ([, count, baseline, candidate, verdicts]) => {
    const { findings } = gate(arms('delivery', count, baseline, candidate), { closing: 0 });
    expect(findings.filter(({ message }) => message.includes('policy block')).map(({ verdict }) => verdict)).toEqual(
      verdicts,
    );
  });
});

describe('the canary gate', () => {
  test.for<[string, Observation[], string[]]>([
    [
      'a must-pass category that is all images waits for an approver, and not for traffic',
      [...arms('allergens', 100, () => ({ outcome: 'unseen', unseen: 'media' })), ...arms('delivery', 900)],
      ['unseen: override'],
    ],
    [
      'one that is also too small must grow first',
      [
        ...arms('allergens', 10, (n) => n % 2 === 0 && { outcome: 'unseen', unseen: 'media' }),
        ...arms('delivery', 900),
      ],
      ['allergens: traffic'],
    ],
    [
      'refusals in a must-pass category do not hide among those of a large one',
      [
        ...arms(
          'allergens',
          200,
          (n) => n < 2 && REFUSED,
          (n) => n < 38 && REFUSED,
        ),
        ...arms('delivery', 6000, (n) => n % 10 === 0 && REFUSED),
      ],
      ['too long: fail'],
    ],
    [
      'a few very dear conversations that double the bill',
      [
        ...arms('allergens', 100, () => costing(1)),
        ...arms(
          'delivery',
          100,
          () => costing(1),
          (n) => costing(n < 1 ? 200 : 1),
        ),
      ],
      ['cost: traffic or override'],
    ],
    [
      'users who leave often, in both arms alike',
      CATEGORIES.flatMap((name) =>
        arms(
          name,
          50,
          (n) => ({ figures: { abandoned: Number(n < 14) } }),
          (n) => ({ figures: { abandoned: Number(n < 16) } }),
        ),
      ),
      [],
    ],
    [
      'a category that both arms fail, in too few conversations to blame its rubric',
      [
        ...arms('allergens', 100),
        ...arm('baseline', 'delivery', 90, () => ({ outcome: 'fail' })),
        ...arm('candidate', 'delivery', 12, () => ({ outcome: 'fail' })),
      ],
      ['delivery: traffic or override'],
    ],
    [
      'a candidate that mends a category which the baseline always fails',
      [
        ...arms('allergens', 100),
        ...arms(
          'delivery',
          100,
          () => ({ outcome: 'fail' }),
          () => ({}),
        ),
      ],
      [],
    ],
  ])('%s', ([, observations, expected]) => {
    expect(lifts(gate(observations).findings)).toEqual(expected);
  });

  test('takes the unseen share of what was served, and not of a sample that was drawn level', () => {
    const sample = [...CATEGORIES.flatMap((name) => arms(name, 150)), ...arms('(none)', 50)];
    const served = (category: string | null, count: number, classified = false): ServedCount => ({
      arm: 'candidate',
      category,
      classified,
      textLost: false,
      count,
    });
    const mix = categoryMix(
      [served('allergens', 150), served('delivery', 200), served('(none)', 100, true), served(null, 550)],
      CATEGORIES,
    );
    expect([gate(sample).verdict, gate(sample, { mix }).findings[0].message]).toEqual([
      'pass',
      expect.stringContaining('in 65% of'),
    ]);
  });

  test("compares cost at the candidate's mix of categories", () => {
    const sample = [
      ...arm('baseline', 'allergens', 800, () => costing(10)),
      ...arm('candidate', 'allergens', 10, () => costing(11)),
      ...arm('baseline', 'delivery', 180, () => costing(1)),
      ...arm('candidate', 'delivery', 90, () => costing(1.1)),
    ];
    expect(gate(sample).cost?.increase).toBeCloseTo(10);
  });
});

test('a category of which the judge has classified more in one arm has not shrunk', () => {
  const rows = (name: ServedCount['arm'], classified: number, rest: number): ServedCount[] => [
    ...CATEGORIES.map((category) => ({ arm: name, category, classified: true, textLost: false, count: classified })),
    { arm: name, category: null, classified: false, textLost: false, count: rest },
  ];
  expect(
    shrunkCategoryObjection([...rows('baseline', 3000, 0), ...rows('candidate', 100, 900)], CATEGORIES),
  ).toBeUndefined();
});

describe('the switch reads the latest traffic alone', () => {
  const usual = (n: number) => ({ at: n + 1, ...costing(1 + (n % 3)) });
  const after = (count: number, baseline: Own, candidate = baseline) => [
    ...arms('delivery', 2400, usual),
    ...arms(
      'delivery',
      count,
      (n) => ({ ...usual(3000 + n), ...baseline(n) }),
      (n) => ({ ...usual(3000 + n), ...candidate(n) }),
    ),
  ];

  test.for<[string, Observation[], string[]]>([
    ['all is as it was', after(240, () => ({})), []],
    ['both arms have a bad hour', after(60, (n) => n % 2 === 0 && { outcome: 'fail' }), []],
    [
      'the candidate has one',
      after(
        15,
        () => ({}),
        (n) => n % 2 === 0 && { outcome: 'fail' },
      ),
      ['recent: traffic or override'],
    ],
    [
      'a content policy has begun to block it',
      after(
        15,
        () => ({}),
        () => blockedIf(true),
      ),
      ['recent: traffic or override'],
    ],
    ['the judge has begun to refuse everything', after(90, () => REFUSED), ['recently unseen: override']],
    [
      'the candidate has begun to cost three times as much',
      after(
        240,
        () => ({}),
        () => costing(6),
      ),
      ['recent cost: override'],
    ],
  ])('%s', ([, observations, expected]) => {
    expect(lifts(recentFindings(observations, suite.config))).toEqual(expected);
  });
});
