import { afterAll, beforeEach, expect, test } from 'vitest';
import { modelAssistant } from '../../../evals/suite/assistant.ts';
import { assistantRelease } from '../../../project/schema/suite.ts';
import { ModelCaller } from '../../../providers/calls/model-caller.ts';
import { probeRelease, withdrawalReason } from '../../../providers/retirement/availability.ts';
import { fail, scriptedProvider } from '../../support/provider.ts';
import { smallSuite } from '../../support/suite.ts';

const MODEL = 'new-2026-10';
const provider = await scriptedProvider(() => 'OK');
afterAll(() => provider.close());
beforeEach(() => {
  provider.calls.length = 0;
});

type Refusal = [status: number, error: object];
const NO_TOOLS: Refusal = [
  400,
  {
    message: `Function tools with reasoning_effort are not supported for ${MODEL} in /v1/chat/completions. Please use /v1/responses instead.`,
    param: 'reasoning_effort',
  },
];
const NOT_CHAT: Refusal = [404, { message: 'This model is only supported in v1/responses.', param: 'model' }];
const NOT_FOUND: Refusal = [404, { message: 'Not found.' }];
const unsupported = (param: string): Refusal => [400, { message: 'It is not supported.', param }];

const ANSWER = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'OK' }] };

function serve(
  refusals: { chat?: Refusal; responses?: Refusal },
  body: object = { status: 'completed', output: [ANSWER] },
) {
  provider.script = ({ url }, response) => {
    const refusal = url.endsWith('/responses') ? refusals.responses : refusals.chat;
    if (refusal) return fail(response, ...refusal);
    return url.endsWith('/responses') ? void response.end(JSON.stringify(body)) : 'OK';
  };
}

function setUp(listed: object = {}, config: object = {}) {
  const models = { providers: { main: { base_url: provider.url } }, models: { [MODEL]: listed } };
  const suite = smallSuite(provider.url, config, { models, tools: [{ name: 'find' }] });
  const release = assistantRelease(suite, MODEL);
  const assistant = modelAssistant(release, suite.config);
  return { release, assistant, answer: () => assistant.answer(suite.cases[0], 0) };
}

test.each([
  ['the model says so', { api: 'responses' }, {}],
  ['the suite says so', {}, { api: 'responses' }],
])('a model that takes tools only on Responses is called there when %s', async (_name, listed, config) => {
  serve({ chat: NO_TOOLS });
  expect(await setUp(listed, config).answer()).toMatchObject({ fault: undefined, messages: [{ content: 'OK' }] });
  expect(provider.calls).toMatchObject([{ url: '/v1/responses', body: { store: false, tools: [{ name: 'find' }] } }]);
});

test('answers on one API are not stored as answers on another', () => {
  const [chat, ...others] = ['chat', 'responses', 'messages'].map((api) => setUp({}, { api }));
  expect(chat.assistant.id).toBe(chat.release.id);
  expect(new Set([chat, ...others].map(({ assistant }) => assistant.id)).size).toBe(3);
});

// biome-ignore format: a table
test.each<[string, Parameters<typeof serve>[0], object, RegExp]>([
  ['tools are refused on Chat', { chat: NO_TOOLS }, {}, /^(?!.*drop).*answers a trial on Responses\. Set "api: responses"/],
  ['Chat gives a bare 404', { chat: NOT_FOUND }, {}, /answers a trial on Responses\. Set "api: responses"/],
  ['Responses gives a bare 404', { responses: NOT_FOUND }, { api: 'responses' }, /Set "api: chat"/],
  ['only Chat refuses a parameter', { chat: unsupported('top_p') }, {}, /drop: \[top_p\].*Or set "api: responses"/],
  ['both refuse a parameter', { chat: unsupported('top_p'), responses: unsupported('top_p') }, {}, /^(?!.*api:).*drop: \[top_p\]/],
  ['Responses refuses one under its own name', { responses: unsupported('reasoning.effort') }, { api: 'responses' }, /drop: \[reasoning_effort\]/],
])('a failed trial says what would work when %s', async (_name, refusals, listed, advice) => {
  serve(refusals);
  const { answer, assistant } = setUp(listed);
  const stopped = { unscored: expect.stringMatching(advice) };
  expect(await Promise.all([answer(), answer()])).toMatchObject([stopped, stopped]);
  expect(assistant.stopped).toMatchObject(stopped);
  expect(provider.calls.length).toBeLessThanOrEqual(3);
});

// biome-ignore format: a table
test.each<[string, Parameters<typeof serve>[0], boolean, boolean]>([
  ['Responses answers', { chat: NOT_FOUND }, false, false],
  ['Responses answers, whatever was recorded', { chat: NOT_FOUND }, true, false],
  ['Chat points to Responses, which is down', { chat: NOT_CHAT, responses: [503, {}] }, true, false],
  ['Responses is throttled', { chat: NOT_FOUND, responses: [429, {}] }, false, false],
  ['neither has it', { chat: NOT_FOUND, responses: NOT_FOUND }, false, true],
])('whether a 404 on Chat means that a model is withdrawn, when %s', async (_name, refusals, gone, withdrawn) => {
  serve(refusals);
  const probed = await probeRelease(setUp().release, 30_000, { seed: 1 });
  expect(withdrawalReason(MODEL, probed, { gone, retiresOn: undefined }, 0) !== undefined).toBe(withdrawn);
});

test('a request that the bridge cannot carry is not sent, and does not count against the model', async () => {
  const { release, assistant, answer } = setUp({ api: 'responses' }, { request: { stop: ['END'] } });
  const named = { unscored: expect.stringContaining('drop: [stop]') };
  const request = { messages: [{ role: 'user' as const, content: 'Hello' }], stop: ['END'] };
  expect([assistant.stopped, await answer(), await new ModelCaller(release, { api: 'chat' }).call(request)]).toEqual([
    named,
    named,
    named,
  ]);
  expect(provider.calls).toEqual([]);
});

test("a policy's block that comes in a 200 is the model's refusal of that request alone", async () => {
  serve({}, { status: 'failed', output: [], error: { code: 'bio_policy', message: 'No.' } });
  const { release } = setUp({ api: 'responses' });
  const caller = new ModelCaller(release, { api: 'chat' });
  expect(await caller.call({ messages: [{ role: 'user', content: 'Hello' }] })).toMatchObject({ blocked: true });
  expect(caller.stopped).toBeUndefined();
});
