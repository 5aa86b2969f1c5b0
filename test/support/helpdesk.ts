import { expect, onTestFinished } from 'vitest';
import type { ConversationView } from '../../api/review/views.ts';
import { startGateway } from '../../dist/gateway/gateway.js';
import { questionOf } from './checked-project.ts';
import { folderWith } from './cli.ts';
import { fail, type Script, toolCall } from './provider.ts';
import { CATEGORIES } from './suite.ts';
import { SHORT_WAITS, startStory, type World } from './world.ts';

export const PROMPT = 'You help shoppers.\nAnswer from this alone:\n{{context}}';
export const PROMPTS = { triage: 'Pass each request to its desk.', refunds: 'You handle refunds for {{shop}}.' };
export const PASSAGE = 'Vans run from 8 to 20. <b>Not</b> on Sundays.';

const TOOLS = [
  { name: 'transfer_to_refunds' },
  { name: 'get_order', effect: 'read' },
  { name: 'get_policy', effect: 'read' },
];

const system = (content: string) => ({ role: 'system', content });
const user = (content: string) => ({ role: 'user', content });
const calling = (name: string, args: object) => ({ tool_calls: [toolCall(name, args, `call_${name}`)] });

/** Plays both releases. The candidate phrases answers differently, calls a read tool that no recording has, and fails when asked about "at night". */
const assistant: Script = (call, response) => {
  const { model, messages } = call.body;
  const [instructions, asked, isNew] = [messages[0].content, questionOf(call), model.startsWith('new')];
  if (instructions.startsWith('Rewrite')) return 'delivery hours';
  if (instructions.startsWith('Write a title')) return isNew ? 'WRONG title' : 'Delivery hours';
  if (instructions.startsWith('Pass each')) return calling('transfer_to_refunds', {});
  if (asked === 'Transferred.') return calling(isNew ? 'get_policy' : 'get_order', { order: 'GR-7' });
  if (asked.includes('refundable')) return 'Order GR-7 is refunded.';
  if (asked.includes('at night') && isNew) return fail(response, 500);
  return isNew ? 'Between 8 and 20.' : 'From 8 to 20.';
};

/** A rollout of a model and a prompt, for an app with a RAG chat and two agents that goes through a gateway. */
export async function startHelpdesk(world: World) {
  const story = await startStory(world, {
    candidate: assistant,
    config: {
      rollout: { ...SHORT_WAITS.rollout, shadow: { ...SHORT_WAITS.rollout.shadow, min_conversations: 20 } },
      traffic: { settle: '0s' },
      online: { sample: 1 },
    },
    files: {
      prompt: PROMPT,
      prompts: PROMPTS,
      tools: TOOLS,
      cases: CATEGORIES.flatMap((category) =>
        Array.from({ length: 5 }, (_, at) => ({
          id: `${category}-${at}`,
          category,
          input: `Golden question ${at} about ${category}`,
          ...(at === 0 ? { prompt: 'refunds', vars: { shop: 'Fresh' } } : { vars: { context: PASSAGE } }),
        })),
      ),
    },
    request: { prompt: PROMPT.replace('shoppers.', 'shoppers, briefly.') },
  });
  story.models['old-2026-06'] = assistant;
  const gateway = await startGateway({
    host: '127.0.0.1',
    port: 0,
    databaseUrl: world.databaseUrl,
    dataDir: folderWith(),
  });
  onTestFinished(() => gateway.stop());

  const sent = new Map<string, number>();
  const send = async (id: string, messages: object[], tools: string[] = [], category = 'delivery') => {
    sent.set(id, (sent.get(id) ?? 0) + 1);
    const response = await fetch(`${gateway.url}/v1/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${world.tokens.shop}`, 'x-conversation-id': id, 'x-category': category },
      body: JSON.stringify({
        model: story.suite,
        messages,
        ...(tools.length > 0 && { tools: tools.map((name) => ({ type: 'function', function: { name } })) }),
      }),
    });
    const { choices } = JSON.parse(await response.text());
    return { reply: choices?.[0].message, arm: response.headers.get('x-changeover-arm') };
  };
  const filled = system(PROMPT.replace('{{context}}', PASSAGE));
  const ask = (id: string, question: string, category?: string) => send(id, [filled, user(question)], [], category);

  return {
    ...story,
    ask,

    /** Sends four calls: a query rewrite, an answer, its regeneration and a title. */
    async rag(id: string) {
      await send(id, [system('Rewrite the question as a search.'), user('When do you deliver?')]);
      await ask(id, 'When do you deliver?');
      await ask(id, 'When do you deliver?');
      await send(id, [system('Write a title.'), user('A chat on when vans come')]);
    },

    /** Sends four calls: one that fails, its retry that hands off, a tool call and the answer. */
    async agent(id: string) {
      const history: object[] = [user('I want my money back for GR-7.')];
      const step = async (instructions: string, tools: string[], result?: string) => {
        const { reply } = await send(id, [system(instructions), ...history], tools);
        if (result) history.push(reply, { role: 'tool', tool_call_id: reply.tool_calls[0].id, content: result });
      };
      story.models['old-2026-06'] = (call, response) =>
        questionOf(call).includes('money back') ? fail(response, 500) : assistant(call, response);
      await step(PROMPTS.triage, ['transfer_to_refunds']);
      story.models['old-2026-06'] = assistant;
      await step(PROMPTS.triage, ['transfer_to_refunds'], 'Transferred.');
      const refunds = PROMPTS.refunds.replace('{{shop}}', 'Fresh');
      await step(refunds, ['get_order', 'get_policy'], '{"refundable":true}');
      await step(refunds, ['get_order', 'get_policy']);
    },

    /** Waits until the API returns every call that was sent. */
    async stored() {
      for (const [conversation, count] of [...sent].reverse()) {
        const read = () =>
          world.as('vic').get<ConversationView>('/api/conversation', { suite: story.suite, conversation });
        await expect.poll(async () => (await read()).calls.length).toBe(count);
      }
    },
  };
}

export type Helpdesk = Awaited<ReturnType<typeof startHelpdesk>>;

/** Runs the shadow on the conversations `rag`, `agent`, and plain ones that are named like `delivery-0`. */
export async function passShadow(desk: Helpdesk) {
  await desk.pass.suite();
  await desk.rag('rag');
  await desk.agent('agent');
  for (const category of CATEGORIES)
    await Promise.all(
      Array.from({ length: 12 }, (_, at) => desk.ask(`${category}-${at}`, `Live question ${at}`, category)),
    );
  await desk.stored();
  await desk.decide('ana', 'approve', { step: 'suite' });
  await desk.advance('1m');
  return desk.reaches('shadow', 'awaiting_approval');
}
