import { hash } from 'node:crypto';
import { toJsonLines } from '../cli/output.ts';
import { between, pick, type Random, seeded } from '../examples/simulator/random.ts';
import { JUDGE } from './provider.ts';
import { BASELINE, CATEGORIES, RUNS } from './workload.ts';

/** An answer that holds this word fails. */
const FLAW = 'MISLEADING';

const WORDS =
  `order slot driver refund basket voucher crème fraîche 豆腐 oat milk sourdough peanut sesame label late missing
  swap cheaper organic frozen kilo $4.20 "fresh" tomorrow doorstep receipt 👍 can you my the is was when why not with`.split(
    /\s+/,
  );

/** Most texts are short, and a few are many times as long. */
function prose(random: Random, usual: number): string {
  const length = Math.ceil((usual / 2) * (1 + random() / (1.05 - random())));
  // Each random draw costs a hash, so one draw picks many words.
  const bytes = hash('sha512', `${random()}`, 'buffer');
  return Array.from({ length }, (_, at) => WORDS[((bytes[at % 64] ?? 0) + (at >> 6)) % WORDS.length]).join(' ');
}

const question = (random: Random, category: string): string => `About ${category}: ${prose(random, 20)}?`;
const answer = (random: Random, flawed = false): string => `${prose(random, 50)}${flawed ? ` ${FLAW}` : ''}.`;

/** The same seed gives the same rows. The categories take turns. */
function rows<T>(
  seed: string,
  count: number,
  make: (random: Random, category: string, at: number) => T,
  categories = CATEGORIES,
): (T & { id: string })[] {
  const random = seeded(seed);
  return Array.from({ length: count }, (_, at) => ({
    id: `${seed}-${at}`,
    ...make(random, categories[at % categories.length] ?? '', at),
  }));
}

export function cases(seed: string, count: number, categories = CATEGORIES): object[] {
  const checks = [
    { type: 'not_contains', value: 'guarantee' },
    { type: 'regex', value: '\\.$' },
    { type: 'not_tool_called', value: 'place_order' },
  ];
  const make = (random: Random, category: string, at: number): object => ({
    category,
    input: `${question(random, category)} (${seed} ${at})`,
    context: Array.from({ length: between(random, 0, 3) }, (_, id) => ({ id, text: prose(random, 40) })),
    checks: random() < 0.3 ? [pick(random, checks)] : undefined,
  });
  return rows(seed, count, make, categories);
}

export function labels(seed: string, count: number): object[] {
  return rows(seed, count, (random, category) => {
    const flawed = random() < 0.3;
    return {
      category,
      input: question(random, category),
      answer: answer(random, flawed),
      label: flawed ? 'fail' : 'pass',
    };
  });
}

export function pairs(seed: string, count: number): object[] {
  return rows(seed, count, (random, category) => ({
    category,
    input: question(random, category),
    baseline: answer(random),
    candidate: answer(random),
  }));
}

interface Traffic {
  model?: string;
  /** The share whose answers fail. */
  flawed?: number;
  /** The times of the first and the last conversation. By default, they take place as they are sent. */
  over?: [from: number, to: number];
  categories?: string[];
}

export interface Chat {
  id: string;
  messages: { role: 'user' | 'assistant'; content: string }[];
  category: string | undefined;
  model: string;
}

/** Conversations of 1 to 3 turns, each with an email address to redact. One in 7 has no category. */
export function chats(
  seed: string,
  count: number,
  { model = BASELINE, flawed = 0, over, categories }: Traffic = {},
): Chat[] {
  const make = (random: Random, category: string, at: number): Omit<Chat, 'id'> => ({
    messages: Array.from({ length: pick(random, [1, 1, 1, 2, 3]) }, (): Chat['messages'] => [
      { role: 'user', content: `${question(random, category)} I am shopper${at}@example.com` },
      { role: 'assistant', content: answer(random, random() < flawed) },
    ]).flat(),
    category: at % 7 === 0 ? undefined : category,
    model,
    ...(over && { at: Math.round(over[0] + ((over[1] - over[0]) * at) / count) }),
  });
  return rows(seed, count, make, categories);
}

/** An OTLP export with one trace for each chat, by the GenAI conventions. */
export function otlpExport(suite: string, batch: Chat[]): object {
  const nanos = `${Date.now()}000000`;
  const spans = batch.map(({ id, messages, model }) => {
    const said = messages.map(({ role, content }) => ({ role, parts: [{ type: 'text', content }] }));
    const attributes = {
      'changeover.suite': suite,
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': model,
      'gen_ai.conversation.id': id,
      'gen_ai.input.messages': JSON.stringify(said.slice(0, -1)),
      'gen_ai.output.messages': JSON.stringify(said.slice(-1)),
    };
    return {
      traceId: hash('md5', id),
      spanId: hash('sha1', id).slice(0, 16),
      startTimeUnixNano: nanos,
      endTimeUnixNano: nanos,
      attributes: Object.entries(attributes).map(([key, stringValue]) => ({ key, value: { stringValue } })),
    };
  });
  return { resourceSpans: [{ scopeSpans: [{ spans }] }] };
}

interface Sizes {
  cases: number;
  shadow: number;
  categories?: string[];
  /** Extra keys for the suite's file. */
  config?: object;
}

/**
 * A project whose shadow reads the last two days at once. Its canary's time is up at once, so each `extend` gives a new
 * look.
 */
export function project(url: string, suite: string, sizes: Sizes): Record<string, string> {
  const { categories = CATEGORIES } = sizes;
  const config = {
    suite,
    assistant_model: BASELINE,
    runs_per_case: RUNS,
    judge: { model: JUDGE },
    categories,
    rollout: {
      shadow: { duration: '0s', lookback: '2d', sample: sizes.shadow, min_conversations: sizes.shadow },
      canary: { percent: 50, min: '0s', max: '100ms' },
      approvals: { allow_self: true },
    },
    traffic: { settle: '0s' },
    ...sizes.config,
  };
  return {
    'evals/suite.yaml': JSON.stringify(config),
    'config/models.yaml': JSON.stringify({ providers: { bench: { base_url: url } } }),
    'evals/cases/all.jsonl': toJsonLines(cases(`${suite}-case`, sizes.cases, categories)),
    ...Object.fromEntries(categories.map((name) => [`evals/rubrics/${name}.md`, 'HELPFUL: it answers the question.'])),
  };
}

/** The judge's reply serves a rubric, a pair and a classification alike. No two models give the same answer. */
export function reply(model: string, messages: { content: string }[]): string {
  const material = messages.at(-1)?.content ?? '';
  if (model !== JUDGE) return answer(seeded(model + material));
  return JSON.stringify({
    HELPFUL: { verdict: material.includes(FLAW) ? 'FAIL' : 'PASS', reason: 'By one word.' },
    winner: 'tie',
    reason: 'They are alike.',
    category: /About (\w+):/.exec(material)?.[1],
  });
}

export function batchesOf<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}
