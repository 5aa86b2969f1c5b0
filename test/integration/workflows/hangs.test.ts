import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { probeLikeTheApp } from '../../../activities/rollout/probes.ts';
// The built one, since its recorder is a thread with a file of its own.
import { type Gateway, startGateway } from '../../../dist/gateway/gateway.js';
import { rolloutById } from '../../../store/rollouts/rollouts.ts';
import { releaseById } from '../../../store/suites/releases.ts';
import { GuardrailMonitor } from '../../../worker/guardrails.ts';
import { bothApisScript } from '../../support/both-apis.ts';
import { NEW, OLD } from '../../support/checked-project.ts';
import { delta, eventStream } from '../../support/events.ts';
import { fail, type Script } from '../../support/provider.ts';
import { MINIMAL, type Story, startStory, startWorld, type World } from '../../support/world.ts';

const dataDir = mkdtempSync(join(tmpdir(), 'changeover-gateway-'));
let world: World;
let gateway: Gateway;
let guardrails: GuardrailMonitor;
beforeAll(async () => {
  world = await startWorld();
  gateway = await startGateway({ host: '127.0.0.1', port: 0, databaseUrl: world.databaseUrl, dataDir });
  // The worker has its own, which a test would have to wait 5 seconds for.
  guardrails = new GuardrailMonitor(world.db, { waitMs: 500 });
});
afterAll(async () => {
  await Promise.all([guardrails.stop(), gateway.stop()]);
  await world.stop();
  rmSync(dataDir, { recursive: true, force: true });
});

const PATIENCE = { timeout: 240_000, interval: 20 };
const FOLLOW_UP = [
  { role: 'user', content: 'When?' },
  { role: 'assistant', content: 'Today.' },
  { role: 'user', content: 'At what time?' },
];

const working = bothApisScript(() => ({ text: 'Right.' }));
const hang: Script = () => undefined;
const endless: Script = (_call, response) => {
  const talking = setInterval(() => response.write(delta({ content: 'And ' })), 100);
  return void eventStream(response).on('close', () => clearInterval(talking));
};
const onFollowUps =
  (script: Script): Script =>
  (call, response) =>
    (call.body.messages.some(({ role }) => role === 'assistant') ? script : working)(call, response);

/** Opens new conversations, and tells for each who answered, or that the app gave up. */
function converse({ suite }: Story, count: number, body: object, waitMs = 240_000) {
  const one = async () => {
    const response = await fetch(`${gateway.url}/v1/${'input' in body ? 'responses' : 'chat/completions'}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${world.tokens.shop}`, 'x-conversation-id': randomUUID() },
      body: JSON.stringify({ model: suite, ...body }),
      signal: AbortSignal.timeout(waitMs),
    });
    await response.text();
    return response.headers.get('x-changeover-model');
  };
  return Promise.all(Array.from({ length: count }, () => one().catch(() => 'gave up')));
}

const storedOf = ({ suite }: Story) =>
  world.db
    .selectFrom('conversation')
    .selectAll()
    .where('suite', '=', suite)
    .where('releaseId', 'is not', null)
    .execute();

/** A canary whose deadlines have been measured, and which the gateway is serving. */
async function inCanary(candidate: Script = working) {
  const story = await startStory(world, { ...MINIMAL, candidate });
  story.models[OLD] = working;
  await story.intoCanary();
  const deadlines = await vi.waitUntil(async () => {
    await guardrails.check(Date.now());
    return (await rolloutById(world.db, story.id)).deadlines;
  }, PATIENCE);
  story.models[NEW] = working;
  await vi.waitUntil(async () => (await converse(story, 1, { messages: FOLLOW_UP })).includes(NEW), PATIENCE);
  return { story, deadlines };
}

/** Goes on with the traffic until the guardrails end the rollout. */
async function rolledBackBy(story: Story, traffic: () => Promise<unknown>, checksBetween = 10) {
  for (let round = 0; round < 20; round++) {
    await traffic();
    for (let check = 0; check < checksBetween; check++) {
      await sleep(20);
      await guardrails.check(Date.now());
      if ((await rolloutById(world.db, story.id)).ending !== 'rolled_back') continue;
      const { gates } = await story.status();
      return (gates.switch?.verdict === 'fail' ? gates.switch : gates.canary)?.findings[0];
    }
  }
  return undefined;
}

