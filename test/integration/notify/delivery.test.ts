import { randomUUID } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, beforeEach, expect, inject, onTestFinished, test } from 'vitest';
import { addNotice } from '../../../store/notices/notices.ts';
import { notifySettings, startDelivery } from '../../../worker/delivery.ts';
import { changeover } from '../../support/cli.ts';
import { startForTest } from '../../support/processes.ts';
import {
  emailEnv,
  httpReceiver,
  newSecret,
  PUBLIC_URL,
  silentReceiver,
  smtpReceiver,
  URL_SECRET,
  webhookEnv,
} from '../../support/receivers.ts';
import { SHORT_WAITS, startStory, startWorld, type World } from '../../support/world.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());
beforeEach(async () => {
  await world.db.deleteFrom('notice').execute();
  await world.db.deleteFrom('channel').execute();
});

async function deliver(env: NodeJS.ProcessEnv) {
  const settings = notifySettings({ CHANGEOVER_PUBLIC_URL: PUBLIC_URL, ...env });
  const delivery = await startDelivery(world.db, settings, { everyMs: 20, timeoutMs: 120_000 });
  onTestFinished(() => delivery.stop());
  return delivery;
}

const add = (text: string, suite?: string) => addNotice(world.db, { key: randomUUID(), kind: 'alert', text, suite });
const newest = async () => (await world.as('vic').notices())[0].deliveries;
const skipBackoff = () =>
  world.db
    .updateTable('delivery')
    .set({ dueAt: new Date(0) })
    .execute();
const textsOf = (posts: { body: string }[]) => posts.map(({ body }) => JSON.parse(body).data.text);
const cli = (name: string, ...args: string[]) =>
  changeover(['notices', ...args], { env: { CHANGEOVER_URL: world.url, CHANGEOVER_TOKEN: world.tokens[name] } });

test('a hanging channel holds up no rollout and no other channel, and a reason reaches none', async () => {
  const [silent, hook, smtp] = await Promise.all([silentReceiver(), httpReceiver(), smtpReceiver()]);
  await deliver({ CHANGEOVER_SLACK_URL: `http://${silent.host}`, ...webhookEnv(hook.url), ...emailEnv(smtp.url) });
  const story = await startStory(world, { config: SHORT_WAITS });
  await story.pass.suite();
  await expect.poll(() => silent.sockets.length).toBe(1);
  const reason = 'marked.customer@example.com complained';
  await story.decide('ana', 'approve', { step: 'suite', reason });
  await story.decide('lena', 'abort', { reason });
  expect(await story.workflow.result()).toBe('aborted');

  await expect.poll(newest).toMatchObject([
    { channel: 'email', state: 'delivered' },
    { channel: 'slack', state: 'pending' },
    { channel: 'webhook', state: 'delivered' },
  ]);
  expect(JSON.parse(hook.posts[0].body)).toMatchObject({
    type: 'notice.approval_needed',
    data: { link: `${PUBLIC_URL}/rollouts/${story.id}` },
  });
  expect(smtp.mails.at(-1)?.text).toContain("That was lena's decision.");
  expect(JSON.stringify([hook.posts, smtp.mails, await world.as('vic').notices()])).not.toContain('marked.customer');
});

test('after a restart, a retry has the same id and a fresh signature', async () => {
  const { url, posts } = await httpReceiver((response, count) => response.writeHead(count > 1 ? 204 : 500).end());
  const secret = newSecret();
  const first = await deliver(webhookEnv(url, secret));
  await add('Once');
  await expect.poll(newest).toMatchObject([{ state: 'pending', attempts: 1, failure: 'HTTP 500' }]);
  await first.stop();
  await expect.poll(() => Math.floor(Date.now() / 1000)).toBeGreaterThan(Number(posts[0].headers['webhook-timestamp']));
  await skipBackoff();
  await deliver(webhookEnv(url, secret));
  await expect.poll(newest).toMatchObject([{ state: 'delivered', attempts: 2, failure: null }]);

  const [one, two] = posts;
  expect(new Webhook(secret).verify(two.body, two.headers)).toEqual(JSON.parse(one.body));
  expect(two.headers['webhook-id']).toBe(one.headers['webhook-id']);
  expect(two.headers['webhook-signature']).not.toBe(one.headers['webhook-signature']);
});

