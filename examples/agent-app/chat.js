// A shop's support chat on the OpenAI Agents SDK. The front desk answers about orders, and hands refunds to a second agent.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';
import { findOrder, refundOrder } from './orders.js';

// Otherwise the SDK exports each run to OpenAI, whichever provider answers it.
setTracingDisabled(true);

const prompt = (name) => readFileSync(new URL(`prompts/${name}.md`, import.meta.url), 'utf8');
const [TRIAGE, REFUNDS] = [prompt('triage'), prompt('refunds')];

const getOrder = tool({
  name: 'get_order',
  description: 'The status and carrier of an order, what its items cost, and its delivery fee.',
  parameters: z.object({ order_id: z.string() }),
  execute: ({ order_id }) => findOrder(order_id),
});

const refund = tool({
  name: 'refund_order',
  description: 'Pays an amount, in dollars, back to the card that paid for an order.',
  parameters: z.object({ order_id: z.string(), amount: z.number() }),
  execute: ({ order_id, amount }) => refundOrder(order_id, amount),
});

const refunds = new Agent({
  name: 'refunds',
  handoffDescription: 'Gives money back.',
  instructions: () => REFUNDS.replace('{{date}}', new Date().toISOString().slice(0, 10)),
  tools: [getOrder, refund],
});

const triage = Agent.create({ name: 'triage', instructions: TRIAGE, tools: [getOrder], handoffs: [refunds] });

/** One customer's conversation. After a handoff, it stays with the agent that took it over. */
export function openChat({ baseURL, apiKey, model }, id = randomUUID()) {
  const runner = new Runner({
    modelProvider: new OpenAIProvider({ baseURL, apiKey }),
    model,
    modelSettings: { providerData: { extraHeaders: { 'x-conversation-id': id } } },
  });
  let agent = triage;
  let history = [];

  return {
    async ask(question) {
      const result = await runner.run(agent, [...history, { role: 'user', content: question }]);
      [agent, history] = [result.lastAgent, result.history];
      return result.finalOutput;
    },
  };
}
