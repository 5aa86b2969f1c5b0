import { randomUUID } from 'node:crypto';
import type Anthropic from '@anthropic-ai/sdk';
import type OpenAI from 'openai';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { endRollout } from '../../../store/rollouts/endings.ts';
import { NEW, OLD } from '../../support/checked-project.ts';
import { type ControlPlane, startControlPlane, startSuiteGateway, userMessages } from '../../support/gateway.ts';
import { sendJson, sendMessage } from '../../support/messages-script.ts';
import { fail, type Script, toolCall } from '../../support/provider.ts';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane.stop());

/**
 * Calls a tool in answer to "Look", on Chat Completions as Gemini does and on Messages. A model in `signers` signs the
 * call, and refuses a result for a call that it did not sign.
 */
function signing(signers: string[]): Script {
  return (call, response) => {
    const { model, messages } = call.body;
    const signature = signers.includes(model) ? `signed-by-${model}` : undefined;
    const [before, last] = [JSON.stringify(messages.at(-2) ?? ''), JSON.stringify(messages.at(-1))];
    const refused = signature && last.includes('packed') && !before.includes(signature);
    const [id, looks] = [`call_${randomUUID()}`, last.includes('Look')];
    if (call.url.endsWith('/completions')) {
      if (refused) return fail(response, 400, { message: 'Function call is missing a thought_signature.' });
      const extra_content = signature && { google: { thought_signature: signature } };
      return looks ? { tool_calls: [{ ...toolCall('get_order', {}, id), extra_content }] } : 'Done.';
    }
    const error = { type: 'invalid_request_error', message: 'Invalid `signature` in `thinking` block' };
    if (refused) return sendJson(response, { type: 'error', error }, 400);
    const thinking = { type: 'thinking', thinking: 'Hm.', signature };
    const use = { type: 'tool_use', id, name: 'get_order', input: {} };
    return sendMessage(call, response, looks ? [thinking, use] : [{ type: 'text', text: 'Done.' }]);
  };
}

type Shop = Awaited<ReturnType<typeof startSuiteGateway>>;

/** Each opens a turn, and returns who did, with ways to send its tool's result and then another question. */
const APPS = {
  async chat(shop: Shop, conversation: string) {
    const messages: OpenAI.ChatCompletionMessageParam[] = [];
    const say = async (message: OpenAI.ChatCompletionMessageParam, at?: string) => {
      messages.push(message);
      const options = { headers: { 'x-conversation-id': conversation } };
      const reply = await shop.openai(at).chat.completions.create({ model: shop.suite, messages }, options);
      messages.push(reply.choices[0].message);
      return reply;
    };
    const { model, choices } = await say(userMessages('Look')[0]);
    const tool_call_id = choices[0].message.tool_calls?.[0].id ?? '';
    return {
      model,
      finish: async (at?: string) => (await say({ role: 'tool', tool_call_id, content: 'packed' }, at)).model,
      askAgain: async () => (await say(userMessages('Thanks')[0])).model,
    };
  },
  async messages(shop: Shop, conversation: string) {
    const messages: Anthropic.MessageParam[] = [];
    const say = async (content: Anthropic.MessageParam['content'], at?: string) => {
      messages.push({ role: 'user', content });
      const options = { headers: { 'x-conversation-id': conversation } };
      const request = { model: shop.suite, max_tokens: 99, messages };
      const reply = await shop.anthropic(at).messages.stream(request, options).finalMessage();
      messages.push({ role: 'assistant', content: reply.content });
      return reply;
    };
    const { model, content } = await say('Look');
    const tool_use_id = content.find((block) => block.type === 'tool_use')?.id ?? '';
    const result = { type: 'tool_result' as const, tool_use_id, content: 'packed' };
    return {
      model,
      finish: async (at?: string) => (await say([result, { type: 'text', text: 'Be brief.' }], at)).model,
      askAgain: async () => (await say('Thanks')).model,
    };
  },
};

/** Waits until a gateway has the route on which this model answers the conversation. */
async function serves(shop: Shop, at: string, conversation: string, model: string) {
  const request = { model: shop.suite, messages: userMessages('Hi') };
  const options = { headers: { 'x-conversation-id': conversation } };
  await expect.poll(async () => (await shop.openai(at).chat.completions.create(request, options)).model).toBe(model);
}

test.for(['chat', 'messages'] as const)(
  'on %s, a signed turn ends where it began after a switch and a rollback, on any gateway, and the next one moves',
  async (api) => {
    const shop = await startSuiteGateway(plane, signing([OLD, NEW]));
    const second = await shop.another();
    const change = async (how: () => Promise<unknown>, model: string) => {
      // The links go to the database with the calls.
      await shop.stored(shop.provider.script);
      await how();
      for (const at of [shop.url(), second]) await serves(shop, at, 'any', model);
    };
    const beforeSwitch = await APPS[api](shop, 'one');
    const { id } = await plane.client.start({ suite: shop.suite, model: NEW });
    await change(() => endRollout(plane.db, id, 'switched', 'For the test.'), NEW);
    expect([beforeSwitch.model, await beforeSwitch.finish(second), await beforeSwitch.askAgain()]).toEqual([
      OLD,
      OLD,
      NEW,
    ]);

    const [open, failing] = [await APPS[api](shop, 'two'), await APPS[api](shop, 'three')];
    await change(() => plane.client.decide(id, 'rollback', { reason: 'For the test' }), OLD);
    expect([open.model, await open.finish(second), await open.askAgain()]).toEqual([NEW, NEW, OLD]);
    expect((await APPS[api](shop, 'two')).model).toBe(OLD);

    shop.provider.script = (call, response) =>
      call.body.model === NEW ? fail(response, 500) : signing([])(call, response);
    expect(await failing.finish()).toBe(OLD);
  },
);

test('a signed turn ends on a candidate whose lease runs out with PostgreSQL away, for a quarter of an hour', async () => {
  const shop = await startSuiteGateway(plane, signing([NEW]));
  const { onCandidate } = await shop.canary();
  const [soon, late] = [await APPS.chat(shop, onCandidate), await APPS.chat(shop, onCandidate)];
  shop.postgres.cut();
  onTestFinished(() => shop.postgres.restore());
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 600_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  expect([soon.model, await soon.finish(), await soon.askAgain()]).toEqual([NEW, NEW, OLD]);
  vi.setSystemTime(Date.now() + 900_000);
  expect(await late.finish()).toBe(OLD);
});

test('an unsigned turn goes back if its new release refuses it, and a candidate is not blamed for that', async () => {
  const shop = await startSuiteGateway(plane, signing([NEW]));
  const turns = await Promise.all(Array.from({ length: 30 }, (_, n) => APPS.chat(shop, `c${n}`)));
  const { id, onCandidate } = await shop.canary();
  const [first, second, ...rest] = turns;
  for (const turn of rest) expect(await turn.finish()).toBe(OLD);
  expect(shop.provider.callsTo(NEW).some(({ body }) => body.messages.at(-1)?.role === 'tool')).toBe(true);

  await endRollout(plane.db, id, 'switched', 'For the test.');
  await expect.poll(() => shop.armOf(onCandidate)).toBe('baseline');
  expect(await first.finish()).toBe(OLD);
  shop.provider.script = signing([]);
  expect(await second.finish()).toBe(NEW);
  expect((await shop.stored()).flatMap(({ calls }) => calls).filter(({ fault }) => fault)).toEqual([]);
});