// The canary's own look is days away in all of these, so only a guardrail can end it.
describe.concurrent('a candidate', () => {
  test('that hangs on follow-ups is covered while the app still waits, and rolled back', async ({ expect }) => {
    const { story, deadlines } = await inCanary();
    story.models[NEW] = onFollowUps(hang);
    // Three seconds, unless the machine is so busy that the baseline has been slow too.
    const traffic = () => converse(story, 50, { messages: FOLLOW_UP }, deadlines.whole + 1000);
    const covered = async () => (await storedOf(story)).some(({ late, abandoned }) => late && !abandoned);
    await vi.waitUntil(
      async () => (await converse(story, 6, { messages: FOLLOW_UP }, deadlines.whole + 1000), covered()),
      PATIENCE,
    );
    expect((await rolledBackBy(story, traffic))?.topic).toMatch(/latency|abandoned/);
    expect((await storedOf(story)).filter(({ fault }) => fault)).toEqual([]);
  });

  test('that streams for ever on follow-ups is rolled back when the app gives up', async ({ expect }) => {
    const { story } = await inCanary();
    story.models[NEW] = onFollowUps(endless);
    const traffic = () => converse(story, 50, { messages: FOLLOW_UP, stream: true }, 3000);
    expect(await rolledBackBy(story, traffic)).toMatchObject({ topic: 'abandoned' });
  });

  test('that hangs on follow-ups after the switch is rolled back', async ({ expect }) => {
    const { story } = await inCanary();
    await story.traffic(30, '10m', { arm: 'baseline', ago: '11m' });
    await story.traffic(120, '70h', { arm: 'candidate' });
    await story.traffic(120, '70h', { arm: 'baseline' });
    await story.advance('73h');
    await story.decide('ana', 'approve', { step: 'canary' });
    await story.reaches('switch', 'switched');
    story.models[NEW] = onFollowUps(hang);
    const traffic = () => converse(story, 30, { messages: FOLLOW_UP }, 1000);
    expect(await rolledBackBy(story, traffic, 20)).toMatchObject({ topic: 'abandoned' });
    expect(await story.route()).toEqual({ baseline: OLD, canary: undefined });
  });

  test('that takes far longer on 40% of requests is rolled back', async ({ expect }) => {
    const { story } = await inCanary();
    let asked = 0;
    // Under the deadline, so that only its tail gives it away.
    story.models[NEW] = (call, response) => sleep(asked++ % 5 < 2 ? 1500 : 0).then(() => working(call, response));
    const inTurn = async () => {
      const replies: Promise<unknown>[] = [];
      for (let sent = 0; sent < 160; sent++, await sleep(10)) replies.push(converse(story, 1, { messages: FOLLOW_UP }));
      await Promise.all(replies);
    };
    expect(await rolledBackBy(story, inTurn)).toMatchObject({ topic: 'latency' });
  });

  test('that was approved as slow is given its time, by the gateway and by a probe', async ({ expect }) => {
    const thinking: Script = (call, response) => sleep(2200).then(() => working(call, response));
    const { story } = await inCanary((call, response) =>
      (call.body.messages.at(-1)?.content === 'Golden question 4 about delivery' ? thinking : working)(call, response),
    );
    story.models[NEW] = thinking;
    const rollout = await rolloutById(world.db, story.id);
    const release = await releaseById(world.db, rollout.candidateId);
    const [answers, probed] = await Promise.all([
      converse(story, 24, { messages: FOLLOW_UP, stream: true }),
      probeLikeTheApp(world.db, rollout, release, { leastMs: 1 }),
    ]);
    expect([answers.includes(NEW), probed]).toMatchObject([true, { message: { content: 'Right.' } }]);
    await story.decide('ana', 'rollback');
  });
});

describe('a probe', () => {
  let [story, other] = [] as Story[];
  beforeAll(async () => {
    [{ story }, { story: other }] = await Promise.all([inCanary(), inCanary()]);
    await converse(story, 1, { input: 'When?', stream: true, temperature: 0.3 });
    await vi.waitUntil(async () => (await storedOf(story)).some((one) => one.slowestFirstTokenMs !== null), PATIENCE);
  });

  test('calls as the app does, and is not failed by parameters that suit no trial', async () => {
    const rollout = await rolloutById(world.db, story.id);
    const release = await releaseById(world.db, rollout.candidateId);
    const probed = async (old: Script, current: Script) => {
      [story.models[OLD], story.models[NEW], story.provider.calls.length] = [old, current, 0];
      return 'unscored' in (await probeLikeTheApp(world.db, rollout, release)) ? 'failed' : 'answered';
    };
    const picky: Script = (call, response) => (call.body.temperature ? fail(response, 400) : working(call, response));
    expect([await probed(working, picky), await probed(picky, picky), await probed(working, working)]).toEqual([
      'failed',
      'answered',
      'answered',
    ]);
    expect(
      story.provider.calls.map(({ url, body }) => JSON.stringify([url, body.stream, body.temperature])).sort(),
    ).toEqual(['["/v1/chat/completions",null,null]', '["/v1/responses",true,0.3]']);
  });

  const onStreams =
    (script: Script): Script =>
    (call, response) =>
      (call.body.stream ? script : working)(call, response);

  /** Lets half a minute pass at each check, with no traffic, until the guardrails end the rollout. */
  async function failsItsTrials(own: GuardrailMonitor, { status }: Story) {
    let now = Date.now();
    await vi.waitUntil(async () => {
      await own.check(now);
      now += 31_000;
      return (await status()).ended;
    }, PATIENCE);
    await own.stop();
    return (await status()).gates.canary?.findings[0].message.includes('failed every trial request');
  }

  test('that hangs holds up no other suite', async () => {
    [story.models[NEW], other.models[NEW]] = [onStreams(hang), (_call, response) => fail(response, 400)];
    expect(await failsItsTrials(new GuardrailMonitor(world.db, { waitMs: 50, leastProbeMs: 600_000 }), other)).toBe(
      true,
    );
  });

  test('rolls back a candidate that hangs, or never ends, on every stream', async () => {
    let asked = 0;
    story.models[NEW] = onStreams((call, response) => (asked++ === 0 ? hang : endless)(call, response));
    expect(await failsItsTrials(new GuardrailMonitor(world.db, { leastProbeMs: 1 }), story)).toBe(true);
  });
});
