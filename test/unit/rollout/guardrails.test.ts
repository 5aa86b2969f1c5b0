import { describe, expect, test } from 'vitest';
import { deadlinesDiffer, deadlinesFrom } from '../../../evals/canary/deadlines.ts';
import { type Random, seeded } from '../../../examples/simulator/random.ts';
import { isProbeDue, probesConfirm, recentProbes } from '../../../rollout/guardrails/after-switch.ts';
import { type Breach, type ConversationHealth, findBreach, needsProbe } from '../../../rollout/guardrails/breaches.ts';
import type { CallFacts } from '../../../traffic/call.ts';
import { summariseConversation } from '../../../traffic/conversation.ts';

const HOUR = 3_600_000;
const NOW = 10 * HOUR;
const HEALTHY = {
  fault: null,
  blocked: false,
  abandoned: false,
  late: false,
  slowestMs: 1000,
  slowestFirstTokenMs: 200,
};

const served = (count: number, fields: Partial<ConversationHealth> = {}): ConversationHealth[] =>
  Array.from({ length: count }, () => ({ beganAt: NOW, at: NOW, ...HEALTHY, ...fields }));

/** So many of `all` conversations are like this, and the rest are healthy. */
const some = (count: number, all: number, fields: Partial<ConversationHealth>) => [
  ...served(count, fields),
  ...served(all - count),
];

const breach = (baseline: ConversationHealth[], candidate: ConversationHealth[], slowerBy = 3) =>
  findBreach({ baseline, candidate }, NOW, { slowerBy, switched: false });

describe('traffic', () => {
  test.for<[string, ConversationHealth[], ConversationHealth[], Breach['topic'] | undefined]>([
    ['errors', served(190), served(6, { fault: 'error' }), 'errors'],
    ['rejected requests', served(190), served(6, { fault: 'rejected' }), 'errors'],
    ['policy blocks', served(190), served(6, { blocked: true }), 'policy blocks'],
    ['far more policy blocks', some(40, 1900, { blocked: true }), some(30, 100, { blocked: true }), 'policy blocks'],
    ['policy blocks on both', some(570, 1900, { blocked: true }), some(35, 100, { blocked: true }), undefined],
    ['two policy blocks at low traffic', served(2000), served(2, { blocked: true }), undefined],
    ['empty replies', served(950), some(15, 50, { fault: 'empty' }), 'answers'],
    ['invalid tool arguments', served(190), served(8, { fault: 'invalid_tool_arguments' }), 'answers'],
    ['abandoned calls', some(5, 190, { abandoned: true }), served(10, { abandoned: true }), 'abandoned'],
    ['late answers', served(190), served(6, { late: true }), 'latency'],
    ['slow replies', served(190), served(10, { slowestMs: 4000 }), 'latency'],
    ['20 times as long on 40% of requests', served(475), some(10, 25, { slowestMs: 20_000 }), 'latency'],
    ['20 times as long on 5% of requests', served(2000), some(25, 500, { slowestMs: 20_000 }), 'latency'],
    [
      'a slow first token in a reply that is no slower',
      served(190),
      served(10, { slowestFirstTokenMs: 900 }),
      'latency',
    ],
    [
      'a sudden break after good hours',
      served(1900),
      [...served(8, { fault: 'error' }), ...served(1000, { at: NOW - HOUR })],
      'errors',
    ],
    [
      'errors over hours, beside slowness just now',
      [...served(190), ...served(190, { at: NOW - HOUR })],
      [...served(10, { slowestMs: 4000 }), ...served(10, { fault: 'error', at: NOW - HOUR })],
      'errors',
    ],
    ['an outage of both arms', served(190, { fault: 'error' }), served(10, { fault: 'error' }), undefined],
    ['a partial outage of both', some(950, 1900, { fault: 'error' }), some(60, 100, { fault: 'error' }), undefined],
    [
      'both arms hang',
      served(190, { abandoned: true, late: true }),
      served(10, { abandoned: true, late: true }),
      undefined,
    ],
    ['users who often press stop', some(570, 1900, { abandoned: true }), some(40, 100, { abandoned: true }), undefined],
    ['calls that are long on both', some(380, 1900, { late: true }), some(25, 100, { late: true }), undefined],
    ['a slow hour in both', served(190, { slowestMs: 9000 }), served(10, { slowestMs: 9000 }), undefined],
    ['two unlucky conversations', served(190), served(2, { fault: 'cut_off' }), undefined],
    ['a tail that is at its limit and not clearly past it', served(2000), some(6, 100, { slowestMs: 3100 }), undefined],
    ['30 ms against 5', served(190, { slowestMs: 5 }), served(100, { slowestMs: 30 }), undefined],
    ['no baseline', [], served(100, { slowestMs: 9000, late: true }), undefined],
    ['no traffic', [], [], undefined],
  ])('%s', ([, baseline, candidate, topic]) => {
    expect(breach(baseline, candidate)?.topic).toBe(topic);
  });

  test('a raised ratio allows a model that is slow by design', () => {
    const slow = served(100, { slowestMs: 15_000, slowestFirstTokenMs: 3500 });
    expect([3, 20].map((ratio) => breach(served(1900), slow, ratio)?.topic)).toEqual(['latency', undefined]);
  });
});

