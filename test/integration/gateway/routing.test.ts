import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { endRollout } from '../../../store/rollouts/endings.ts';
import { leaseCanary } from '../../../store/routes/routes.ts';
import { NEW, OLD } from '../../support/checked-project.ts';
import { folderWith } from '../../support/cli.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { fail, type Script } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

const servedBy = ({ headers }: Response) => [headers.get('x-changeover-arm'), headers.get('x-changeover-model')];

describe('the route', () => {
  test('traffic follows a canary, the switch and a rollback', async () => {
    const shop = await startSuiteGateway(plane);
    const served = async (conversation: string) => {
      const response = await shop.post({}, { 'x-conversation-id': conversation });
      return [...servedBy(response), JSON.parse(await response.text()).model];
    };
    expect(await served('first')).toEqual(['baseline', OLD, OLD]);
    const { id, onCandidate } = await shop.canary();
    expect(await served(onCandidate)).toEqual(['candidate', NEW, NEW]);
    await endRollout(plane.db, id, 'switched', 'For the test.');
    await expect.poll(() => served(onCandidate)).toEqual(['baseline', NEW, NEW]);
    await plane.client.decide(id, 'rollback', { reason: 'For the test' });
    await expect.poll(() => served(onCandidate)).toEqual(['baseline', OLD, OLD]);
  });

  test('the candidate gets its share, and each conversation keeps its arm across a restart', async () => {
    const shop = await startSuiteGateway(plane);
    await shop.canary(20);
    const arms = async (count: number) => {
      const given: unknown[] = [];
      for (let at = 0; at < count; at++) given.push(await shop.armOf(`c${at}`));
      return given;
    };
    const first = await arms(400);
    // 80 are expected, and these bounds are five standard deviations away.
    const share = first.filter((arm) => arm === 'candidate').length;
    expect(share).toBeGreaterThan(40);
    expect(share).toBeLessThan(120);
    await shop.restart();
    expect(await arms(50)).toEqual(first.slice(0, 50));
  });

  test('a canary whose lease is not renewed ends, and a renewal brings it back', async () => {
    const shop = await startSuiteGateway(plane);
    const { id, onCandidate } = await shop.canary();
    await leaseCanary(plane.db, id, 0);
    await expect.poll(() => shop.armOf(onCandidate)).toBe('baseline');
    await leaseCanary(plane.db, id, 600_000);
    await expect.poll(() => shop.armOf(onCandidate)).toBe('candidate');
  });

  test('each arm gets its own rules, with the prompt, the tools and the provider’s key', async () => {
    vi.stubEnv('SHOP_API_KEY', 'the-key');
    onTestFinished(() => void vi.unstubAllEnvs());
    const params = { drop: ['temperature'], rename: { max_tokens: 'max_completion_tokens' }, set: { seed: 7 } };
    const shop = await startSuiteGateway(plane, undefined, (base_url) => ({
      models: { providers: { main: { base_url, api_key_env: 'SHOP_API_KEY' } }, models: { [NEW]: { params } } },
      tools: [{ name: 'get_order', effect: 'read' }],
    }));
    const sent = async (body: object, conversation: string) => {
      await shop.post({ temperature: 0.2, max_tokens: 50, ...body }, { 'x-conversation-id': conversation });
      return shop.provider.calls.at(-1)?.body;
    };
    const release = {
      messages: [{ role: 'system', content: 'You help shoppers.' }, ...userMessages('Hello')],
      tools: [{ type: 'function', function: { name: 'get_order' } }],
    };

    expect(await sent({}, 'first')).toEqual({ ...release, model: OLD, temperature: 0.2, max_tokens: 50 });
    const { onCandidate } = await shop.canary();
    expect(await sent({}, onCandidate)).toEqual({ ...release, model: NEW, max_completion_tokens: 50, seed: 7 });
    const own = { messages: [{ role: 'developer', content: 'Be brief.' }, ...userMessages('Hello')], tools: [] };
    expect(await sent(own, onCandidate)).toMatchObject(own);
    expect(shop.provider.calls[0].headers.authorization).toBe('Bearer the-key');
    expect(JSON.stringify(shop.provider.calls)).not.toContain(shop.token);
  });
});

