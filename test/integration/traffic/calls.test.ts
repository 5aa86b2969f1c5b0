import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Recording } from '../../../evals/shadow/recording.ts';
import { replayAgainstRecording } from '../../../evals/shadow/replay.ts';
import { type Exchange, packExchange } from '../../../gateway/recorder/exchange.ts';
import { assistantRelease } from '../../../project/schema/suite.ts';
import { ModelCaller } from '../../../providers/calls/model-caller.ts';
import { textOf } from '../../../providers/message.ts';
import { promptsOf } from '../../../providers/prompts.ts';
import { MODEL_APIS } from '../../../providers/wires/apis.ts';
import { WIRES } from '../../../providers/wires/index.ts';
import { type Database, openDatabase } from '../../../store/database.ts';
import { migrate } from '../../../store/migrate.ts';
import { saveCalls } from '../../../store/traffic/calls.ts';
import { orderedId } from '../../../traffic/call.ts';
import { Redactor } from '../../../traffic/redaction/redactor.ts';
import { Packer } from '../../../traffic/storage/packer.ts';
import { contentHash } from '../../../util/hash.ts';
import { completion, scriptedProvider, toolCall } from '../../support/provider.ts';
import { newDatabase } from '../../support/servers.ts';
import { smallSuite } from '../../support/suite.ts';
import { storedIn } from '../../support/traffic.ts';

const MODEL = 'old-2026-06';
const EMAIL = 'jo@example.com';
const TEMPLATE = 'You help shoppers.\nContext: {{context}}';
const redactor = new Redactor('key');

let db: Database;
let provider: Awaited<ReturnType<typeof scriptedProvider>>;
beforeAll(async () => {
  db = openDatabase(await newDatabase());
  await migrate(db);
  provider = await scriptedProvider(() => 'OK');
});
afterAll(() => Promise.all([db.destroy(), provider.close()]));

const release = () => assistantRelease(smallSuite(provider.url, {}, { prompt: TEMPLATE }), MODEL);
const packer = () => new Packer(redactor, { baseline: release(), knownPrompts: promptsOf(release()) });

/** How an app writes each API. None of it uses the product's wires. */
const APPS = {
  chat: {
    body: (system, history, tool, params) => ({
      messages: [{ role: 'system', content: system }, ...history],
      tools: [{ type: 'function', function: { name: tool } }],
      ...params,
    }),
    said: (text, calls) => [
      { role: 'assistant', content: text, reasoning_content: 'Hmm.', ...(calls.length > 0 && { tool_calls: calls }) },
    ],
    results: (ids, content) => ids.map((id) => ({ role: 'tool', tool_call_id: id, content })),
    reply: ([message]) => completion(MODEL, message),
  },
  responses: {
    body: (instructions, input, name, params) => ({
      instructions,
      input,
      tools: [{ type: 'function', name, strict: true }],
      store: false,
      ...params,
    }),
    said: (text, calls) => [
      ...(text ? [{ type: 'message', role: 'assistant', content: text }] : []),
      ...calls.map((call) => ({ type: 'function_call', call_id: call.id, ...call.function })),
    ],
    results: (ids, output) => ids.map((call_id) => ({ type: 'function_call_output', call_id, output })),
    reply: (output) => ({ id: 'resp', status: 'completed', model: MODEL, output }),
  },
  messages: {
    body: (system, messages, name, { tool_choice, ...params }) => ({
      system,
      messages,
      tools: [{ name, input_schema: { type: 'object' } }],
      tool_choice: tool_choice && { type: 'any' },
      max_tokens: 100,
      ...params,
    }),
    said: (text, calls) => [{ role: 'assistant', content: text ?? calls.map(toolUseOf) }],
    results: (ids, content) =>
      ids.length > 0
        ? [{ role: 'user', content: ids.map((tool_use_id) => ({ type: 'tool_result', tool_use_id, content })) }]
        : [],
    reply: ([{ content }]) => ({
      model: MODEL,
      content: typeof content === 'string' ? [{ type: 'text', text: content }] : content,
      stop_reason: 'end_turn',
    }),
  },
};

function toolUseOf({ id, function: call }) {
  return { type: 'tool_use', id, name: call.name, input: JSON.parse(call.arguments) };
}

const turn = fc.record({
  kind: fc.constantFrom('next', 'next', 'branch', 'regenerate', 'side'),
  from: fc.nat(),
  question: fc.constantFrom('Yes', 'Where is it?', `Write to ${EMAIL}`),
  /** How many earlier turns are sent. */
  kept: fc.constantFrom(0, 1, Infinity, Infinity),
  steps: fc.array(fc.record({ calls: fc.integer({ min: 1, max: 2 }), handoff: fc.boolean(), fails: fc.boolean() }), {
    maxLength: 3,
  }),
  /** It starts before the turn before it has ended. */
  overlaps: fc.boolean(),
});
type Turn = typeof turn extends fc.Arbitrary<infer T> ? T : never;