test('a conversation is summed up by its slowest call on its arm, and a timeout hides no fault', () => {
  const inCanary = { rolloutId: 'r', arm: 'candidate' } as const;
  const calls: Partial<CallFacts>[] = [
    { arm: 'baseline', ending: 'abandoned', latencyMs: 90_000 },
    { ...inCanary, fault: 'timeout', covered: true, late: true, latencyMs: 2100 },
    { ...inCanary, streamed: true, firstTokenMs: 300, latencyMs: 8000 },
    { ...inCanary, fault: 'error', covered: true, latencyMs: 60_000 },
  ];
  const facts = calls.map(
    (call, at): CallFacts => ({ id: `${at}`, at, source: 'gateway', api: 'chat', ending: 'answered', ...call }),
  );
  expect(summariseConversation('shop', 'c', facts.slice(0, 3)).fault).toBeUndefined();
  expect(summariseConversation('shop', 'c', facts)).toMatchObject({
    fault: 'error',
    late: true,
    abandoned: false,
    slowestMs: 8000,
    slowestWholeMs: 2100,
    slowestFirstTokenMs: 300,
  });
});

test.for<[string, Partial<CallFacts>, boolean]>([
  ['on its arm counts', {}, true],
  ['before the canary does not count', { rolloutId: undefined, arm: 'baseline' }, false],
  ["of the baseline's answer in the candidate's place does not count", { fault: 'timeout', covered: true }, false],
])('a policy block %s', ([, facts, blocked]) => {
  const call = { source: 'gateway', rolloutId: 'r', arm: 'candidate' } as const;
  const calls: CallFacts[] = [
    { ...call, id: '0', at: 0, ending: 'blocked', ...facts },
    { ...call, id: '1', at: 1, ending: 'answered' },
  ];
  expect(summariseConversation('shop', 'c', calls).blocked).toBe(blocked);
});

test.for<[string, ConversationHealth[], number, boolean]>([
  ['a quiet minute', served(1, { at: NOW - 61_000 }), 120, true],
  ['no traffic', [], 120, true],
  ['an error', served(1, { fault: 'error' }), 20, true],
  ['a late answer', served(1, { late: true }), 20, true],
  ['a minute of calls that the app gave up on', served(5, { abandoned: true }), 120, true],
  ['an answer', served(1), 120, false],
  ['a quiet minute with a recent trial', served(1, { at: NOW - 61_000 }), 20, false],
])('a trial after %s', ([, candidate, triedSecondsAgo, needed]) => {
  expect(needsProbe(candidate, NOW - 1000 * triedSecondsAgo, NOW)).toBe(needed);
});

describe('deadlines', () => {
  const timed = (count: number, slowestWholeMs: number | null, slowestFirstTokenMs: number | null) =>
    Array.from({ length: count }, () => ({ slowestWholeMs, slowestFirstTokenMs }));
  const suite = (p95: number) => ({ step: 'suite', gate: { releases: { candidate: { latencyMs: { p95 } } } } });
  const shadow = (candidate: number) => ({ step: 'shadow', gate: { latencyMs: { candidate } } });

  test.for<[string, ReturnType<typeof timed>, number, object[], [streamed: number, whole: number]]>([
    ['leave an app that waits 3 s time for a quick baseline', timed(100, 40, 20), 3, [suite(50)], [2000, 2000]],
    ['keep streams apart', [...timed(50, 9000, null), ...timed(50, null, 1000)], 3, [], [3000, 27_000]],
    ['follow the long calls of a few', [...timed(97, 500, null), ...timed(3, 20_000, null)], 3, [], [2000, 60_000]],
    ['do not follow one outlier', [...timed(199, 1000, null), ...timed(1, 90_000, null)], 3, [], [2000, 3000]],
    ['honour a raised ratio', timed(100, 2000, 500), 30, [], [15_000, 60_000]],
    ['allow for what the suite showed', timed(100, 40, 20), 3, [suite(20_000), shadow(100)], [60_000, 60_000]],
    ['allow for what the shadow showed', timed(100, 40, 20), 3, [suite(100), shadow(8000)], [40_000, 40_000]],
    [
      'need no figures',
      [],
      3,
      [
        { step: 'suite', gate: {} },
        { step: 'shadow', gate: {} },
      ],
      [2000, 2000],
    ],
  ])('%s', ([, baseline, ratio, evidence, [streamed, whole]]) => {
    expect(deadlinesFrom(baseline, ratio, evidence as never)).toEqual({ streamed, whole });
  });

  test('are stored again only when one has moved by a tenth', () => {
    const from = { streamed: 2000, whole: 9000 };
    expect([8000, 8500, 9500, 10_000].map((whole) => deadlinesDiffer(from, { ...from, whole }))).toEqual([
      true,
      false,
      false,
      true,
    ]);
  });
});

