import { expect, test } from 'vitest';
import { measureCalls } from '../../../../evals/canary/arm-calls.ts';
import { canaryDataOf } from '../../../../evals/canary/gate-data.ts';
import type { Observation } from '../../../../evals/canary/observation.ts';
import { recentFindings } from '../../../../evals/canary/recent.ts';
import { canaryGate } from '../../../../evals/gates/canary.ts';
import type { Usage } from '../../../../providers/reply.ts';
import { smallSuite } from '../../../support/suite.ts';

const suite = smallSuite('http://127.0.0.1:1/v1');
const PRICE = { input: 2, output: 8, cached_input: 0.2, cache_write: 2.5 };
const DEARER = { input: 3, output: 12, cached_input: 0.3, cache_write: 3.75 };

const PLAIN = { input: 10_000, output: 100 };
const READ = { ...PLAIN, cachedInput: 9000 };
const WRITTEN = { ...PLAIN, cacheWrite: 9000 };
const oneIn = (every: number, hit: Usage, miss: Usage) => (n: number) => [n % every ? miss : hit];

interface Side {
  usages: (n: number) => Usage[];
  price?: object;
}
const WARM: Side = { usages: oneIn(20, WRITTEN, READ) };
const COLD: Side = { usages: oneIn(4, READ, WRITTEN) };

function observe(arm: Observation['arm'], { usages, price = PRICE }: Side, share: number, at = 0): Observation[] {
  return Array.from({ length: 240 }, (_, n) => {
    const all = usages(n).map((usage) => ({ usage, request: { messages: [] }, reply: { content: 'Yes.' } }));
    const figures = { ...measureCalls({ id: `${n}`, all, turns: [all] }, 'judged', price), trafficShare: share };
    const graded = { outcome: 'pass', faulted: null, reached: null, unseen: null } as const;
    return { ...graded, look: 1, count: 1, at: at + n, arm, category: 'delivery', figures };
  });
}

function gateOf(baseline: Side, candidate: Side, share = 0.05) {
  const observations = [...observe('baseline', baseline, 1 - share), ...observe('candidate', candidate, share)];
  const gate = canaryGate(canaryDataOf(observations, ['delivery']), suite, { bar: 'final' });
  return { ...gate, objection: gate.findings.find(({ topic }) => topic === 'cost')?.message };
}

test.for<[string, Side, Side]>([
  ['pays to write its cache', WARM, COLD],
  ['writes it for nothing', { usages: () => [READ] }, { usages: oneIn(4, READ, PLAIN) }],
  ['misses only on the first call', { usages: () => [READ, READ, READ] }, { usages: () => [WRITTEN, READ, READ] }],
])('an equal model on a small arm that %s is not stopped for cost', ([, baseline, candidate]) => {
  const { cost, objection } = gateOf(baseline, candidate);
  expect(objection).toBeUndefined();
  expect(Math.abs(cost.increase)).toBeLessThan(25);
  expect(cost.cache).toMatchObject({ colder: 'candidate' });
  expect(cost.cache.billedIncrease).toBeGreaterThan(100);
});

test.for<[string, Side, Side, number?]>([
  ['is dearer, and as cold', WARM, { ...COLD, price: DEARER }],
  ['reasons for longer, and is as cold', WARM, { usages: (n) => [{ ...COLD.usages(n)[0], output: 600 }] }],
  ['never caches', WARM, { usages: () => [PLAIN] }],
  ['writes to its cache and never reads it', WARM, { usages: () => [WRITTEN] }],
  ['reads it too rarely for more traffic to mend', WARM, { usages: oneIn(120, READ, PLAIN) }],
  ['caches only a short prefix', WARM, { usages: oneIn(2, { ...PLAIN, cachedInput: 1024 }, PLAIN) }],
  ['has a smaller discount', WARM, { ...COLD, price: { ...PRICE, cached_input: 1 } }],
  ['is colder with half of the traffic', WARM, COLD, 0.5],
  ['is dearer, where the baseline has the small, cold arm', COLD, { ...WARM, price: DEARER }, 0.9],
])('a model that %s is stopped for cost', ([, baseline, candidate, share]) => {
  expect(gateOf(baseline, candidate, share).objection).toMatch(/^A conversation costs \d+% more/);
});

test('a model that never caches is told so', () => {
  const { cost, objection } = gateOf({ usages: () => [READ] }, { usages: () => [PLAIN] });
  expect(objection).toMatch(/The candidate read 0% of its input from the cache, and the baseline 90%/);
  expect(cost.cache.colder).toBeUndefined();
});

test.for<[string, Side, string[]]>([
  ['a cache that has gone cold', COLD, []],
  ['one that has stopped working', { usages: () => [PLAIN] }, ['recent cost']],
])('the switch, after %s', ([, lately, topics]) => {
  const observations = [0, 1000].flatMap((at) => [
    ...observe('baseline', WARM, 0.95, at),
    ...observe('candidate', at ? lately : WARM, 0.05, at),
  ]);
  expect(recentFindings(observations, suite.config).map(({ topic }) => topic)).toEqual(topics);
});

test('each call is priced by the length of its own prompt, and an import by the mean of its calls', () => {
  const price = { input: 1, output: 0, tiers: [{ above: 100_000, input: 5, output: 0 }] };
  const costOf = (...inputs: number[]) =>
    observe('candidate', { price, usages: () => inputs.map((input) => ({ input, output: 0 })) }, 1)[0].figures.costUsd;
  expect(costOf(50_000, 140_000)).toBeCloseTo(0.75, 6);
  expect(costOf(190_000, 0)).toBeCloseTo(0.19, 6);
});
