import { describe, expect, test } from 'vitest';
import { gapObjection, splitObjection } from '../../../evals/canary/conditions.ts';
import { breachOf, needsTrial, type Served } from '../../../evals/canary/guardrails.ts';

const HOUR = 3_600_000;

test.for([
  [{ baseline: 9500, candidate: 500 }, 5, false],
  [{ baseline: 9300, candidate: 700 }, 5, false],
  [{ baseline: 17, candidate: 3 }, 5, false],
  [{ baseline: 0, candidate: 0 }, 5, false],
  [{ baseline: 7000, candidate: 3000 }, 5, true],
  [{ baseline: 1000, candidate: 0 }, 5, true],
  [{ baseline: 0, candidate: 100 }, 50, true],
] as const)('a split of %j at %d%% is far off: %s', ([served, percent, far]) => {
  const arm = (conversations: number) => ({ conversations, textLost: 0 });
  expect(
    splitObjection({ baseline: arm(served.baseline), candidate: arm(served.candidate) }, percent) !== undefined,
  ).toBe(far);
});

test.for([
  ['traffic that stops after an hour', 168, { first: 0, last: 1, longestGap: 0.1 }, true],
  ['a weekend in a week', 168, { first: 0, last: 168, longestGap: 62 }, false],
  ['a weekend in three days', 72, { first: 0, last: 72, longestGap: 62 }, true],
  ['traffic that starts on the last day', 168, { first: 144, last: 168, longestGap: 1 }, true],
] as const)('%s leaves a gap', ([, hours, { first, last, longestGap }, gap]) => {
  const judged = { first: first * HOUR, last: last * HOUR, longestGap: longestGap * HOUR };
  expect(gapObjection({ from: 0, to: hours * HOUR, judged }, HOUR) !== undefined).toBe(gap);
});

describe('guardrails', () => {
  const NOW = 10 * HOUR;
  const served = (count: number, fields: Partial<Served> = {}): Served[] =>
    Array.from({ length: count }, () => ({ beganAt: NOW, at: NOW, fault: null, latencyMs: 1000, ...fields }));
  const topic = (baseline: Served[], candidate: Served[]) =>
    breachOf({ baseline, candidate }, NOW, { slowerBy: 3, before: false })?.topic;

  test.for([
    ['errors', served(190), served(6, { fault: 'error' }), 'errors'],
    ['rejected requests', served(190), served(6, { fault: 'rejected' }), 'errors'],
    ['empty replies', served(950), [...served(35), ...served(15, { fault: 'empty' })], 'answers'],
    ['invalid tool arguments', served(190), served(8, { fault: 'invalid_tool_arguments' }), 'answers'],
    ['slow replies', served(190), served(10, { latencyMs: 4000 }), 'latency'],
    [
      'a sudden break after good hours',
      served(1900),
      [...served(8, { fault: 'error' }), ...served(1000, { at: NOW - HOUR })],
      'errors',
    ],
    ['an outage of both arms', served(190, { fault: 'error' }), served(10, { fault: 'error' }), undefined],
    [
      'a partial outage of both',
      [...served(950), ...served(950, { fault: 'error' })],
      [...served(40), ...served(60, { fault: 'error' })],
      undefined,
    ],
    ['a slow hour in both', served(190, { latencyMs: 9000 }), served(10, { latencyMs: 9000 }), undefined],
    ['two unlucky conversations', served(190), served(2, { fault: 'cut_off' }), undefined],
    ['30 ms against 5', served(190, { latencyMs: 5 }), served(100, { latencyMs: 30 }), undefined],
    ['no traffic', [], [], undefined],
  ] as const)('%s', ([, baseline, candidate, breach]) => {
    expect(topic([...baseline], [...candidate])).toBe(breach);
  });

  test('ask the candidate directly after an error or a quiet minute, and not while it is answering', () => {
    const [quiet, answering, failed] = [served(1, { at: NOW - 61_000 }), served(1), served(1, { fault: 'error' })];
    const asks = [quiet, answering, failed, []].map(([latest]) => needsTrial(latest, NOW - 120_000, NOW));
    expect([...asks, needsTrial(quiet[0], NOW - 20_000, NOW)]).toEqual([true, false, true, true, false]);
  });
});
