import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { z } from 'zod';
import { Message } from '../../providers/message.ts';
import { type Random, seeded } from './random.ts';
import { customerVisit, type Mix, playVisit, staffVisit } from './visits.ts';

const MAX_OPEN = 32;
const TIMEOUT_MS = 30_000;

const Completion = z.object({ choices: z.tuple([z.object({ message: Message })]) });

export interface TrafficOptions {
  gatewayUrl: string;
  token: string;
  suite: string;
  /** New conversations a second. Fewer start when the gateway cannot keep up. */
  perSecond: number;
  seed?: number;
  app?: 'grocery' | 'stores';
  mix?: Mix;
  signal: AbortSignal;
}

/** Plays an app and its users until the signal aborts. Counts conversations finished and cut short. */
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

    // Catch up after a late timer, but not after a long stall, which would cause a burst.
    due = Math.max(due + 1000 / perSecond, performance.now() - 250);
    const wait = due - performance.now();
    if (wait > 0) await sleep(wait, undefined, { signal }).catch(() => {});
  }
  await Promise.all(open);
  return counts;
}

async function converse(options: TrafficOptions, random: Random): Promise<void> {
  const { category, turns } = options.app === 'stores' ? staffVisit(random) : customerVisit(random, options.mix);
  const headers = { 'x-conversation-id': randomUUID(), ...(category && { 'x-category': category }) };
  await playVisit(turns, (messages) => ask(options, headers, messages));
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
