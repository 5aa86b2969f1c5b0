import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { endpoints } from '../../api/endpoints.ts';
import { checkedSuite, NEW, OLD, questionOf, startRollout, userOf } from '../support/checked-project.ts';
import { scriptedProvider } from '../support/provider.ts';
import { startWorld, type World } from '../support/world.ts';

const WORSE = 'worse-2026-10';
const HOLDERS = { viewer: 'vic', lead: 'lena', approver: 'ana', admin: 'root', app: 'shop' };

let world: World;
let providerUrl: string;
let anyRollout: string;
beforeAll(async () => {
  world = await startWorld();
  const provider = await scriptedProvider((call) =>
    call.body.model === WORSE && questionOf(call).endsWith('delivery') ? 'WRONG.' : 'Right.',
  );
  world.closers.push(provider.close);
  providerUrl = provider.url;
  anyRollout = await waitingRollout();
});
afterAll(() => world.stop());

const newSuite = () => checkedSuite(providerUrl, `shop-${randomUUID().slice(0, 8)}`);
const appliedSuite = async () => (await world.as('root').apply(newSuite())).suite;

async function waitingRollout(model = NEW) {
  const id = await startRollout(userOf(world.url, world.tokens.lena), model, '--suite', await appliedSuite());
  await vi.waitUntil(async () => (await world.as('vic').status(id)).state !== 'running', { timeout: 120_000 });
  return id;
}

async function send(endpoint: string, token: string | undefined, { id = anyRollout, body }: Input = {}) {
  const [method, path] = endpoint.split(' ');
  const response = await fetch(world.url + path.replace(':id', id), {
    method,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    ...(body !== undefined && { body: typeof body === 'string' ? body : JSON.stringify(body) }),
  });
  return { status: response.status, json: JSON.parse(await response.text()) };
}

interface Input {
  id?: string;
  body?: object | string;
}

const none = async () => ({});
const decision = (body: object, model?: string) => async () => ({ id: await waitingRollout(model), body });
const reason = { reason: 'For the test' };

// Written out by hand, so that a change to who may do what has to be made twice.
// biome-ignore format: a table
const ACCESS: [endpoint: string, statuses: number[], input: () => Promise<Input>][] = [
  //                                  viewer lead approver admin app
  ['GET /api/openapi.json',           [200,  200, 200,     200,  403], none],
  ['GET /api/suites',                 [200,  200, 200,     200,  403], none],
  ['GET /api/rollouts',               [200,  200, 200,     200,  403], none],
  ['GET /api/rollouts/:id',           [200,  200, 200,     200,  403], none],
  ['GET /api/rollouts/:id/report',    [200,  200, 200,     200,  403], none],
  ['GET /api/rollouts/:id/examples',  [200,  200, 200,     200,  403], none],
  ['GET /api/notices',                [200,  200, 200,     200,  403], none],
  ['POST /api/notices/test',          [403,  403, 403,     201,  403], none],
  ['POST /api/suites',                [403,  403, 403,     200,  403], async () => ({ body: { suite: newSuite() } })],
  ['POST /api/tokens',                [403,  403, 403,     201,  403], async () => ({ body: { name: 'val', role: 'viewer' } })],
  ['GET /api/models',                 [200,  200, 200,     200,  403], none],
  ['POST /api/models/check',          [403,  200, 403,     200,  403], none],
  ['GET /api/calendar/links',         [403,  403, 403,     200,  403], none],
  ['POST /api/calendar/links',        [403,  403, 403,     201,  403], none],
  ['POST /api/calendar/links/:id/revoke', [403, 403, 403,  200,  403], () => world.as('root').createCalendarLink()],
  ['POST /api/rollouts',              [403,  201, 403,     201,  403], async () => ({ body: { model: NEW, suite: await appliedSuite() } })],
  ['POST /api/rollouts/:id/approve',  [403,  403, 200,     200,  403], decision({ step: 'suite' })],
  ['POST /api/rollouts/:id/override', [403,  403, 200,     200,  403], decision(reason, WORSE)],
  ['POST /api/rollouts/:id/extend',   [403,  200, 200,     200,  403], decision(reason)],
  ['POST /api/rollouts/:id/abort',    [403,  200, 200,     200,  403], decision(reason)],
  ['POST /api/rollouts/:id/rollback', [403,  200, 200,     200,  403], decision(reason)],
  ['GET /api/traffic',                [200,  200, 200,     200,  403], none],
  ['POST /api/traffic',               [403,  403, 403,     200,  200], async () => ({ body: { suite: await appliedSuite(), conversations: [] } })],
  ['POST /api/signals',               [403,  403, 403,     200,  200], async () => ({ body: { suite: await appliedSuite(), signals: [{ conversation: 'a', name: 'hand_off' }] } })],
  ['POST /api/traffic/delete',        [403,  403, 403,     200,  403], async () => ({ body: { conversation: 'one' } })],
  ['GET /api/suites/:id/route',       [403,  403, 403,     200,  200], async () => ({ id: await appliedSuite() })],
];

