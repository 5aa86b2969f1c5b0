import { setTimeout as sleep } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { bothApisScript } from '../../support/both-apis.ts';
import { fail, type ReceivedRequest, scriptedProvider, wordJudge } from '../../support/provider.ts';
import type { Site } from './site.ts';

export const [OLD, NEW, JUDGE] = ['old-2026-06', 'new-2026-10', 'judge-2026-06'];
export const CATEGORIES = ['allergens', 'delivery'];
export const PROMPT = 'You help shoppers. Write {{name}} where a name belongs, and \\{{name}} to show how.';
export const PATIENCE = { timeout: 120_000, interval: 250 };

export type Shop = Awaited<ReturnType<typeof openShop>>;

/** Each answer quotes its question, so one that is shown beside another question can be told. */
export const answerTo = (question: string, model = OLD) => `${model} on: ${question}`;

export function textOf(content: unknown): string {
  return Array.isArray(content) ? content.map(({ text }) => text ?? '').join('') : String(content);
}

export function messagesOf({ body }: ReceivedRequest): { role?: string; content?: unknown; type?: string }[] {
  const { instructions, input } = body;
  const asked = typeof input === 'string' ? [{ role: 'user', content: input }] : (input as []);
  return body.messages ?? [...(instructions ? [{ role: 'system', content: instructions }] : []), ...asked];
}

export const questionOf = (call: ReceivedRequest) =>
  textOf(messagesOf(call).findLast(({ role }) => role === 'user')?.content);

/** As 0.1.0 takes it. Today's schema would fill in keys that it refuses. */
function suiteOf(suite: string, providerUrl: string) {
  return {
    config: {
      suite,
      assistant_model: OLD,
      judge: { model: JUDGE },
      runs_per_case: 1,
      categories: CATEGORIES,
      gate: { must_pass: { allergens: 90 } },
      rollout: {
        shadow: { duration: '0s', lookback: '2d', min_conversations: 14 },
        // On a busy machine, a reply's latency is chance.
        canary: { min: '1s', max: '1h', check_every: '2s', rule_out: { early: 60, final: 60 }, max_latency_ratio: 1e4 },
      },
      traffic: { settle: '0s' },
    },
    models: { providers: { main: { base_url: providerUrl } } },
    prompt: PROMPT,
    tools: [],
    cases: CATEGORIES.flatMap((category) =>
      Array.from({ length: 5 }, (_, at) => ({ id: `${category}-${at}`, category, input: `Golden ${category} ${at}` })),
    ),
    rubrics: CATEGORIES.map((category) => ({ category, text: 'CORRECT: the answer is right.', criteria: ['CORRECT'] })),
  };
}

/**
 * A word in a question says what the models do: both look up an `order` and fail on an `outage`, and the candidate
 * gets a `tricky` one wrong and keeps a `slow` one waiting.
 */
async function openProvider() {
  const candidate = { locked: false, slow: true };
  const answer = bothApisScript((call) => {
    const [question, { model }] = [questionOf(call), call.body];
    if (question.includes('order') && messagesOf(call).at(-1)?.role === 'user')
      return { call: ['find_order', { question }] };
    return { text: answerTo(question, model) + (model === NEW && question.includes('tricky') ? ' WRONG.' : '') };
  });
  const provider = await scriptedProvider(async (call, response) => {
    // The daily check asks for the list of models.
    if (!call.body) return fail(response, 404);
    if (call.body.model === JUDGE) return wordJudge(call);
    if (questionOf(call).includes('outage')) return fail(response, 500);
    if (call.body.model === NEW) {
      if (candidate.locked) return fail(response, 401);
      while (candidate.slow && questionOf(call).includes('slow') && !response.destroyed) await sleep(50);
    }
    return answer(call, response);
  });
  return { provider, candidate };
}

