import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { textOf } from '../../../providers/message.ts';
import { endRollout } from '../../../store/rollouts/endings.ts';
import { bothApisScript } from '../../support/both-apis.ts';
import { checkedSuite, NEW, OLD } from '../../support/checked-project.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { fail, scriptedProvider } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const byName = () => bothApisScript(({ body }) => ({ text: `From ${body.model}.` }));

async function chainingShop(candidateAt: 'main' | 'other' = 'main') {
  const other = await scriptedProvider(byName());
  onTestFinished(other.close);
  const shop = await startSuiteGateway(plane, byName(), (base_url) => ({
    models: {
      providers: { main: { base_url }, other: { base_url: other.url } },
      models: { [OLD]: { provider: 'main' }, [NEW]: { provider: candidateAt } },
    },
  }));
  /** Each call is the next turn of one chain, and gives the model that answered it. */
  const chain = (fields: object = {}) => {
    let previous_response_id: string | undefined;
    return async (input: string, at?: string) => {
      const reply = await shop
        .openai(at)
        .responses.create({ model: shop.suite, input, previous_response_id, ...fields });
      previous_response_id = reply.id;
      return reply.model;
    };
  };
  let opened = 0;
  const chainOn = (model: string) =>
    vi.waitUntil(
      async () => {
        const next = chain();
        return (await next(`Opening ${opened++}`)) === model && next;
      },
      { timeout: 60_000, interval: 1 },
    );
  const serves = (conversation: string, model: string) =>
    expect
      .poll(async () => (await shop.post({}, { 'x-conversation-id': conversation })).headers.get('x-changeover-model'))
      .toBe(model);
  return { ...shop, other, chain, chainOn, serves };
}

test('a conversation has one arm on two gateways and after a restart, with an id and without', async () => {
  const shop = await startSuiteGateway(plane);
  await shop.canary();
  const arms = (at: string) =>
    Promise.all(
      Array.from({ length: 80 }, async (_, n) => {
        const headers = n % 2 ? { 'x-conversation-id': `c${n}` } : {};
        const messages = userMessages(n % 2 ? `Differs at ${at}` : `Question ${n}`);
        return (await shop.openai(at).chat.completions.create({ model: shop.suite, messages }, { headers })).model;
      }),
    );
  const first = await arms(shop.url());
  for (const odd of [0, 1]) expect(new Set(first.filter((_, n) => n % 2 === odd))).toEqual(new Set([OLD, NEW]));
  expect(await arms(await shop.another())).toEqual(first);
  await shop.restart();
  expect(await arms(shop.url())).toEqual(first);
});

test('a chain keeps its arm from gateway to gateway and across a restart, and is stored as one', async () => {
  const shop = await chainingShop('other');
  const { id } = await shop.canary();
  const second = await shop.another();
  const next = await shop.chainOn(NEW);
  expect([await next('Two', second), await next('Three'), await next('Four', second)]).toEqual([NEW, NEW, NEW]);
  await shop.restart();
  expect(await next('Five')).toBe(NEW);
  const long = (await shop.stored()).filter(({ messages }) => messages.length > 2);
  expect(long).toMatchObject([{ arm: 'candidate', rolloutId: id }]);
  expect(long[0].messages.slice(2).map(textOf)).toEqual(
    ['Two', 'Three', 'Four', 'Five'].flatMap((turn) => [turn, `From ${NEW}.`]),
  );
});

describe.for([
  ['the same provider', 'main', true],
  ['another provider', 'other', false],
] as const)('with the candidate on %s', ([, provider, moves]) => {
  test(`open chains stay at the canary’s start, and ${moves ? 'move' : 'stay'} at a switch and a rollback`, async () => {
    const shop = await chainingShop(provider);
    const early = await Promise.all(Array.from({ length: 12 }, () => shop.chainOn(OLD)));
    const { id, onCandidate } = await shop.canary();
    for (const next of early) expect(await next('In the canary')).toBe(OLD);
    const [onOld, onNew] = [await shop.chainOn(OLD), await shop.chainOn(NEW)];

    await endRollout(plane.db, id, 'switched', 'For the test.');
    await expect.poll(() => shop.armOf(onCandidate)).toBe('baseline');
    expect([await onOld('Switched'), await onNew('Switched')]).toEqual([moves ? NEW : OLD, NEW]);

    await plane.client.decide(id, 'rollback', { reason: 'For the test' });
    await shop.serves(onCandidate, OLD);
    expect([await onOld('Back'), await onNew('Back')]).toEqual([OLD, moves ? OLD : NEW]);
    // A chain that was given no arm is no evidence about either.
    const before = (await shop.stored()).filter(({ messages }) => messages.map(textOf).includes('In the canary'));
    expect(before.map(({ rolloutId }) => rolloutId)).toEqual(early.map(() => undefined));
  });

  test(`a chain whose candidate fails is ${moves ? '' : 'not '}covered for, and is blamed`, async () => {
    const shop = await chainingShop(provider);
    await shop.canary();
    const next = await shop.chainOn(NEW);
    for (const one of [shop.provider, shop.other]) {
      const { script } = one;
      one.script = (call, response) => (call.body.model === NEW ? fail(response, 500) : script(call, response));
    }
    expect(await next('Two').catch(({ status }) => status)).toBe(moves ? OLD : 500);
    shop.other.script = byName();
    expect((await shop.stored()).filter(({ fault }) => fault)).toMatchObject([{ arm: 'candidate', fault: 'error' }]);
  });
});

