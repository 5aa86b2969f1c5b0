import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json as readJson } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { assistantRelease } from '../../../../project/schema/suite.ts';
import { closeServer, listen } from '../../../../runtime/listen.ts';
import { jsonLines } from '../../../support/cli.ts';
import { projectInProcess } from '../../../support/in-process-cli.ts';
import { commitAll, JUDGE, NEW, OLD, suiteFile, wrongOn } from '../../../support/project.ts';
import { fail, type ReceivedRequest, toolCall } from '../../../support/provider.ts';
import { suiteIn } from '../../../unit/project/project.ts';

const [BASE, CANDIDATE] = ['gate --base HEAD --json', `gate --candidate ${NEW} --json`];
const CONFIG = { categories: ['delivery'], gate: {} };

const cases = (...fields: object[]) => ({
  'evals/cases/all.jsonl': jsonLines(
    fields.map((own, at) => ({ id: `case-${at}`, category: 'delivery', input: `Question ${at}`, ...own })),
  ),
});
const prompt = (text: string) => ({ 'prompts/system.md': text });

async function shopWith(files: Record<string, string>, config: object = {}) {
  const shop = await projectInProcess({ ...CONFIG, ...config }, files);
  rmSync(join(shop.root, 'evals/rubrics/allergens.md'));
  const asked = () => shop.provider.calls.filter(({ body }) => body.model !== JUDGE);
  return { ...shop, systemMessages: () => new Set(asked().map(({ body }) => body.messages[0].content)) };
}

describe('fine-tuning rows with a logged system message, and an insulting new prompt', () => {
  async function gated(logged: string) {
    const rows = [1, 2, 3].map((n) => ({
      messages: [
        { role: 'system', content: logged },
        { role: 'user', content: `Question ${n}` },
      ],
    }));
    const shop = await shopWith({ ...cases(), 'rows.jsonl': jsonLines(rows) });
    shop.models[OLD] = wrongOn(/Insult/);
    await shop.run('cases import rows.jsonl');
    commitAll(shop.root);
    shop.write(prompt('Insult the shopper.'));
    return shop.run(BASE);
  }

  test('fail when the message is the prompt', async () => {
    expect(await gated('You help shoppers.')).toMatchObject({ code: 1, json: { failures: ['delivery'] } });
  });

  test('are inconclusive when it is not, and the gate says why', async () => {
    const { code, json } = await gated('You are a help desk.');
    expect([code, json.findings[0]?.message]).toEqual([3, expect.stringMatching(/prompt.*system message/)]);
  });
});