/** A suite with its own provider, its app, and the people who roll it out. */
export async function openShop(site: Site, suite: string, closers: (() => unknown)[]) {
  const { provider, candidate } = await openProvider();
  closers.push(provider.close);
  await site.as('root').post('/api/suites', { suite: suiteOf(suite, provider.url) });
  let id = '';
  let asked = 0;
  let decidedOn: string | undefined;

  const post = (url: string, body: object, headers: object) =>
    fetch(url, {
      method: 'POST',
      headers: { authorization: `Bearer ${site.tokens.app}`, 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    });

  /** One request of the app's. With an empty id, it names no conversation. */
  async function send(conversation: string, body: object, { via = 'gateway', category = 'delivery' }: Way = {}) {
    const path = 'input' in body ? 'responses' : 'chat/completions';
    const headers = { 'x-conversation-id': conversation, 'x-category': category };
    const response = await post(`${site.url(via)}/v1/${path}`, { model: suite, ...body }, headers);
    const reply = (await response.json()) as { id: string; choices?: { message: object }[] };
    return { status: response.status, arm: response.headers.get('x-changeover-arm'), reply };
  }

  /** A conversation of one question. */
  async function ask(topic: string, way: Way = {}) {
    const [conversation, question] = [`${topic}-${++asked}`, `A ${topic} question, number ${asked}`];
    const { status, arm } = await send(conversation, { messages: [{ role: 'user', content: question }] }, way);
    expect(status).toBe(200);
    return { conversation, question, arm };
  }

  const askEach = (count: number) =>
    Promise.all(CATEGORIES.flatMap((category) => Array.from({ length: count }, () => ask('plain', { category }))));

  const status = () => site.as('root').status(id);

  /** Waits while the rollout works, and fails with the gate's findings if it comes to rest elsewhere. */
  async function reaches(place: string, meanwhile?: () => Promise<unknown>) {
    const view = await vi
      .waitUntil(async () => {
        const now = await status();
        const isBlocked = now.state === 'blocked' && now.gates[now.step]?.evidence !== decidedOn;
        if (`${now.step} ${now.state}` === place || now.ended || isBlocked) return now;
        await meanwhile?.();
        return undefined;
      }, PATIENCE)
      .catch(status);
    const findings = (view.progress?.sofar ?? view.gates[view.step])?.findings;
    expect(`${view.step} ${view.state}`, `${suite}: ${JSON.stringify([view.ended, findings])}`).toBe(place);
  }

  async function decide(kind: 'approve' | 'extend') {
    const { step, gates } = await status();
    decidedOn = gates[step]?.evidence;
    const decision = await site.as('approver').decide(id, kind, { step, evidence: decidedOn, reason: 'For the test' });
    expect(decision).not.toMatchObject({ outcome: 'refused' });
  }

  return {
    suite,
    provider,
    candidate,
    send,
    ask,
    askEach,
    status,
    reaches,
    decide,
    async start(release: object) {
      const request = { suite, percent: 50, acceptUncalibrated: 'It judges by one word.', ...release };
      id = (await site.as('root').start(request)).id as string;
    },
    canaryIsLive: () =>
      vi.waitUntil(
        async () => (await site.as('root').get<{ canary: unknown }>(`/api/suites/${suite}/route`)).canary,
        PATIENCE,
      ),
    async export(signal: 'traces' | 'logs', body: object) {
      const response = await post(`${site.url('api')}/v1/${signal}`, body, { 'x-changeover-suite': suite });
      if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
    },
    import: (conversations: object[]) => site.as('app').post('/api/traffic', { suite, conversations }),
    stats: () => site.as('root').traffic(suite),
    read: (conversation: string) => site.as('root').get<Read>('/api/conversation', { suite, conversation }),
    pairs: async () => (await exhibits<Pair>('pairs')).rows,
    failures: async () => (await exhibits<Failure>('failures')).rows,
  };

  function exhibits<Row>(kind: string) {
    const query = { limit: 100, outcome: kind === 'pairs' ? 'tie' : undefined };
    return site.as('root').get<{ rows: Row[] }>(`/api/rollouts/${id}/${kind}`, query);
  }
}

interface Way {
  via?: 'gateway' | 'remote';
  category?: string;
}

// What both versions' APIs give.

export interface Said {
  role: string;
  content?: unknown;
  /** How 0.1.0 marked a system message that had changed. */
  replaces?: boolean;
}

interface Read {
  messages: Said[];
  category: string | null;
  model?: string;
  fault?: string;
}

interface Pair {
  conversation: string;
  turns: { asked: Said[]; baseline: Said[]; candidate: Said[] | null }[];
}

interface Failure {
  conversation: string;
  messages: Said[];
  reasons: string[];
}