test('a chain goes on with the key that is applied now, also on a release that has left the route', async () => {
  const shop = await chainingShop('other');
  const { id, onCandidate } = await shop.canary();
  const [onOld, onNew] = [await shop.chainOn(OLD), await shop.chainOn(NEW)];
  await endRollout(plane.db, id, 'aborted', 'A test');
  await shop.serves(onCandidate, OLD);
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('MAIN_API_KEY', 'main').stubEnv('OTHER_API_KEY', 'other');
  const providers = {
    main: { base_url: shop.provider.url, api_key_env: 'MAIN_API_KEY' },
    other: { base_url: shop.other.url, api_key_env: 'OTHER_API_KEY' },
  };
  const models = { providers, models: { [OLD]: { provider: 'main' } } };
  await plane.client.apply(checkedSuite(shop.provider.url, shop.suite, { models }));
  const keys = async () => {
    const answeredBy = [await onOld('More'), await onNew('More')];
    return [shop.provider, shop.other].map(
      ({ calls }, at) => `${answeredBy[at]} ${calls.at(-1)?.headers.authorization}`,
    );
  };
  await expect.poll(keys, { timeout: 20_000 }).toEqual([`${OLD} Bearer main`, `${NEW} Bearer other`]);
});

test('a conversation object is stored as one whose history the provider holds', async () => {
  const shop = await chainingShop();
  for (const input of ['Yes', 'Yes'])
    await shop.openai().responses.create({ model: shop.suite, input, conversation: 'conv_1' });
  expect(await shop.stored()).toMatchObject([
    { id: 'conv_1', messages: { length: 4 }, calls: [{ missingHistory: true }, { missingHistory: true }] },
  ]);
});

test('reasoning that a release cannot decrypt is left out, and nobody is blamed', async () => {
  const script = byName();
  const shop = await startSuiteGateway(plane, (call, response) =>
    JSON.stringify(call.body).includes('sealed')
      ? fail(response, 400, { code: 'invalid_encrypted_content' })
      : script(call, response),
  );
  const call = { type: 'function_call' as const, call_id: 'call_1', name: 'get_order', arguments: '{}' };
  const result = { type: 'function_call_output' as const, call_id: 'call_1', output: 'packed' };
  const reasoning = { type: 'reasoning' as const, id: 'rs_1', summary: [], encrypted_content: 'sealed' };
  const input = [...userMessages('Hi'), reasoning, { ...call, id: 'fc_1' }, result];
  expect((await shop.openai().responses.create({ model: shop.suite, input, store: false })).output_text).toBe(
    `From ${OLD}.`,
  );
  expect(shop.provider.calls.map(({ body }) => body.input)).toEqual([input, [...userMessages('Hi'), call, result]]);
  const rows = await shop.stored();
  expect(rows).toMatchObject([{ fault: undefined, messages: { length: 4 } }]);
  expect(JSON.stringify(rows)).not.toContain('sealed');
});

test('a chain keeps its arm on another gateway when the database is slow to store its link', async () => {
  const shop = await chainingShop('other');
  await shop.canary();
  const [second, next] = [await shop.another(), await shop.chainOn(NEW)];
  const held = await plane.db.startTransaction().execute();
  await sql`lock table response_link in exclusive mode`.execute(held);
  const released = sleep(1200).then(() => held.commit().execute());
  expect([await next('Two'), await next('Three', second)]).toEqual([NEW, NEW]);
  await released;
});

test('with the database away a chain goes on, and other gateways learn of it afterwards', async () => {
  const shop = await chainingShop('other');
  await shop.canary();
  const [second, next] = [await shop.another(), await shop.chainOn(NEW)];
  shop.postgres.cut();
  expect([await next('Two'), await next('Three')]).toEqual([NEW, NEW]);
  shop.postgres.restore();
  await expect.poll(() => next('Four', second).catch(({ status }) => status)).toBe(NEW);
});

test('a request whose input cannot be read is answered, keeps its chain, and is stored without its text', async () => {
  const shop = await startSuiteGateway(plane, byName());
  const { id } = await shop.openai().responses.create({ model: shop.suite, input: 42 as never });
  expect(await plane.db.selectFrom('responseLink').select('arm').where('id', '=', id).execute()).toEqual([
    { arm: 'baseline' },
  ]);
  expect(await shop.stored()).toMatchObject([{ messages: [], textLost: true, calls: [{ textLost: true }] }]);
});
