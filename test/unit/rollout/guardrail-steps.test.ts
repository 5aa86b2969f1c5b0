import { describe, expect, test } from 'vitest';
import type { Breach, ConversationHealth } from '../../../rollout/guardrails/breaches.ts';
import {
  type GuardrailReading,
  type GuardrailState,
  type ProbeResult,
  stepGuardrails,
  type TrafficReading,
} from '../../../rollout/guardrails/state-machine.ts';

const [SECOND, MINUTE] = [1000, 60_000];
const NOW = 600 * MINUTE;
const HEALTHY = {
  beganAt: NOW,
  at: NOW,
  fault: null,
  blocked: false,
  abandoned: false,
  late: false,
  slowestMs: 1000,
  slowestFirstTokenMs: 200,
};

const conversations = (count: number, fields: Partial<ConversationHealth> = {}) =>
  Array.from({ length: count }, (_, at) => ({ ...HEALTHY, id: `c${at}`, ...fields }));
const canary = (candidate: ReturnType<typeof conversations>, baseline = conversations(200)): TrafficReading => ({
  kind: 'traffic',
  switched: false,
  arms: { baseline, candidate },
  slowerBy: 3,
});
const switched = (candidate: ReturnType<typeof conversations>): TrafficReading => ({
  ...canary(candidate),
  switched: true,
});

const ANSWERED: ProbeResult = { outcome: 'answered', ms: 500 };
const FAILED: ProbeResult = { outcome: 'failed' };
const THROTTLED: ProbeResult = { outcome: 'throttled' };

/** Unless the row says otherwise, the candidate has just been probed. */
function step(state: Partial<GuardrailState>, reading: GuardrailReading) {
  const result = stepGuardrails({ probedAt: NOW, pairs: [], ...state }, reading, NOW);
  const actions = result.actions.map((action) =>
    action.kind === 'probe' && action.like ? `probe:${action.like}` : action.kind,
  );
  return { ...result.state, actions: actions.join(' ') };
}

describe('a reading of traffic', () => {
  const errors = conversations(10, { fault: 'error' });
  const slow = conversations(20, { slowestMs: 20_000 });
  const pairs = (count: number, at: number) =>
    Array.from({ length: count }, () => ({ at, baseline: 500, candidate: 500 }));

  // biome-ignore format: a table
  test.for<[string, Partial<GuardrailState>, TrafficReading, actions: string]>([
    ['a healthy canary', { probedAt: 0 }, canary(conversations(10)), 'refresh_deadlines'],
    ['a canary with errors', {}, canary(errors), 'roll_back'],
    ['an outage of both arms', {}, canary(errors, conversations(200, { fault: 'error' })), 'refresh_deadlines'],
    ['a canary that has been quiet for under a minute', { probedAt: NOW - 59 * SECOND }, canary([]), 'refresh_deadlines'],
    ['a canary that has been quiet for a minute', { probedAt: NOW - MINUTE }, canary([]), 'refresh_deadlines probe'],
    ['one error', { probedAt: NOW - 10 * SECOND }, canary(errors.slice(0, 1)), 'refresh_deadlines probe:c0'],
    ['a candidate that failed its last probe', { failingSince: NOW }, canary(conversations(10)), 'refresh_deadlines probe'],
    ['a healthy switch', {}, switched(conversations(10)), ''],
    ['a quiet switch', { probedAt: NOW - MINUTE }, switched([]), 'probe'],
    ['errors after a switch', {}, switched(errors), 'compare'],
    ['errors from before the baseline was seen to be up', { baselineUpSince: NOW - MINUTE }, switched(conversations(10, { fault: 'error', beganAt: NOW - 2 * MINUTE })), ''],
    ['slowness after a switch', { pairs: pairs(59, NOW) }, switched(slow), 'compare'],
    ['slowness that many probes have not confirmed', { pairs: pairs(60, NOW) }, switched(slow), ''],
    ['the same, half a minute later', { pairs: pairs(60, NOW - 30 * SECOND) }, switched(slow), 'compare'],
  ])('with %s', ([, state, reading, actions]) => {
    expect(step(state, reading)).toEqual({ probedAt: NOW, pairs: [], ...state, actions });
  });
});

