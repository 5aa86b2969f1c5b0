import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { saveDeadlines } from '../../../store/rollouts/guardrails.ts';
import type { HedgeDeadlines } from '../../../traffic/route.ts';
import { bothApisScript } from '../../support/both-apis.ts';
import { NEW, OLD } from '../../support/checked-project.ts';
import { DONE, delta, event, eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway } from '../../support/gateway.ts';
import { fail, type Script } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const SOON = 30;
const NEVER = 600_000;
const hang: Script = () => undefined;
const old = bothApisScript(() => ({ text: 'From the old.' }));
const slowly: Script = async (call, response) => {
  await sleep(4 * SOON);
  return bothApisScript(() => ({ text: 'At last.' }))(call, response);
};

/** A canary on a gateway that has just started, and so has measured nothing itself. */
async function canaryWith(deadlines: HedgeDeadlines, longestReplyMs?: number) {
  const shop = await startSuiteGateway(plane);
  const { id, onCandidate } = await shop.canary();
  let onBaseline = '';
  while ((await shop.armOf(onBaseline)) !== 'baseline' || !onBaseline) onBaseline += 'b';
  await saveDeadlines(plane.db, id, deadlines);
  await shop.restart(undefined, undefined, longestReplyMs);

  /** Sends one request, and tells who answered and who was asked. */
  const ask = async (
    candidate: Script,
    baseline: Script,
    body: object = {},
    conversation = onCandidate,
    signal?: AbortSignal,
  ) => {
    const open = new Set<ServerResponse>();
    shop.provider.calls.length = 0;
    shop.provider.script = (call, response) => {
      if (!response.destroyed) open.add(response.on('close', () => open.delete(response)));
      return (call.body.model === NEW ? candidate : baseline)(call, response);
    };
    const response = await fetch(`${shop.url()}/v1/${'input' in body ? 'responses' : 'chat/completions'}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${shop.token}`, 'x-conversation-id': conversation },
      body: JSON.stringify({ model: shop.suite, ...(!('input' in body) && { messages: [] }), ...body }),
      signal,
    });
    const text = await response.text();
    // The call that lost is closed.
    await expect.poll(() => open.size, { interval: 5 }).toBe(0);
    const asked = shop.provider.calls.map((call) => call.body.model).sort();
    return { arm: response.headers.get('x-changeover-arm'), text, asked };
  };
  const stored = async () => {
    shop.provider.script = () => 'Right.';
    const all = await shop.stored();
    const of = (conversation: string) => all.filter(({ id }) => id === conversation)[0];
    const facts = (conversation: string) =>
      of(conversation)
        .calls.slice(1)
        .map(({ ending, fault, covered, late }) => ({ ending, fault, covered, late }));
    return { summary: of(onCandidate), candidate: facts(onCandidate), baseline: facts(onBaseline) };
  };
  return { shop, ask, stored, onBaseline, onCandidate };
}

const writes =
  (events: string): Script =>
  (_call, response) =>
    void eventStream(response).write(events);

test('the baseline answers for a candidate that has sent no token, and that is no error', async () => {
  const { ask, stored } = await canaryWith({ streamed: SOON, whole: SOON });
  const hangs: [Script, object][] = [
    [hang, {}],
    [hang, { stream: true }],
    [writes(`: ping\n\n${delta({ role: 'assistant', content: '' })}`), { stream: true }],
    [writes(event({ type: 'response.created', response: { id: 'resp_new' } })), { input: 'Hi', stream: true }],
  ];
  for (const [candidate, body] of hangs) {
    const { arm, text } = await ask(candidate, old, body);
    expect([arm, text.includes('From the old.'), /ping|resp_new/.test(text)]).toEqual(['baseline', true, false]);
  }
  expect(await stored()).toMatchObject({
    candidate: hangs.map(() => ({ ending: 'answered', fault: 'timeout', covered: true, late: true })),
    summary: { arm: 'candidate', late: true, fault: undefined },
  });
});

