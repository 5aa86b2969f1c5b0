import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { NEW, OLD } from '../../support/checked-project.ts';
import { DONE, delta, event, eventStream } from '../../support/events.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { fail } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

/** Starts a streamed request with OpenAI's client, and leaves the provider's side of it to the test. */
async function openStream() {
  let upstream: ServerResponse | undefined;
  const shop = await startSuiteGateway(plane, (_call, response) => {
    upstream = response;
    eventStream(response).write(delta({ role: 'assistant', content: 'It has ' }));
    return undefined;
  });
  const stream = await shop
    .openai()
    .chat.completions.create({ model: shop.suite, messages: userMessages('Nuts?'), stream: true });
  const chunks = stream[Symbol.asyncIterator]();
  const next = async () => (await chunks.next()).value?.choices[0]?.delta.content;
  // The provider has not finished, so a gateway that buffered would never get this far.
  expect(await next()).toBe('It has ');
  return { shop, stream, next, upstream: await vi.waitUntil(() => upstream) };
}

describe('OpenAI’s client', () => {
  test('gets a plain answer', async () => {
    const shop = await startSuiteGateway(plane, () => 'Aisle four.');
    const answer = await shop.openai().chat.completions.create({ model: shop.suite, messages: userMessages('Rice?') });
    expect(answer).toMatchObject({ model: OLD, choices: [{ message: { content: 'Aisle four.' } }] });
  });

  test('gets a stream piece by piece, and the whole answer is stored', async () => {
    const { shop, next, upstream } = await openStream();
    const usage = event({ choices: [], usage: { prompt_tokens: 9, completion_tokens: 4 } });
    upstream.end(delta({ content: 'no nuts.' }, 'stop') + usage + DONE);
    expect([await next(), await next(), await next()]).toEqual(['no nuts.', undefined, undefined]);
    expect(await shop.stored()).toMatchObject([
      { messages: [{ content: 'Nuts?' }, { content: 'It has no nuts.' }], fault: undefined, usage: { output: 4 } },
    ]);
  });

  test.for<[string, (upstream: ServerResponse) => unknown, RegExp]>([
    ['loses its connection', (upstream) => upstream.destroy(), /ended before its answer did/],
    ['just stops', (upstream) => upstream.end(), /ended before its answer did/],
    ['stops inside an event', (upstream) => upstream.end('data: {"choices":[{"de'), /JSON/],
    ['carries an error', (upstream) => upstream.end(event({ error: { message: 'Overloaded.' } })), /Overloaded/],
  ])('throws on a stream that %s, and the half answer is kept as a failed one', async ([, cut, message]) => {
    const { shop, next, upstream } = await openStream();
    cut(upstream);
    await expect(next()).rejects.toThrow(message);
    expect(await shop.stored()).toMatchObject([
      {
        fault: 'error',
        calls: [{ ending: 'error', request: { messages: userMessages('Nuts?') }, reply: { content: 'It has ' } }],
      },
    ]);
  });
});

const RESPONSE = { id: 'resp_1', output: [{ role: 'assistant', content: 'In pieces.' }] };

test.for([
  [
    'chat/completions',
    [
      delta({ role: 'assistant', content: '' }),
      delta({ content: 'In ' }),
      delta({ content: 'pieces.' }, 'stop') + DONE,
    ],
  ],
  [
    'responses',
    [
      event({ type: 'response.created', response: { id: 'resp_1' } }),
      event({ type: 'response.output_text.delta', delta: 'In ' }),
      event({ type: 'response.completed', response: RESPONSE }),
    ],
  ],
] as const)(
  'a stream from %s stores the time to its first token, which no opening event is',
  async ([path, [opening, token, rest]]) => {
    let heard = '';
    const shop = await startSuiteGateway(plane, async ({ body }, response) => {
      if (!body.stream) return 'Whole.';
      eventStream(response).write(`: ping\n\n${opening}`);
      for (const [awaited, next] of [
        [opening, token],
        [token, rest],
      ]) {
        await vi.waitUntil(() => heard.includes(awaited), { timeout: 60_000 });
        await sleep(300);
        response.write(next);
      }
      return void response.end();
    });
    const body = { model: shop.suite, messages: userMessages('Hi'), input: 'Hi', stream: true };
    for await (const bytes of (await shop.openai().post(`/${path}`, { body }).asResponse()).body ?? [])
      heard += Buffer.from(bytes).toString();
    await shop.post();
    const [{ firstTokenMs = 0, latencyMs = 0, streamed }, whole] = (await shop.stored()).flatMap(({ calls }) => calls);
    // A timer may fire a moment early.
    expect(Math.min(firstTokenMs, latencyMs - firstTokenMs)).toBeGreaterThan(290);
    expect([streamed, whole.streamed, whole.firstTokenMs]).toEqual([true, undefined, undefined]);
  },
);