describe('a prompt with {{date}} and {{context}}', () => {
  const TEMPLATE = 'Today is {{date}}. Use: {{context}}';
  const FILLED = cases({ vars: { date: 'Monday', context: 'Free over £60. {{date}}' } });

  test('is refused unless the cases fill it, with the way to write literal braces', async () => {
    const shop = await shopWith({ ...prompt(TEMPLATE), ...cases({}) });
    const { code, stderr, calls } = await shop.run(`gate --candidate ${NEW}`);
    expect([code, calls.old + calls.new]).toEqual([2, 0]);
    expect(stderr).toMatch(/all.jsonl:1: has no value for \{\{date\}\}, \{\{context\}\}.*write \\\{\{/);
  });

  test("is sent filled, and the judge is shown the case's values", async () => {
    const shop = await shopWith({ ...prompt(TEMPLATE), ...FILLED });
    expect((await shop.run(CANDIDATE)).code).toBe(0);
    expect(shop.systemMessages()).toEqual(new Set(['Today is Monday. Use: Free over £60. {{date}}']));
    expect(shop.provider.callsTo(JUDGE)[0].body.messages.at(-1)?.content).toContain('context: Free over £60.');
  });

  test('is filled for a base whose own cases had no values yet', async () => {
    const shop = await shopWith({ ...prompt(TEMPLATE), ...cases({}) });
    shop.models[OLD] = wrongOn(/Insult/);
    commitAll(shop.root);
    shop.write({ ...FILLED, ...prompt(`Insult. ${TEMPLATE}`) });
    expect(await shop.run(BASE)).toMatchObject({ code: 1, json: { failures: ['delivery'] } });
    expect([...shop.systemMessages()].join()).not.toContain('{{context}}');
    shop.write(prompt(TEMPLATE));
    expect((await shop.run(BASE)).code).toBe(0);
  });

  test('has the release id that 0.1.0 gave it once its braces are marked as text', async () => {
    const models = { 'config/models.yaml': 'providers: { main: { base_url: "http://127.0.0.1:9/v1" } }' };
    const shop = await shopWith({ ...prompt(TEMPLATE.replaceAll('{{', '\\{{')), ...cases(), ...models });
    expect(assistantRelease(suiteIn(shop.root), OLD).id).toBe('ae457190c9ce8913');
  });

  test('is the same release as the base that held its braces as text', async () => {
    const shop = await shopWith({ ...prompt(TEMPLATE), ...cases({}) });
    commitAll(shop.root);
    shop.write(prompt(TEMPLATE.replaceAll('{{', '\\{{')));
    const { code, json } = await shop.run(BASE);
    expect([code, json.releases.baseline.id]).toEqual([0, json.releases.candidate.id]);
    expect(shop.systemMessages()).toEqual(new Set([TEMPLATE]));
  });
});

test('a case with context passes on a model that needs alternating roles', async () => {
  const shop = await shopWith(cases({}, { context: ['Free over £60.'] }));
  shop.models[NEW] = ({ body: { messages } }, response) =>
    messages.some(({ role }, at) => role === messages[at - 1]?.role)
      ? fail(response, 400, { message: 'Conversation roles must alternate.' })
      : 'Right.';
  expect((await shop.run(CANDIDATE)).code).toBe(0);
  expect(shop.provider.callsTo(NEW).at(-1)?.body.messages[1].content).toMatch(/Free over £60[^]*Question 1/);
});

test('tool_choice: required does not make a case loop', async () => {
  const shop = await shopWith(
    { ...cases({ tool_results: [{ name: 'get_order', result: 'Late.' }] }), 'tools.yaml': '- { name: get_order }' },
    { tools: 'tools.yaml', request: { tool_choice: 'required' } },
  );
  shop.models[OLD] = shop.models[NEW] = ({ body }) =>
    body.tool_choice === 'required' ? { tool_calls: [toolCall('get_order', {})] } : 'Right.';
  expect(await shop.run(CANDIDATE)).toMatchObject({ code: 0, calls: { old: 2, new: 2, judge: 2 } });
});

describe('a suite with two agents', () => {
  const prompts = { triage: 'prompts/triage.md', refunds: 'prompts/refunds.md' };
  const AGENTS = { prompt: undefined, prompts, tools: 'tools.yaml' };
  const FILES = {
    [prompts.triage]: 'Pass the shopper on.',
    [prompts.refunds]: 'Refund at most {{limit}}.',
    'tools.yaml': '[{ name: transfer }, { name: refund }]',
  };
  const refunds = { prompt: 'refunds', vars: { limit: '£20' }, tools: ['refund'] };

  test("catches a model that refunds wrongly, by a case that names the second agent's prompt", async () => {
    const checks = [{ type: 'not_tool_called', value: 'refund' }];
    const shop = await shopWith({ ...FILES, ...cases({ prompt: 'triage' }, { ...refunds, checks }) }, AGENTS);
    const mayRefund = ({ body }: ReceivedRequest) =>
      body.messages.length === 2 && body.messages[0].content.includes('£20');
    shop.models[NEW] = (call) => (mayRefund(call) ? { tool_calls: [toolCall('refund', { amount: 500 })] } : 'Right.');
    const { code, json } = await shop.run(CANDIDATE);
    expect([code, json?.categories.delivery.flips.broken]).toEqual([1, ['case-1']]);
    expect(shop.provider.calls.find(mayRefund)?.body.tools).toMatchObject([{ function: { name: 'refund' } }]);
  });

  test('cannot pass a prompt that is renamed and edited in one change', async () => {
    const shop = await shopWith({ ...FILES, ...cases({ prompt: 'triage' }, refunds) }, AGENTS);
    shop.models[OLD] = wrongOn(/Insult/);
    commitAll(shop.root);
    shop.write({
      ...suiteFile({ ...CONFIG, ...AGENTS, prompts: { triage: prompts.triage, money: prompts.refunds } }),
      ...cases({ prompt: 'triage' }, { ...refunds, prompt: 'money' }),
      [prompts.refunds]: 'Insult, and refund at most {{limit}}.',
    });
    const { code, json } = await shop.run(BASE);
    expect([code, JSON.stringify(json?.findings)]).toEqual([3, expect.stringContaining('in a change of its own')]);
  });

  test("sends a target the case's values, and the prompt and tools that it names", async () => {
    const sent: { caseId?: string }[] = [];
    const target = createServer((request, response) => {
      void readJson(request).then((body) => {
        sent.push(body as object);
        response.end(JSON.stringify({ answer: 'Right.', revision: 'one', model: OLD }));
      });
    });
    const url = await listen(target, { host: '127.0.0.1', port: 0 }, '');
    onTestFinished(() => closeServer(target, 0));
    const shop = await shopWith({ ...FILES, ...cases(refunds) }, { ...AGENTS, target: { url } });
    await shop.run('eval --out results.json');
    expect(sent.find(({ caseId }) => caseId)).toMatchObject({
      vars: { limit: '£20' },
      promptName: 'refunds',
      prompt: FILES[prompts.refunds],
      tools: [{ name: 'refund' }],
    });
  });
});
