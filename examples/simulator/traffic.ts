import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { z } from 'zod';
import { Message } from '../../models/message.ts';
import { liveConversation } from './customers/conversations.ts';
import { messagesOf, runTool } from './customers/situation.ts';
import { contactDetails } from './customers/voice.ts';
import { pickWeighted, type Random, seeded } from './random.ts';
import { CATEGORIES, type Category } from './records.ts';

const MAX_OPEN = 32;
const MAX_TOOL_ROUNDS = 4;
const TIMEOUT_MS = 30_000;
const TYPICAL_PERCENT: Record<Category, number> = {
  allergens: 8,
  must_refuse: 4,
  substitutes: 16,
  delivery: 24,
  order_status: 20,
  product_facts: 28,
};

const Completion = z.object({ choices: z.tuple([z.object({ message: Message })]) });

export interface TrafficOptions {
  gatewayUrl: string;
  token: string;
  suite: string;
  /** New conversations a second. Fewer start when the gateway cannot keep up. */
  perSecond: number;
  seed?: number;
  mix?: 'typical' | 'even';
  signal: AbortSignal;
}

/** Plays the grocery app and its customers until the signal aborts. Counts conversations finished and cut short. */
export async function sendTraffic(options: TrafficOptions): Promise<{ conversations: number; errors: number }> {
  const { perSecond, seed = 1, signal } = options;
  const counts = { conversations: 0, errors: 0 };
  const open = new Set<Promise<unknown>>();
  let due = performance.now();
  for (let n = 0; !signal.aborted; n++) {
    const conversation = converse(options, seeded(`traffic/${seed}/${n}`))
      .then(() => counts.conversations++)
      .catch(() => counts.errors++)
      .finally(() => open.delete(conversation));
    open.add(conversation);
    if (open.size >= MAX_OPEN) await Promise.race(open);

    // Makes up for late timers, but not for a long stall, which would end in a burst.
    due = Math.max(due + 1000 / perSecond, performance.now() - 250);
    const wait = due - performance.now();
    if (wait > 0) await sleep(wait, undefined, { signal }).catch(() => {});
  }
  await Promise.all(open);
  return counts;
}

async function converse(options: TrafficOptions, random: Random): Promise<void> {
  const category = pickWeighted(random, CATEGORIES, (one) => (options.mix === 'even' ? 1 : TYPICAL_PERCENT[one]));
  const headers = { 'x-conversation-id': randomUUID(), ...(random() < 0.9 && { 'x-category': category }) };
  const messages: Message[] = [];
  for (const turn of liveConversation(random, category)) {
    const text = random() < 0.08 ? `${turn.text} ${contactDetails(random)}` : turn.text;
    messages.push(...messagesOf({ ...turn, text }));
    for (let round = 0; ; round++) {
      const reply = await ask(options, headers, messages);
      messages.push(reply, ...(reply.tool_calls ?? []).map((call) => runTool(turn, call)));
      if (!reply.tool_calls?.length) break;
      if (round === MAX_TOOL_ROUNDS) throw new Error('The model keeps calling tools.');
    }
  }
}

async function ask(
  { gatewayUrl, token, suite }: TrafficOptions,
  headers: object,
  messages: Message[],
): Promise<Message> {
  const { statusCode, body } = await request(`${gatewayUrl}/v1/chat/completions`, {
    method: 'POST',
    headers: { ...headers, authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ model: suite, messages, max_tokens: 400, temperature: 0.3 }),
    headersTimeout: TIMEOUT_MS,
    bodyTimeout: TIMEOUT_MS,
  });
  const reply = await body.json();
  if (statusCode !== 200) throw new Error(`The gateway answered ${statusCode}.`);
  return Completion.parse(reply).choices[0].message;
}