describe('who may do what', () => {
  test('the table has every endpoint', () => {
    const served = endpoints.map(({ method, path }) => `${method.toUpperCase()} ${path}`);
    expect(ACCESS.map(([endpoint]) => endpoint).sort()).toEqual(served.sort());
  });

  test.for(ACCESS)('%s', async ([endpoint, statuses, fresh]) => {
    const expected = Object.entries(HOLDERS).map(([role, name], at) => ({ role, name, status: statuses[at] }));
    let input: Input | undefined = await fresh();
    for (const token of [undefined, 'chg_unknown']) expect((await send(endpoint, token, input)).status).toBe(401);

    // Refusals go first: that the same request then succeeds shows that they changed nothing.
    for (const { role, name, status } of expected.toSorted((a, b) => b.status - a.status)) {
      input ??= await fresh();
      expect({ role, ...(await send(endpoint, world.tokens[name], input)) }).toMatchObject({ role, status });
      if (status !== 403) input = undefined;
    }
  });

  test('health alone needs no token', async () => {
    expect((await send('GET /api/health', undefined)).status).toBe(200);
    expect((await send('GET /api/nothing', undefined)).status).toBe(401);
  });
});

describe('bad requests', () => {
  test.for([
    ['POST /api/tokens', '{"name": ', 400, 'JSON'],
    ['POST /api/tokens', '[]', 400, 'The request'],
    ['POST /api/tokens', undefined, 400, 'name'],
    ['POST /api/tokens', { name: 'val', role: 'boss' }, 400, 'role'],
    ['POST /api/tokens', { name: ' \n', role: 'viewer' }, 400, 'name'],
    ['POST /api/suites', { suite: { config: {} } }, 400, 'assistant_model'],
    ['POST /api/rollouts', { model: NEW, percnt: 5 }, 400, 'percnt'],
    ['POST /api/rollouts', { model: NEW, percent: 51 }, 400, 'percent'],
    ['POST /api/rollouts', { model: NEW, suite: 'nothing' }, 404, 'No suite is called "nothing"'],
    ['POST /api/rollouts/:id/approve', {}, 400, 'step'],
    ['POST /api/rollouts/:id/approve', { step: 'suite', by: 'ben' }, 400, 'by'],
    ['POST /api/rollouts/:id/override', { step: 'suite' }, 400, 'reason'],
    ['POST /api/rollouts/:id/abort', { reason: '' }, 400, 'reason'],
    ['POST /api/rollouts/nothing/abort', reason, 404, 'There is no rollout "nothing"'],
    ['GET /api/rollouts?limit=0', undefined, 400, 'limit'],
    ['GET /api/rollouts/%00', undefined, 404, 'There is no rollout'],
    ['GET /api/rollouts/%E0', undefined, 400, '%E0'],
    ['GET /api/nothing', undefined, 404, '/api/openapi.json'],
  ] as const)('%s with %j is a %i', async ([endpoint, body, status, message]) => {
    expect(await send(endpoint, world.tokens.root, { body })).toEqual({
      status,
      json: { error: expect.stringContaining(message) },
    });
  });

  test('an oversized body is a 413', async () => {
    const body = { reason: 'x'.repeat(2 ** 21) };
    expect((await send('POST /api/rollouts/:id/abort', world.tokens.root, { body })).status).toBe(413);
  });

  test('the server checks a suite itself, and stores none that is unsound', async () => {
    const suite = newSuite();
    const secret = { providers: { main: { base_url: providerUrl, api_key_env: 'DATABASE_URL' } } };
    for (const [change, message] of [
      [{ models: secret }, '_API_KEY'],
      [{ cases: [...suite.cases, suite.cases[0]] }, 'another case'],
    ] as const) {
      const body = { suite: { ...suite, ...change } };
      expect(await send('POST /api/suites', world.tokens.root, { body })).toEqual({
        status: 400,
        json: { error: expect.stringContaining(message) },
      });
    }
    expect(JSON.stringify(await send('GET /api/suites', world.tokens.vic))).not.toContain(suite.config.suite);
  });

  test('the model that already serves cannot be rolled out', async () => {
    const body = { model: OLD, suite: await appliedSuite() };
    expect(await send('POST /api/rollouts', world.tokens.lena, { body })).toEqual({
      status: 409,
      json: { error: expect.stringContaining('already serves') },
    });
  });
});

test('the OpenAPI document describes every endpoint, its input and its token', async () => {
  const { json } = await send('GET /api/openapi.json', world.tokens.vic);
  const described = Object.entries<object>(json.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(described.sort()).toEqual(ACCESS.map(([endpoint]) => endpoint.replace(':id', '{id}')).sort());
  expect(json).toMatchObject({
    openapi: expect.stringMatching(/^3\.1\./),
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  });
  expect(json.paths['/api/rollouts/{id}/approve'].post).toMatchObject({
    parameters: [{ in: 'path', name: 'id', required: true }],
    requestBody: {
      content: {
        'application/json': {
          schema: { required: ['step'], properties: { step: { enum: ['suite', 'shadow', 'canary', 'switch'] } } },
        },
      },
    },
  });
});
