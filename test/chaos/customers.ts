import { setTimeout as sleep } from 'node:timers/promises';
import type { OnlineReport } from '../../api/online/views.ts';
import { daysAgo } from '../support/online.ts';
import { CHAT, messageAttributes, span, traces } from '../support/otlp.ts';
import { CATEGORIES } from '../support/suite.ts';
import { EMAIL, WORDS } from './provider.ts';
import { ask, patiently, type Scene, urlOf } from './scene.ts';

export const CHATS_A_DAY = 40;
/** Within the retention of traffic. */
const DAYS = 40;

/** One request to the gateway. `model` answered it, if it got a whole answer. */
export interface Chat {
  id: string;
  from: number;
  to: number;
  model?: string;
}

export type Customers = ReturnType<typeof customersOf>;

/** Traffic by all three ways in. Every conversation holds the marked email. */
export function customersOf(scene: Scene) {
  const chats: Chat[] = [];
  const acknowledged: { id: string; by: 'api' | 'otlp' }[] = [];
  const days: { day: string; judged: number; conversations: number }[] = [];
  let count = 0;

  const next = (way: string) => {
    const [id, category] = [`talk-${way}-${++count}`, CATEGORIES[Math.floor(count / 3) % 2]];
    return { id, category, question: `A question in ${id} about ${category}: ${WORDS}, write to ${EMAIL}` };
  };
  const post = (url: string, body: object, headers: object = {}) =>
    fetch(url, {
      method: 'POST',
      headers: { authorization: `Bearer ${scene.tokens.shop}`, 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(30_000),
    });

  /** It is never tried again, so that each failure shows. */
  async function chat(suite: string) {
    const url = await patiently(scene, async () => urlOf(scene, 'gateway'));
    const { id, category, question } = next('gateway');
    const [from, stream] = [Date.now(), count % 2 === 0];
    const body = { model: suite, stream, messages: [{ role: 'user', content: question }] };
    const model = await post(`${url}/v1/chat/completions`, body, { 'x-conversation-id': id, 'x-category': category })
      .then(async (response) => {
        const whole = (await response.text()).includes(stream ? '[DONE]' : '"choices"');
        return response.ok && whole ? response.headers.get('x-changeover-model')?.split('-')[0] : undefined;
      })
      .catch(() => undefined);
    chats.push({ id, from, to: Date.now(), model });
    return model;
  }

  async function send(suite: string, size: number, at = Date.now()) {
    const conversations = Array.from({ length: size }, () => {
      const { id, category, question } = next('api');
      const messages = [
        { role: 'user' as const, content: question },
        { role: 'assistant' as const, content: 'Right.' },
      ];
      return { id, category, at, user: EMAIL, messages };
    });
    await ask(scene, 'shop', (api) => api.sendTraffic(conversations, suite));
    acknowledged.push(...conversations.map(({ id }) => ({ id, by: 'api' as const })));
  }

  async function trace(suite: string) {
    const { id, category, question } = next('otlp');
    const labels = { 'gen_ai.conversation.id': id, 'changeover.category': category, 'user.id': EMAIL };
    const body = traces([span({ ...CHAT, ...labels, ...messageAttributes(question, 'Right.') })], {
      'changeover.suite': suite,
    });
    await patiently(scene, async () => {
      const response = await post(`${urlOf(scene, 'api')}/v1/traces`, body);
      const answer = await response.text();
      if (!response.ok || answer.includes('rejected')) throw new Error(answer);
    });
    acknowledged.push({ id, by: 'otlp' });
  }

  const every = async (ms: number, work: () => Promise<unknown>, until: AbortSignal) => {
    while (!until.aborted) await Promise.all([work(), sleep(ms)]);
  };

  return {
    chats,
    acknowledged,
    days,
    chat,
    shop: (suite: string, until: AbortSignal) =>
      Promise.all([
        ...[1, 2, 3].map(() => every(250, () => chat(suite), until)),
        every(1000, () => send(suite, 2), until),
        every(500, () => trace(suite), until),
      ]),

    /** Imports one past day after another, and has each judged whole. Spans are dated yesterday, so it begins before. */
    async runOnlineDays(suite: string) {
      for (let back = 3; back <= DAYS && !scene.killsDone; back++) {
        const day = daysAgo(back);
        await send(suite, CHATS_A_DAY, Date.parse(`${day}T12:00Z`));
        await ask(scene, 'root', (api) => api.runRoutine('/api/online/days', { suite, day }));
        const report = await ask(scene, 'root', (api) =>
          api.get<OnlineReport>('/api/online', { suite, until: day, days: 1 }),
        );
        const sum = (of: 'judged' | 'conversations') =>
          report.days.reduce((total, row) => total + (row.day === day ? row[of] : 0), 0);
        days.push({ day, judged: sum('judged'), conversations: sum('conversations') });
        await sleep(2000);
      }
    },
  };
}