/** Log-normal, and one call in fifty stalls for a time with no finite variance. */
function heavyTailed(random: Random, median: number) {
  const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  return median * Math.exp(0.8 * normal) * (random() < 0.02 ? 3 / (1 - random()) ** (1 / 1.5) : 1);
}

describe('simulated heavy-tailed traffic', () => {
  /** Conversations of one to four calls, in an app that waits a minute. */
  const traffic = (random: Random, count: number, times: () => number) =>
    Array.from({ length: count }, () => {
      let ms = 0;
      for (let calls = Math.ceil(4 * random()); calls > 0; calls--)
        ms = Math.max(ms, times() * heavyTailed(random, 1500));
      const [abandoned, slowestMs] = [ms > 60_000, Math.min(ms, 60_000)];
      return {
        beganAt: NOW,
        at: NOW,
        fault: null,
        blocked: false,
        late: false,
        abandoned,
        slowestMs,
        slowestWholeMs: slowestMs,
        slowestFirstTokenMs: null,
      };
    });

  const rolledBack = (runs: number, sizes: [number, number], times: (random: Random) => number) => {
    const random = seeded(`guardrails ${sizes.join()}`);
    return Array.from({ length: runs }).filter(() => {
      const arms = [traffic(random, sizes[0], () => 1), traffic(random, sizes[1], () => times(random))];
      const { whole } = deadlinesFrom(arms[0], 3, []);
      for (const one of arms.flat()) one.late = one.slowestMs > whole;
      return breach(arms[0], arms[1]);
    }).length;
  };

  test.for<[number, number]>([
    [20, 500],
    [380, 20],
    [2000, 100],
    [2000, 2000],
  ])('with %d and %d conversations stops neither an equal candidate nor one twice as slow', (sizes) => {
    expect([rolledBack(15, sizes, () => 1), rolledBack(15, sizes, () => 2)]).toEqual([0, 0]);
  });

  test('stops one that takes 20 times as long on 40% of requests', () => {
    expect(rolledBack(40, [1140, 60], (random) => (random() < 0.4 ? 20 : 1))).toBeGreaterThanOrEqual(38);
  });

  const SLOW: Breach = { topic: 'latency', message: '' };
  const gaveUp = (share: number): Breach => ({ topic: 'abandoned', message: '', gaveUp: { share, afterMs: 3000 } });

  /** Seconds until pairs bear out a breach that lasts an hour, as a worker would make them. */
  function confirmedAfter(found: Breach, old: () => number, current: () => number) {
    let pairs: Parameters<typeof recentProbes>[0] = [];
    for (let now = 0; now < HOUR; now += 5000) {
      pairs = recentProbes(pairs, now);
      if (!isProbeDue(found, pairs, now)) continue;
      pairs.push({ at: now, baseline: old(), candidate: current() });
      if (probesConfirm(found, pairs, 3)) return now / 1000;
    }
    return Infinity;
  }
  const random = seeded('after the switch');
  const taking = (median: number) => () => heavyTailed(random, median);
  const hangs = (share: number) => () => (random() < share ? Infinity : heavyTailed(random, 300));

  test.for<[string, Breach, () => number, () => number]>([
    ['a slow hour at the provider', SLOW, taking(4000), taking(4000)],
    ['longer requests from the app', SLOW, taking(300), taking(600)],
    ['a slow hour in which the app gives up', gaveUp(0.6), taking(3000), taking(3000)],
    ['an outage that hangs a third of calls', gaveUp(0.5), hangs(1 / 3), hangs(1 / 3)],
  ])('after the switch, %s rolls nothing back', ([, found, old, current]) => {
    expect(Math.min(...Array.from({ length: 20 }, () => confirmedAfter(found, old, current)))).toBe(Infinity);
  });

  test.for<[string, Breach, () => number, number]>([
    ['is 20 times as slow', SLOW, taking(6000), 120],
    ['is so on 40% of requests', SLOW, () => taking(random() < 0.4 ? 6000 : 300)(), 900],
    ['hangs on follow-ups, and on no trial', gaveUp(0.5), taking(300), 300],
  ])('after the switch, a release that %s is rolled back', ([, found, current, medianSeconds]) => {
    const times = Array.from({ length: 21 }, () => confirmedAfter(found, taking(300), current)).sort((a, b) => a - b);
    expect(times[10]).toBeLessThanOrEqual(medianSeconds);
  });
});