test('past the deadline the first to begin answers, and a failure of one leaves the other', async () => {
  const { shop, ask, stored, onBaseline, onCandidate } = await canaryWith({ streamed: SOON, whole: SOON });
  const onceAsked =
    (model: string, script: Script): Script =>
    async (call, response) => {
      await vi.waitUntil(() => shop.provider.callsTo(model).length, { timeout: 60_000, interval: 5 });
      return script(call, response);
    };
  const broken: Script = (_call, response) => fail(response, 500);
  const opens = writes(delta({ role: 'assistant' }));
  const own = { arm: 'candidate', text: expect.stringContaining('At last.'), asked: [NEW, OLD] };

  expect(await ask(onceAsked(OLD, slowly), hang)).toEqual(own);
  expect(await ask(onceAsked(OLD, slowly), opens, { stream: true })).toEqual(own);
  expect(await ask(onceAsked(OLD, slowly), broken)).toEqual(own);

  let failed = false;
  const failsLate = onceAsked(OLD, (_call, response) =>
    fail(
      response.on('close', () => (failed = true)),
      500,
    ),
  );
  const outlasts: Script = async (call, response) => {
    await vi.waitUntil(() => failed, { timeout: 60_000, interval: 5 });
    return slowly(call, response);
  };
  expect(await ask(failsLate, outlasts)).toMatchObject({ arm: 'baseline', asked: [NEW, OLD] });

  const app = new AbortController();
  const leaves: Script = () => {
    app.abort();
    return undefined;
  };
  await expect(ask(hang, leaves, {}, onCandidate, app.signal)).rejects.toThrow('aborted');
  expect(await ask(hang, slowly, {}, onBaseline)).toMatchObject({ arm: 'baseline', asked: [OLD] });

  const late = { ending: 'answered', fault: undefined, covered: undefined, late: true };
  expect(await stored()).toMatchObject({
    candidate: [
      late,
      late,
      late,
      { ...late, fault: 'error', covered: true },
      { ending: 'abandoned', fault: undefined },
    ],
    baseline: [late],
  });
});

test('a request is not sent twice if the provider may act on it, or before its own deadline', async () => {
  const { ask, stored } = await canaryWith({ streamed: NEVER, whole: SOON });
  const bodies = [
    { web_search_options: {} },
    { input: 'Refund it', tools: [{ type: 'mcp', server_label: 'shop', require_approval: 'never' }] },
    { input: 'Hi', conversation: 'conv_1' },
    { stream: true },
  ];
  for (const body of bodies) expect(await ask(slowly, old, body)).toMatchObject({ arm: 'candidate', asked: [NEW] });
  expect((await stored()).candidate.map(({ late }) => late)).toEqual([true, true, true, undefined]);
});

test('reasoning begins a stream, and one that never ends is stored as an error', async () => {
  const { shop, stored, onCandidate } = await canaryWith({ streamed: NEVER, whole: NEVER }, 2 * NEVER);
  let upstream: ServerResponse | undefined;
  shop.provider.script = async (_call, response) => {
    upstream = eventStream(response);
    // Its field's name falls across two chunks.
    const thought = delta({ reasoning_content: 'Hm.' });
    const cut = thought.indexOf('_content');
    upstream.write(thought.slice(0, cut));
    await sleep(20);
    return void upstream.write(thought.slice(cut));
  };
  const thinking = await shop.post({ stream: true }, { 'x-conversation-id': onCandidate });
  upstream?.end(delta({ content: 'Yes.' }, 'stop') + DONE);
  expect([thinking.headers.get('x-changeover-arm'), await thinking.text()]).toEqual([
    'candidate',
    expect.stringContaining('Hm.'),
  ]);

  await shop.restart(undefined, undefined, 500);
  shop.provider.script = (_call, response) => {
    const talking = setInterval(() => response.write(delta({ content: 'And ' })), 5);
    return void eventStream(response).on('close', () => clearInterval(talking));
  };
  await (await shop.post({ stream: true }, { 'x-conversation-id': onCandidate })).text().catch(() => {});
  await shop.restart();
  expect((await stored()).candidate).toMatchObject([{ ending: 'answered' }, { ending: 'error', fault: 'error' }]);
});