test('several workers send each notice once and in order, and to Slack a second apart', async () => {
  const [hook, slack] = [await httpReceiver(), await httpReceiver()];
  const env = { ...webhookEnv(hook.url), CHANGEOVER_SLACK_URL: slack.url };
  await Promise.all([deliver(env), deliver(env), deliver(env)]);
  const texts = Array.from({ length: 20 }, (_, at) => `Notice ${at}`);
  for (const text of texts) await add(text);
  await expect.poll(() => hook.posts.length >= 20 && slack.posts.length >= 2).toBe(true);
  expect(textsOf(hook.posts)).toEqual(texts);
  expect(slack.posts[1].at - slack.posts[0].at).toBeGreaterThanOrEqual(1000);
});

test('Retry-After pauses the whole channel', async () => {
  const { url, posts } = await httpReceiver((response) => response.writeHead(429, { 'retry-after': '1' }).end());
  await deliver(webhookEnv(url));
  await Promise.all([add('One'), add('Two')]);
  await expect.poll(() => posts.length).toBe(2);
  expect(posts[1].at - posts[0].at).toBeGreaterThanOrEqual(1000);
});

test('a channel gets what came while its worker was away, and nothing from while it was off', async () => {
  const { url, posts } = await httpReceiver();
  await add('Before it was on');
  await (await deliver(webhookEnv(url))).stop();
  await add('While the worker was away');
  await (await deliver({})).stop();
  await add('While it was off');
  await deliver(webhookEnv(url));
  await add('Now');
  await expect.poll(newest).toMatchObject([{ state: 'delivered' }]);
  expect(textsOf(posts)).toEqual(['While the worker was away', 'Now']);
});

test('a final failure is given up at once, and any other after 3 days', async () => {
  const slack = await httpReceiver((response) => response.writeHead(403).end('invalid_token'));
  const hook = await httpReceiver((response) => response.destroy());
  await deliver({ ...webhookEnv(hook.url), CHANGEOVER_SLACK_URL: slack.url });
  await add('Lost');
  await expect.poll(newest).toMatchObject([{ state: 'given_up' }, { state: 'pending', attempts: 1 }]);
  await world.db
    .updateTable('notice')
    .set({ at: new Date(Date.now() - 73 * 3_600_000) })
    .execute();
  await expect.poll(newest).toMatchObject([{ state: 'given_up' }, { state: 'given_up', nextAttemptAt: null }]);
  const { stdout } = await cli('vic');
  expect(stdout).toContain('slack: given_up after 1 attempt: HTTP 403 invalid_token');
  expect(stdout).toMatch(/webhook: given_up after \d attempts?: the connection failed \(UND_ERR_SOCKET\)/);
});

test('the command works with no channel', async () => {
  await add('Of the shop', 'shop');
  expect((await cli('root', '--test')).stdout).toContain('no channel is on');
  expect(await world.as('vic').notices()).toMatchObject([{ kind: 'test' }, { kind: 'alert' }]);
  expect((await cli('vic', '--suite', 'shop', '--json')).json).toMatchObject([{ text: 'Of the shop', deliveries: [] }]);
});

test('a worker process logs and stores no secret, and stops while channels hang', async () => {
  const [silent, hook] = [
    await silentReceiver(),
    await httpReceiver((response) => response.writeHead(500).end(URL_SECRET)),
  ];
  const secret = newSecret();
  const env = {
    DATABASE_URL: world.databaseUrl,
    TEMPORAL_ADDRESS: inject('servers').temporalAddress,
    TEMPORAL_NAMESPACE: world.temporal.options.namespace,
    CHANGEOVER_LOG: 'debug',
    CHANGEOVER_PUBLIC_URL: PUBLIC_URL,
    CHANGEOVER_SLACK_URL: `https://${silent.host}/${URL_SECRET}`,
    ...webhookEnv(hook.url, secret),
    ...emailEnv(`smtp://me:${URL_SECRET}@${silent.host}`),
  };
  const worker = await startForTest(/The worker is running/, ['worker'], { env });
  expect(await world.as('root').addTestNotice()).toEqual({ channels: ['email', 'slack', 'webhook'] });
  await expect.poll(() => silent.sockets.length === 2 && worker.output.stderr.includes('HTTP 500')).toBe(true);

  const began = Date.now();
  const { code, stderr } = await worker.stop();
  expect(code).toBe(0);
  expect(Date.now() - began).toBeLessThan(8000);
  expect(await newest()).toMatchObject([{ attempts: 0 }, { attempts: 0 }, { failure: 'HTTP 500' }]);
  const written = stderr + JSON.stringify(await world.db.selectFrom('delivery').selectAll().execute());
  for (const hidden of [URL_SECRET, secret, silent.host]) expect(written).not.toContain(hidden);
});