describe('a comparison after the switch', () => {
  const up = { baselineUpSince: NOW - MINUTE };
  const slower = Array.from({ length: 30 }, () => ({ at: NOW - MINUTE, baseline: 500, candidate: 9000 }));

  type Row = [
    string,
    Partial<GuardrailState>,
    Breach['topic'],
    baseline: ProbeResult,
    candidate: ProbeResult,
    actions: string,
    upSince: number | undefined,
    pairs: number,
  ];
  // biome-ignore format: a table
  test.for<Row>([
    ['first shows that the baseline is up', {}, 'errors', ANSWERED, FAILED, '', NOW, 1],
    ['confirms errors once it is known to be', up, 'errors', ANSWERED, ANSWERED, 'roll_back', NOW - MINUTE, 1],
    ['shows that afresh after ten minutes', { baselineUpSince: NOW - 10 * MINUTE }, 'errors', ANSWERED, FAILED, '', NOW, 1],
    ['blames no outage on the candidate', up, 'errors', FAILED, FAILED, '', undefined, 1],
    ['takes two throttled probes for an outage', up, 'errors', THROTTLED, THROTTLED, '', undefined, 0],
    ['ignores a throttled baseline', up, 'errors', THROTTLED, FAILED, '', NOW - MINUTE, 0],
    ['does not confirm slowness with one pair', up, 'latency', ANSWERED, FAILED, '', NOW - MINUTE, 1],
    ['confirms slowness with many', { ...up, pairs: slower }, 'latency', ANSWERED, FAILED, 'roll_back', NOW - MINUTE, 31],
    ['forgets old pairs', { ...up, pairs: slower.map((pair) => ({ ...pair, at: NOW - 30 * MINUTE })) }, 'latency', ANSWERED, FAILED, '', NOW - MINUTE, 1],
    ['goes on to a probe that is due', { failingSince: NOW }, 'latency', ANSWERED, FAILED, 'probe', NOW, 1],
  ])('%s', ([, state, topic, baseline, candidate, actions, upSince, pairs]) => {
    const next = step(state, { kind: 'comparison', traffic: switched([]), breach: { topic, message: '' }, baseline, candidate });
    expect([next.actions, next.baselineUpSince, next.pairs.length]).toEqual([actions, upSince, pairs]);
  });
});

describe('a probe of the candidate', () => {
  // Times are in seconds before now, and the previous probe was 5 seconds ago.
  type Row = [
    string,
    failingFor: number | undefined,
    candidate: ProbeResult,
    baseline: ProbeResult | undefined,
    took: number,
    actions: string,
    thenFailingFor: number | undefined,
  ];
  // biome-ignore format: a table
  test.for<Row>([
    ['that is answered clears it', 60, ANSWERED, undefined, 0, '', undefined],
    ['that the baseline fails too clears it', 60, FAILED, FAILED, 0, '', undefined],
    ['that it alone fails starts the clock', undefined, FAILED, ANSWERED, 0, '', 0],
    ['that hangs once is not enough', undefined, FAILED, ANSWERED, 90, '', 0],
    ['that fails for under half a minute is not enough', 29, FAILED, ANSWERED, 0, '', 29],
    ['that fails for half a minute rolls it back', 30, FAILED, ANSWERED, 0, 'roll_back', 30],
    ['counts the time that it hung', 15, FAILED, ANSWERED, 15, 'roll_back', 15],
    ['that is throttled stops the clock', 60, THROTTLED, undefined, 0, '', 55],
    ['whose baseline is throttled stops the clock', 60, FAILED, THROTTLED, 0, '', 55],
    ['that is throttled starts no clock', undefined, THROTTLED, undefined, 0, '', undefined],
  ])('%s', ([, failingFor, candidate, baseline, took, actions, thenFailingFor]) => {
    const ago = (seconds?: number) => (seconds === undefined ? undefined : NOW - seconds * SECOND);
    const state = { probedAt: NOW - 5 * SECOND, failingSince: ago(failingFor) };
    expect(step(state, { kind: 'probe', candidate, baseline, tookMs: took * SECOND })).toEqual({
      actions, probedAt: NOW, failingSince: ago(thenFailingFor), pairs: [],
    });
  });
});
