import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { routineActivities } from '../../../activities/online/index.ts';
import type { ConversationView } from '../../../api/review/views.ts';
import { modelAssistant } from '../../../evals/suite/assistant.ts';
import { defaultDraftIndex } from '../../../format/conversation.ts';
import type { Case } from '../../../project/schema/case.ts';
import { assistantRelease } from '../../../project/schema/suite.ts';
import type { Message } from '../../../providers/message.ts';
import { makeRelease } from '../../../providers/release.ts';
import { closeServer, listen } from '../../../runtime/listen.ts';
import { applySuite } from '../../../store/suites/apply.ts';
import { knownPromptsOf } from '../../../store/suites/releases.ts';
import { liveSuite } from '../../../store/suites/suites.ts';
import { saveCalls } from '../../../store/traffic/calls.ts';
import { Redactor } from '../../../traffic/redaction/redactor.ts';
import { Packer } from '../../../traffic/storage/packer.ts';
import { callsOf } from '../../support/calls.ts';
import { cliAgainstServer, cliInProject, projectFiles } from '../../support/checked-project.ts';
import { folderWith, writeFiles } from '../../support/cli.ts';
import { runRoutines, startOnlineSuite } from '../../support/online.ts';
import { toolCall } from '../../support/provider.ts';
import { smallSuite } from '../../support/suite.ts';
import { startWorld, type World } from '../../support/world.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const HOUR_MS = 3_600_000;
const PROMPT = 'You help shoppers.';
const say = (role: string) => (content: string) => ({ role, content });
const [system, user, assistant] = ['system', 'user', 'assistant'].map(say);

const send = (suite: string, instructions: string, count: number, hoursAgo = 0.01) =>
  world.as('root').sendTraffic(
    Array.from({ length: count }, () => ({
      id: randomUUID(),
      at: Date.now() - Math.round(hoursAgo * HOUR_MS),
      messages: [system(instructions), user('Hello'), assistant('Right.')] as never,
    })),
    suite,
  );

describe('traffic beside the suite', () => {
  const UNKNOWN = 'You write titles for ana@example.com.';
  const folderOf = (suite: string) =>
    folderWith({ ...projectFiles('http://127.0.0.1:9', suite, { prompt: 'main.md' }), 'main.md': PROMPT });

  test('is shown by check with its opening, counted in stats, and kept on a rollout without it', async () => {
    const { suite } = await startOnlineSuite(world);
    await Promise.all([send(suite, PROMPT, 3), send(suite, UNKNOWN, 1)]);
    const root = folderOf(suite);
    const viewer = cliAgainstServer(world.url, world.tokens.vic, root);
    const { stdout } = await viewer('check');
    expect(stdout).toMatch(/A system message in 1 of the last 4 conversations.*It begins: You write titles for/);
    expect(stdout).not.toContain('ana@');
    expect((await viewer('traffic', 'stats', '--suite', suite)).stdout).toContain('3 of 4 calls (75%) used one');

    const { id, warnings } = await world.as('lena').start({ suite, model: 'new-2026-10', acceptUncalibrated: 'Test' });
    expect(warnings).toContainEqual(expect.stringContaining('A system message in 1 of the last 4'));
    expect(await world.as('ana').status(id ?? '')).toMatchObject({ warnings });
    expect(warnings.join()).not.toContain('titles');

    writeFiles(root, projectFiles('http://127.0.0.1:9', suite, { prompt: 'main.md', prompts: { title: 'title.md' } }));
    writeFiles(root, { 'title.md': 'You write titles for {{who}}.' });
    expect((await viewer('check')).stdout).toContain('No case uses the prompt title, which is in 1 of the last 4');
  });

  test('is left out of check, in one line, when no server will say', async () => {
    const root = folderOf('shop');
    const [silent, gone] = [createServer(() => {}), createServer()];
    const urls = await Promise.all([silent, gone].map((one) => listen(one, { host: '127.0.0.1', port: 0 }, '')));
    onTestFinished(() => closeServer(silent, 0));
    await closeServer(gone, 0);
    const users = [
      cliInProject(root),
      cliAgainstServer(world.url, world.tokens.shop, root),
      ...urls.map((url) => cliAgainstServer(url, 'x', root)),
    ];
    for (const { code, stdout, stderr } of await Promise.all(users.map((one) => one('check'))))
      expect([code, stderr, stdout]).toEqual([0, '', expect.stringMatching(/\n\nTraffic was not compared\. .+\n$/)]);
  });
});

test('a fall in the share of recognised calls is an alert within the hour, until it is over', async () => {
  const { suite, notices } = await startOnlineSuite(world);
  const alerts = async (hoursOn: number) => {
    await routineActivities(world.db).dueRoutines(Date.now() + hoursOn * HOUR_MS);
    return (await world.as('vic').get<{ suite: string; kind: string }[]>('/api/alerts')).filter(
      (alert) => alert.suite === suite && alert.kind === 'prompt_match',
    ).length;
  };
  const age = (hours: number) =>
    sql`update conversation set at = at - ${hours} * interval '1 hour' where suite = ${suite}`.execute(world.db);
  await Promise.all([send(suite, PROMPT, 40, 30), send(suite, PROMPT, 40, 50), send(suite, 'Reworded.', 5)]);
  expect(await alerts(0)).toBe(0);

  await send(suite, 'Reworded.', 35, 0.5);
  await runRoutines(world);
  await expect.poll(() => notices('alert')).toEqual([expect.stringContaining('0% of the calls in 40 recent')]);
  const viewer = cliAgainstServer(world.url, world.tokens.vic);
  expect((await viewer('online', 'report', '--suite', suite)).stdout).toContain("used one of the suite's prompts");

  await send(suite, 'Reworded.', 60, 25);
  await age(8 * 24);
  await Promise.all([send(suite, 'Reworded.', 60, 30), send(suite, 'Reworded.', 40)]);
  expect(await alerts(0)).toBe(1);

  await age(2);
  await send(suite, PROMPT, 40);
  expect([await alerts(0), await notices('cleared')]).toEqual([0, [expect.stringContaining('100% of the calls')]]);
});