describe('a candidate that fails', () => {
  const FAILURES: [how: string, fault: string, script: Script][] = [
    ['a 500', 'error', (_call, response) => fail(response, 500)],
    ['a 400', 'rejected', (_call, response) => fail(response, 400)],
    ['an error object in a 200', 'error', (_call, response) => fail(response, 200)],
    ['HTML in a 200', 'error', (_call, response) => void response.end('<html>Sign in</html>')],
    ['a dropped connection', 'error', (_call, response) => void response.destroy()],
  ];

  test('in any of these ways is covered by the baseline, and blamed', async () => {
    const shop = await startSuiteGateway(plane);
    const { id, onCandidate } = await shop.canary();
    for (const [how, , script] of FAILURES) {
      shop.provider.script = (call, response) => (call.body.model === NEW ? script(call, response) : 'From the old.');
      const response = await shop.post({}, { 'x-conversation-id': onCandidate });
      expect.soft(servedBy(response), how).toEqual(['baseline', OLD]);
      expect.soft(await response.json(), how).toMatchObject({ choices: [{ message: { content: 'From the old.' } }] });
    }
    const faulted = (await shop.stored()).filter((row) => row.fault);
    expect(faulted).toMatchObject([{ id: onCandidate, arm: 'candidate', rolloutId: id, fault: 'error' }]);
    // The first call is the one that found the conversation.
    expect(faulted[0].calls.slice(1).map(({ fault }) => fault)).toEqual(FAILURES.map(([, fault]) => fault));
  });

  test('is blamed even if the app leaves while the baseline covers for it', async () => {
    const shop = await startSuiteGateway(plane);
    const { onCandidate } = await shop.canary();
    const app = new AbortController();
    let closed = false;
    shop.provider.script = (call, response) => {
      if (call.body.model === NEW) return fail(response, 500);
      response.on('close', () => (closed = true));
      app.abort();
      return undefined;
    };
    await expect(shop.post({}, { 'x-conversation-id': onCandidate }, app.signal)).rejects.toThrow('aborted');
    await expect.poll(() => closed).toBe(true);
    const faulted = (await shop.stored()).filter((row) => row.fault);
    expect(faulted).toMatchObject([{ id: onCandidate, arm: 'candidate', fault: 'error' }]);
  });
});

describe('with PostgreSQL away', () => {
  test('it serves its last route, and stores the conversations when the database is back', async () => {
    const shop = await startSuiteGateway(plane);
    const { onCandidate } = await shop.canary();
    shop.postgres.cut();
    await expect.poll(shop.postgres.turnedAway).toBeGreaterThan(0);

    expect(await shop.armOf(onCandidate)).toBe('candidate');
    await shop.armOf('in-the-outage');
    expect((await shop.post({}, { authorization: 'Bearer unknown' })).status).toBe(401);
    shop.postgres.restore();
    expect(await shop.stored()).toContainEqual(
      expect.objectContaining({ id: 'in-the-outage', calls: [expect.anything()] }),
    );
  });

  test('it serves across its own restart, and still ends a canary whose lease runs out', async () => {
    const shop = await startSuiteGateway(plane);
    const { onCandidate } = await shop.canary();
    shop.postgres.cut();
    await shop.restart();
    expect(await shop.health()).toBe(200);
    expect(await shop.armOf(onCandidate)).toBe('candidate');

    vi.setSystemTime(Date.now() + 3_600_000);
    onTestFinished(() => void vi.useRealTimers());
    expect(await shop.armOf(onCandidate)).toBe('baseline');
  });

  test('what it keeps on disk for that is private, and holds no token', async () => {
    const { dataDir, suite, token, restart } = await startSuiteGateway(plane);
    await restart();
    const [file] = readdirSync(dataDir).map((name) => join(dataDir, name));
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readFileSync(file, 'utf8')).toContain(suite);
    expect(readFileSync(file, 'utf8')).not.toContain(token);
  });

  test('one that has never seen a route says that it is not ready, until it has', async () => {
    const shop = await startSuiteGateway(plane);
    shop.postgres.cut();
    await shop.restart(folderWith());
    expect([await shop.health(), (await shop.post()).status]).toEqual([503, 503]);
    shop.postgres.restore();
    await expect.poll(async () => (await shop.post()).status).toBe(200);
  });
});