function play(api: keyof typeof APPS, turns: Turn[]) {
  const app = APPS[api];
  const served: { body: object; said?: object[]; at: number }[] = [];
  const asked: { before: object[][]; question: string; after: object[][] }[] = [];
  for (const [number, { kind, from, kept, steps, overlaps, ...own }] of turns.entries()) {
    const earlier = kind === 'next' ? asked.at(-1) : asked[from % asked.length];
    const again = kind === 'regenerate' && earlier;
    const before = (kind === 'side' ? [] : again ? earlier.before : earlier?.after) ?? [];
    const question = again ? earlier.question : own.question;
    const sent = before.slice(Math.max(0, before.length - kept)).flat();
    const sofar: object[] = [{ role: 'user', content: question }];
    let system = kind === 'side' ? 'Write a title.' : TEMPLATE.replace('{{context}}', `{{page}} ${number} of ${EMAIL}`);
    let tool = 'look_up';
    for (const [step, { calls = 0, handoff = false, fails = false }] of [...steps, {}].entries()) {
      const params = { temperature: 0.5, ...(step === 0 && calls > 0 && { tool_choice: 'required' }) };
      const body = { ...app.body(system, [...sent, ...sofar], tool, params), model: MODEL };
      const at = 1e12 + 100 * number + (overlaps ? 60 : 10) * step;
      const made = Array.from({ length: calls }, (_, n) => toolCall(tool, { n, step }, `call_${number}_${step}_${n}`));
      const said = app.said(calls > 0 ? null : `Answer ${number} for ${EMAIL}`, made);
      served.push(...(fails ? [{ body, at }] : []), { body, said, at: at + 1 });
      sofar.push(
        ...said,
        ...app.results(
          made.map(({ id }) => id),
          `{"email":"${EMAIL}"}`,
        ),
      );
      if (handoff) [system, tool] = [`You are agent ${step}.`, `tool_${step}`];
    }
    if (kind !== 'side') asked.push({ before, question, after: [...before, sofar] });
  }
  return served.sort((a, b) => a.at - b.at);
}

function exchangeOf(suite: string, api, id, { body, said, at }, position: number): Exchange {
  const text = said ? JSON.stringify(APPS[api].reply(said)) : '';
  return {
    api,
    suite,
    request: JSON.stringify(body),
    reply: { status: said ? 200 : 500, streamed: false, text },
    abandoned: false,
    labels: { id },
    facts: { id: orderedId('gateway', position), at },
  };
}

const plain = (value: unknown) => JSON.parse(JSON.stringify(value).replaceAll(EMAIL, redactor.text(EMAIL)));

/** Every call once or twice, in any order, by two writers at a time. */
const deliveries = (count: number) =>
  fc
    .subarray([...Array(count).keys()])
    .map((again) => [...Array(count).keys(), ...again])
    .chain((all) => fc.shuffledSubarray(all, { minLength: all.length }));

async function deliver(exchanges: Exchange[], order: number[], size: number) {
  const own = packer();
  const left = order.map((at) => packExchange(exchanges[at], own));
  while (left.length > 0) await Promise.all([0, 1].map(() => saveCalls(db, left.splice(0, size))));
}

test('every call reads back as it was sent, and a model that repeats the baseline is sent the very same requests', async () => {
  const sessions = fc
    .record({
      api: fc.constantFrom(...MODEL_APIS),
      id: fc.constantFrom('chat-1', 'chat-1', undefined),
      turns: fc.array(turn, { minLength: 1, maxLength: 6 }),
      size: fc.integer({ min: 1, max: 8 }),
    })
    .chain((given) => deliveries(play(given.api, given.turns).length).map((order) => ({ ...given, order })));

  await fc.assert(
    fc.asyncProperty(sessions, async ({ api, id, turns, order, size }) => {
      const suite = randomUUID();
      const served = play(api, turns);
      await deliver(
        served.map((call, at) => exchangeOf(suite, api, id, call, at)),
        order,
        size,
      );
      const conversations = await storedIn(db, suite);
      const calls = conversations.flatMap((one) => one.calls).sort((a, b) => (a.id < b.id ? -1 : 1));
      expect(JSON.stringify(conversations)).not.toContain(EMAIL);
      expect(calls.map(({ request }) => plain({ ...WIRES[api].writeRequest(request), model: MODEL }))).toEqual(
        served.map(({ body }) => plain(body)),
      );
      expect(
        calls.map(({ reply }) => reply && [textOf(reply), reply.tool_calls?.map((call) => call.id) ?? []]),
      ).toEqual(served.map(({ said }) => said && plain(saidIn(said))));

      const answered = served.filter(({ said }) => said).map(plain);
      const waiting = [...answered];
      provider.calls.length = 0;
      const model = new ModelCaller(release());
      const known = promptsOf(model.release);
      for (const conversation of conversations) {
        const own = new Set(conversation.calls.map((call) => call.at));
        provider.script = ({ body }, response) => {
          const at = waiting.findIndex((one) => own.has(one.at) && contentHash(one.body) === contentHash(body));
          const [{ said = APPS[api].said('Not what the app sent.', []) } = {}] = at < 0 ? [] : waiting.splice(at, 1);
          return void response.end(JSON.stringify(APPS[api].reply(said)));
        };
        const shadow = { baseline: model, candidate: model, judge: undefined, known, reads: new Map(), redactor };
        const replayed = await replayAgainstRecording(shadow, model, new Recording(conversation), undefined);
        expect(replayed).toMatchObject({ outcome: expect.stringMatching(/tie|no_answer/) });
      }
      const sorted = (bodies: object[]) => bodies.sort((a, b) => (contentHash(a) < contentHash(b) ? -1 : 1));
      expect(sorted(provider.calls.map(({ body }) => body))).toEqual(sorted(answered.map(({ body }) => body)));
      expect(new Set(provider.calls.map(({ url }) => url))).toEqual(new Set([`/v1/${WIRES[api].path}`]));
    }),
    { seed: 13, numRuns: Number(process.env.PROPERTY_RUNS ?? 80), endOnFailure: true },
  );
});