describe('the provider’s reply', () => {
  const message = '{"role":"assistant","content":"Cr\\u00e8me 🍮"}';

  test.for([
    [
      'an answer',
      200,
      'application/json',
      `{ "n": 1.0,\n "choices": [{"message": ${message}}], "x": 12345678901234567890 }`,
    ],
    [
      'a stream',
      200,
      'text/event-stream',
      `: ping\r\n\r\n${delta({ content: 'Crème 🍮' }, 'stop')}data:[DONE]\r\n\r\n`,
    ],
    ['an error', 429, 'text/plain', 'Slow down.'],
  ] as const)('reaches the app byte for byte: %s', async ([, status, type, body]) => {
    const headers = { 'content-type': type, 'x-request-id': 'req-1', 'retry-after': '3' };
    const shop = await startSuiteGateway(plane, (_call, response) => {
      response.writeHead(status, { ...headers, 'set-cookie': 'session=1' });
      for (const byte of Buffer.from(body)) response.write(Buffer.of(byte));
      return void response.end();
    });
    const response = await shop.post();
    expect([response.status, await response.text()]).toEqual([status, body]);
    expect(Object.fromEntries(response.headers)).toMatchObject(headers);
    expect(response.headers.has('set-cookie')).toBe(false);
    expect(shop.provider.calls).toHaveLength(1);
  });

  test('is a 502 when there is none', async () => {
    const shop = await startSuiteGateway(plane, (_call, response) => void response.destroy());
    await expect(
      shop.openai().chat.completions.create({ model: shop.suite, messages: userMessages('Rice?') }),
    ).rejects.toMatchObject({
      status: 502,
      code: 'upstream_unavailable',
    });
  });

  test('is streamed by the baseline when the candidate refuses to', async () => {
    const shop = await startSuiteGateway(plane);
    const { onCandidate } = await shop.canary();
    const events = delta({ content: 'From the old.' }, 'stop') + DONE;
    shop.provider.script = ({ body }, response) =>
      body.model === NEW ? fail(response, 503) : void eventStream(response).end(events);
    expect(await (await shop.post({ stream: true }, { 'x-conversation-id': onCandidate })).text()).toBe(events);
  });
});

describe('an app that leaves', () => {
  test('before the first token closes the call, and the candidate is neither blamed nor covered for', async () => {
    const shop = await startSuiteGateway(plane);
    const { onCandidate } = await shop.canary();
    const app = new AbortController();
    let closed = false;
    shop.provider.script = (_call, response) => {
      response.on('close', () => (closed = true));
      app.abort();
      return undefined;
    };
    const before = shop.provider.calls.length;
    await expect(shop.post({}, { 'x-conversation-id': onCandidate }, app.signal)).rejects.toThrow('aborted');
    await expect.poll(() => closed).toBe(true);
    expect((await shop.stored()).find(({ id }) => id === onCandidate)).toMatchObject({
      fault: undefined,
      calls: [{ ending: 'answered' }, { ending: 'abandoned', arm: 'candidate', reply: undefined }],
    });
    // The abandoned call, and the two that `stored` makes.
    expect(shop.provider.calls).toHaveLength(before + 3);
  });

  test('in mid-stream closes the call, and what it was sent is stored with no fault', async () => {
    const { shop, stream, upstream } = await openStream();
    stream.controller.abort();
    await expect.poll(() => upstream.destroyed).toBe(true);
    expect(await shop.stored()).toMatchObject([
      { abandoned: true, fault: undefined, calls: [{ ending: 'abandoned', reply: { content: 'It has ' } }] },
    ]);
  });
});

describe('what the gateway refuses', () => {
  test('only app and admin tokens get through, and a new one works at once', async () => {
    const shop = await startSuiteGateway(plane);
    const statuses = {
      none: (await shop.post({}, { authorization: '' })).status,
      unknown: (await shop.post({}, { authorization: 'Bearer chg_unknown' })).status,
    };
    for (const role of ['viewer', 'lead', 'approver', 'admin', 'app']) {
      const { token } = await plane.client.createToken(role, role);
      statuses[role] = (await shop.post({}, { authorization: `Bearer ${token}` })).status;
    }
    expect(statuses).toEqual({ none: 401, unknown: 401, viewer: 401, lead: 401, approver: 401, admin: 200, app: 200 });
    expect(shop.provider.calls).toHaveLength(2);
  });

  test('a bad request gets an error in OpenAI’s shape, and reaches no provider', async () => {
    const shop = await startSuiteGateway(plane);
    for (const [what, body, status, code] of [
      ['a model that is no suite', { model: OLD }, 404, 'model_not_found'],
      ['broken JSON', '{"model": ', 400, 'invalid_request'],
      ['messages that are no list', { messages: 'Hello' }, 400, 'invalid_request'],
      ['a body over 32 MB', { messages: userMessages('x'.repeat(2 ** 25)) }, 413, 'request_too_large'],
    ] as const) {
      const response = await shop.post(body);
      expect.soft([response.status, await response.json()], what).toMatchObject([status, { error: { code } }]);
    }
    expect(shop.provider.calls).toEqual([]);
  });
});
