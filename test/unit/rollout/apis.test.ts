import { expect, test } from 'vitest';
import { assistantRelease } from '../../../project/schema/suite.ts';
import { findInconsistencies } from '../../../project/validate/consistency.ts';
import { suiteWarnings } from '../../../project/validate/warnings.ts';
import { apiRefusal, bridgeWarnings } from '../../../rollout/start/apis.ts';
import type { Conversation } from '../../../traffic/conversation.ts';
import { smallSuite } from '../../support/suite.ts';

const [OLD, NEW] = ['old-2026-06', 'new-2026-10'];
const BRIDGED = { api: 'responses' };

function suiteWith(models: object, config: object = {}) {
  const url = 'http://127.0.0.1:9';
  return smallSuite(url, config, { models: { providers: { main: { base_url: url } }, models } });
}

function trafficOf(calls: object[], routeAsked = false) {
  const conversations = calls.map((facts) => {
    const call = { source: 'gateway', api: 'chat', ending: 'answered', request: { messages: [] }, ...facts };
    return { source: call.source, calls: [call] } as unknown as Conversation;
  });
  return { conversations, routeAsked };
}

const sending = (params: object) => ({ request: { messages: [], ...params } });
const dropping = (...drop: string[]) => ({ ...BRIDGED, params: { drop } });
const IMPORTED = { source: 'json', api: undefined };

// biome-ignore format: a table
test.each<[string, object, object, object[], boolean, RegExp | undefined]>([
  ['a model that follows the app', {}, { request: { stop: 'END' } }, [{ api: 'messages' }, sending({ seed: 1 })], true, undefined],
  ['the bridge', BRIDGED, { request: { n: 1, temperature: 0 } }, [sending({ presence_penalty: 0 }), { api: 'responses' }], false, undefined],
  ["a parameter in the suite's request", BRIDGED, { request: { stop: 'END' } }, [], false, /"request" has stop.*drop: \[stop\]/],
  ["a parameter in the model's rules", { ...BRIDGED, params: { set: { seed: 1 } } }, {}, [], false, /set seed, .*Change its params\.set/],
  ['parameters in traffic', BRIDGED, {}, [sending({ seed: 1 }), { choices: 2 }, { uncarried: ['logprobs', 'messages.name'] }, {}], false, /In 3 of the last 4 conversations the app sends seed, n, logprobs, messages\.name,/],
  ['parameters that are dropped', dropping('stop', 'seed', 'logprobs', 'messages.name'), { request: { stop: 'END' } }, [sending({ seed: 1 }), { uncarried: ['logprobs', 'messages.name'] }], false, undefined],
  ['a token limit that a rule raises', { ...BRIDGED, params: { set: { max_tokens: 16 } } }, {}, [{ ...sending({ max_tokens: 1 }), uncarried: ['max_tokens'] }], false, undefined],
  ["another API than the suite's", { api: 'messages' }, {}, [], false, /on Messages, and the app speaks Chat Completions/],
  ['the bridge in reverse', { api: 'chat' }, { api: 'responses' }, [], false, /on Chat Completions, and the app speaks Responses/],
  ['traffic on another API', BRIDGED, {}, [{}, { api: 'messages' }], false, /speaks Messages.*1 of the last 2/],
  ['a failed call on another API', BRIDGED, {}, [{ api: 'messages', ending: 'error' }], false, undefined],
  ['imports that name no API', { api: 'messages' }, { api: 'messages' }, [IMPORTED], false, undefined],
  ['an app that sends traces', BRIDGED, {}, [{}, { source: 'otlp' }], false, /Only the gateway translates/],
  ['an app on the route client', BRIDGED, {}, [IMPORTED], true, /Only the gateway translates/],
  ['an app on the route client that sends nothing', BRIDGED, {}, [], true, /Only the gateway translates/],
  ['an app on the route client and on Responses', BRIDGED, { api: 'responses' }, [IMPORTED], true, undefined],
  ['an app on the gateway with imported history', BRIDGED, {}, [{}, IMPORTED], false, undefined],
])('the refusal for %s', (_name, listed, config, calls, routeAsked, expected) => {
  const suite = suiteWith({ [NEW]: listed }, config);
  const refusal = apiRefusal(suite.config, assistantRelease(suite, NEW), trafficOf(calls, routeAsked));
  expect(refusal ?? 'none').toMatch(expected ?? /^none$/);
});

test('an app that asked for the route, and whose traffic all comes through the gateway, is only warned', () => {
  const suite = suiteWith({ [NEW]: BRIDGED });
  const given = [suite.config, assistantRelease(suite, NEW), trafficOf([{}], true)] as const;
  expect([apiRefusal(...given), bridgeWarnings(...given)]).toEqual([undefined, [expect.stringContaining('route')]]);
});

test("the files are invalid if the suite's own model cannot take its requests, and warn of another listed model", () => {
  const config = { request: { seed: 1 } };
  expect([...findInconsistencies(suiteWith({ [OLD]: BRIDGED }, config))]).toMatchObject([
    { path: ['config', 'assistant_model'], message: expect.stringContaining('drop: [seed]') },
  ]);
  const suite = suiteWith({ [NEW]: BRIDGED, 'judge-2026-06': BRIDGED }, config);
  const warnings = suiteWarnings(suite, { daysSinceCasesChanged: 0, calibration: undefined });
  expect([...findInconsistencies(suite)]).toEqual([]);
  expect(warnings.filter((warning) => warning.includes('seed'))).toEqual([expect.stringContaining(NEW)]);
});