function saidIn(items) {
  if (Array.isArray(items[0].content)) return ['', items[0].content.map(({ id }) => id)];
  const ids = items.flatMap((item) => item.call_id ?? item.tool_calls?.map(({ id }) => id) ?? []);
  return [items[0].content ?? '', ids];
}

/** The calls of a chat that sends its whole history. Every chat gets the same greeting. */
function chat(questions: string[], start: number, step = 1000) {
  const history: object[] = [];
  return questions.map((content, at) => {
    history.push({ role: 'user', content });
    const body = { messages: [...history] };
    const said = [{ role: 'assistant', content: `About ${content}` }];
    history.push(...said);
    return { body, said, at: start + step * at };
  });
}

test('chats with no id that open alike are one conversation each, in whatever order their calls are stored', async () => {
  const served = [0, 1, 2, 3, 4].flatMap((n) => chat(['Hi', 'Help', `Question ${n}`, `More on ${n}`], 1e12 + n));
  await fc.assert(
    fc.asyncProperty(deliveries(served.length), fc.integer({ min: 1, max: 6 }), async (order, size) => {
      const suite = randomUUID();
      await deliver(
        served.map((call, at) => exchangeOf(suite, 'chat', undefined, call, at)),
        order,
        size,
      );
      expect(
        (await storedIn(db, suite)).map(({ calls }) => calls.map(({ reply }) => reply && textOf(reply)).join()).sort(),
      ).toEqual([0, 1, 2, 3, 4].map((n) => `About Hi,About Help,About Question ${n},About More on ${n}`));
    }),
    { seed: 13, numRuns: 25, endOnFailure: true },
  );
});

test.for([
  ['one gateway, with only the new turn sent', (at: number) => orderedId('one', at), 1],
  ['a gateway each, with the history sent', (at: number) => orderedId(`origin${9 - at}`, 0), Infinity],
] as const)('turns stay in order when a clock steps back 60 s: %s', async ([, idOf, kept]) => {
  const suite = randomUUID();
  const exchanges = chat(['1', '2', '3', '4', '5'], 1e12).map(({ body, said, at }, position) => {
    const call = { body: { messages: body.messages.slice(-kept) }, said, at: position >= 2 ? at - 60_000 : at };
    const exchange = exchangeOf(suite, 'chat', 'chat-1', call, position);
    return { ...exchange, facts: { ...exchange.facts, id: idOf(position) } };
  });
  await deliver(exchanges, [0, 1, 2, 3, 4], 1);
  const [{ messages }] = await storedIn(db, suite);
  expect(messages.filter(({ role }) => role === 'user').map(textOf)).toEqual(['1', '2', '3', '4', '5']);
});

test('a history that is sent again is stored once, and so is a prompt that is filled in afresh', async () => {
  const suite = randomUUID();
  const questions = Array.from({ length: 50 }, (_, at) => `Question number ${at}.`);
  const exchanges = chat(questions, 1e12).map(({ body, ...call }, at) => {
    const messages = [{ role: 'system', content: TEMPLATE.replace('{{context}}', `Page ${at}`) }, ...body.messages];
    return exchangeOf(suite, 'chat', 'chat-1', { ...call, body: { messages } }, at);
  });
  await deliver(exchanges, [...exchanges.keys()], 25);
  const rows = await db.selectFrom('call').selectAll().where('suite', '=', suite).execute();
  const times = (text: string) => JSON.stringify(rows).split(text).length - 1;
  expect([times('"Question number 0."'), times('You help shoppers.')]).toEqual([1, 1]);
  // Either writer may have come first, and its first call names no earlier one.
  expect(rows.filter(({ head }) => head.layout.history.length > 2).length).toBeLessThanOrEqual(1);
});