describe('a drafted case', () => {
  const RAG = 'Answer from: {{context}}';
  const vars = { context: 'Free over £60.' };
  const cases = [{ id: 'a', category: 'delivery', input: 'Hello', vars }];

  /** Stores one call for each list of messages, whose last is the reply. */
  async function drafts(suite: string, ...calls: [messages: object[], params?: Record<string, unknown>][]) {
    const packer = new Packer(new Redactor('key'), {
      baseline: (await liveSuite(world.db, suite)).live,
      knownPrompts: await knownPromptsOf(world.db, suite),
    });
    const packed = calls.map(([said, params = {}], n) => {
      const [{ request: _request, reply: _reply, ...facts }] = callsOf([
        'u > a',
        { id: `call-${n}`, at: Date.now() + n, category: 'delivery' },
      ]);
      const [messages, reply] = [said.slice(0, -1) as Message[], said.at(-1) as Message];
      return packer.pack({ suite, conversation: 'c', facts, messages, params, reply });
    });
    await saveCalls(world.db, packed);
    return (await world.as('lena').get<ConversationView>('/api/conversation', { suite, conversation: 'c' })).drafts;
  }
  const confirm = (suite: string, { text = '' } = {}, edits = {}) =>
    world.as('lena').post<{ case: Case }>('/api/review/confirm', { suite, conversation: 'c', text, edits });

  async function requestsOf({ suite, provider }: Awaited<ReturnType<typeof startOnlineSuite>>, golden: object) {
    const { live, suite: applied } = await liveSuite(world.db, suite);
    await modelAssistant(live, applied.config).answer(golden as Case, 1);
    return provider.calls.map(({ body }) => body);
  }

  test('is the answer of a RAG app and not its title, and sends what the app sent', async () => {
    const shop = await startOnlineSuite(world, {}, { prompt: RAG, cases });
    const sent = [system('Answer from: Free over £60.'), user('Fee?')];
    const all = await drafts(
      shop.suite,
      [[system('Rewrite the query.'), user('Fee?'), assistant('delivery fee')]],
      [[...sent, assistant('None.')]],
      [[system('Write a title.'), user('Fee?'), assistant('Fees')]],
    );
    const offered = all[defaultDraftIndex(all)];
    expect([all.length, offered.draft]).toEqual([3, { input: 'Fee?', vars }]);
    const { case: golden } = await confirm(shop.suite, offered);
    expect((await requestsOf(shop, golden)).at(-1)?.messages).toEqual(sent);
  });

  test('is made for each agent of a handoff', async () => {
    const files = {
      prompt: undefined,
      prompts: { triage: 'Pass it on.', refunds: 'Refund up to {{limit}}.' },
      tools: [{ name: 'transfer' }, { name: 'refund' }],
      cases: [],
    };
    const shop = await startOnlineSuite(world, {}, files);
    const offering = (name: string) => ({ tools: [{ type: 'function', function: { name } }] });
    const handoff = { role: 'assistant', content: null, tool_calls: [toolCall('transfer', {})] };
    const sent = [
      system('Refund up to £5.'),
      user('Refund me'),
      handoff,
      { role: 'tool', tool_call_id: 'call_1', content: 'Done.' },
    ];
    const [first, second] = await drafts(
      shop.suite,
      [[system('Pass it on.'), user('Refund me'), handoff], offering('transfer')],
      [[...sent, assistant('Refunded.')], offering('refund')],
    );
    const checks = [{ type: 'tool_called', value: 'transfer' }];
    expect(first.draft).toEqual({ input: 'Refund me', prompt: 'triage', tools: ['transfer'], checks });
    const { case: golden } = await confirm(shop.suite, second);
    expect((await requestsOf(shop, golden)).at(-1)).toMatchObject({ messages: sent, ...offering('refund') });
  });

  test('takes the values that its conversation lacks', async () => {
    const { suite } = await startOnlineSuite(world, {}, { prompt: RAG, cases });
    const [draft] = await drafts(suite, [[user('Fee?'), assistant('None.')]]);
    await expect(confirm(suite, draft)).rejects.toThrow('has no value for {{context}}');
    expect((await confirm(suite, draft, { vars })).case.vars).toEqual(vars);
  });

  test('is confirmed for a suite that 0.1.0 applied, whose braces are text', async () => {
    const suite = smallSuite((await startOnlineSuite(world)).provider.url, { suite: 'literal' }, { prompt: RAG });
    const { id: _id, templated: _templated, ...release } = assistantRelease(suite, 'old-2026-06');
    await applySuite(world.db, { id: 'literal', suite }, makeRelease(release), { by: 'root', loosened: [] });
    const [draft] = await drafts('literal', [[system(RAG), user('Fee?'), assistant('None.')]]);
    expect((await confirm('literal', draft)).case).toMatchObject({ input: 'Fee?' });
  });
});
