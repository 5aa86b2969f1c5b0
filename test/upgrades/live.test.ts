import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { COMMIT, isInClone } from './live/release.ts';
import {
  answerTo,
  messagesOf,
  NEW,
  OLD,
  openShop,
  PATIENCE,
  PROMPT,
  questionOf,
  type Shop,
  textOf,
} from './live/shop.ts';
import { openSite, type Site } from './live/site.ts';
import { chat, sendAwkward, spoken } from './live/traffic.ts';

// Release 0.1.0 itself runs here, and is upgraded with a rollout open at each step. The tests go on from one another.

/** Each suite is named for where its rollout is at the upgrade. */
const PLACES = {
  suite: 'suite awaiting_approval',
  shadow: 'shadow running',
  canary: 'canary running',
  approval: 'canary awaiting_approval',
  switch: 'switch awaiting_approval',
};
type Name = keyof typeof PLACES;
const NAMES = Object.keys(PLACES) as Name[];

/** The candidate's, in the rollouts that change the prompt as well as the model. */
const NEXT_PROMPT = 'You help shoppers briefly. Write {{order}} where a number belongs.';
const promptOf = (name: Name) => (name === 'shadow' || name === 'canary' ? NEXT_PROMPT : PROMPT);

const runs = isInClone();
const closers: (() => unknown)[] = [];
const shops = {} as Record<Name, Shop>;
const awkward = {} as Record<'suite' | 'shadow', Awaited<ReturnType<typeof sendAwkward>>>;
let site: Site;
let stored: { suite: Name; id: string }[];
let before: Awaited<ReturnType<typeof readAll>>;
let customers: ReturnType<typeof keepAsking>;

beforeEach(({ skip }) => skip(!runs, `Commit ${COMMIT} is not in this clone. Run: git fetch --unshallow`));
beforeAll(async () => {
  if (!runs) return;
  site = await openSite(closers);
  await site.migrate('old');
  await site.start('old', 'api', 'worker', 'gateway', 'remote');
  for (const name of NAMES) shops[name] = await openShop(site, name, closers);
  for (const role of ['approver', 'app']) {
    const grant = { name: role, role, ...(role === 'app' && { suites: NAMES }) };
    site.tokens[role] = (await site.as('root').post<{ token: string }>('/api/tokens', grant)).token;
  }
  await Promise.all(NAMES.map(bringToPlace));

  stored = await site.query('select suite, id from conversation');
  before = await readAll();
  site.remoteLine.cut();
  for (const traffic of Object.values(awkward)) await traffic.whileDatabaseIsAway();
  await site.stop('api', 'worker', 'remote');

  for (const name of NAMES) shops[name].provider.calls.length = 0;
  await site.migrate('new');
  await site.start('new', 'api', 'worker', 'remote');
}, 600_000);
afterAll(async () => {
  await customers?.stop();
  for (const close of closers.reverse()) await close();
});

async function bringToPlace(name: Name) {
  const shop = shops[name];
  await shop.askEach(10);
  if (name === 'suite' || name === 'shadow') awkward[name] = await sendAwkward(shop);
  // The candidate does not answer these before the upgrade, which keeps the shadow running however long that takes.
  if (name === 'shadow') await Promise.all([shop.ask('slow'), shop.ask('slow')]);
  const sent = 20 + (awkward[name]?.conversations ?? 0) + (name === 'shadow' ? 2 : 0);
  await vi.waitFor(async () => expect((await shop.stats()).conversations).toBe(sent), PATIENCE);

  await shop.start({ model: NEW, prompt: promptOf(name) });
  await shop.reaches('suite awaiting_approval');
  if (name === 'suite') return;
  await shop.decide('approve');
  if (name === 'shadow') {
    const scored = () => site.query("select from sample where rollout_id like 'shadow-%' and outcome != 'unscored'");
    await vi.waitFor(async () => expect(await scored()).toHaveLength(sent - 2), PATIENCE);
    return;
  }
  await shop.reaches('shadow awaiting_approval');
  await shop.decide('approve');
  await shop.canaryIsLive();
  if (name === 'canary') {
    // They ask in one category only, so the canary cannot pass yet.
    customers = keepAsking(shop);
    await failOnce(shop);
    return;
  }
  await shop.reaches('canary awaiting_approval', () => shop.askEach(2));
  if (name === 'approval') return;
  // The switch waits for people only once its last checks have failed.
  shop.candidate.locked = true;
  await shop.decide('approve');
  await shop.reaches('switch blocked');
  shop.candidate.locked = false;
  await shop.decide('extend');
  await shop.reaches('switch awaiting_approval');
}

/** Gives the canary one failure, in a conversation's second turn. */
async function failOnce(shop: Shop) {
  for (let tries = 0; ; tries++) {
    const say = chat(shop, `failure-${tries}`);
    if ((await say('Any jam?')) !== 'candidate') continue;
    await say('Now a tricky one?');
    break;
  }
  await vi.waitUntil(async () => (await shop.failures()).length > 0, PATIENCE);
}

/** Steady traffic through the gateway. */
function keepAsking(shop: Shop) {
  const answered: Awaited<ReturnType<Shop['ask']>>[] = [];
  const stopping = new AbortController();
  const asking = (async () => {
    while (!stopping.signal.aborted) {
      answered.push(await shop.ask('steady'));
      await sleep(250);
    }
  })().catch((error: unknown) => error);
  return {
    answered,
    /** Gives the error, if a request failed. */
    stop() {
      stopping.abort();
      return asking;
    },
  };
}

async function readAll() {
  const conversations = await Promise.all(
    stored.map(async ({ suite, id }) => {
      const { messages, category, model, fault } = await shops[suite].read(id);
      const said = messages.map(({ replaces: _replaces, ...message }) => message);
      return [`${suite}/${id}`, { messages: said, category, model, fault }];
    }),
  );
  const views = await Promise.all(NAMES.map((name) => shops[name].status()));
  return {
    conversations: Object.fromEntries(conversations),
    places: Object.fromEntries(views.map(({ suite, step, state }) => [suite, `${step} ${state}`])),
    // The live canary's traffic goes on, so its figures move.
    stats: await Promise.all(NAMES.filter((name) => name !== 'canary').map((name) => shops[name].stats())),
    // A pair now also shows a system message that has changed.
    pairs: (await shops.shadow.pairs()).map(({ turns, ...pair }) => ({
      ...pair,
      turns: turns.map((turn) => ({ ...turn, asked: spoken(turn.asked) })),
    })),
    failures: await shops.canary.failures(),
  };
}

test('0.1.0 left a rollout at each step, awkward conversations, and a spool', () => {
  expect(before.places).toEqual(PLACES);
  expect(before.conversations).toMatchObject({
    'suite/failed': { fault: 'error' },
    'suite/lost': { messages: [] },
    'suite/odd': { messages: [{ content: expect.stringMatching(/\0.*\ud83d/) }, {}] },
  });
  expect(before.stats[0]).toMatchObject({ droppedBecause: { text_lost: 2 }, sources: { json: 2, otlp: 3 } });
  expect(before.pairs.map(({ conversation }) => conversation)).toEqual(
    expect.arrayContaining(['tools', 'changing', 'regenerated', 'chain', 'traced']),
  );
  const formats = site.spool('remote').map((file) => JSON.parse(readFileSync(file, 'utf8')).format);
  expect(new Set(formats)).toEqual(new Set([1]));
});

test('every conversation, count, pair and failure reads as it did', async () => {
  const { conversations, ...rest } = await readAll();
  const { conversations: said, ...shown } = before;
  expect.soft(conversations).toEqual(said);
  expect(rest).toMatchObject(shown);
});

test('with the database away, a new gateway serves from the saved routes, and sends the prompt as written', async () => {
  const { question } = await shops.suite.ask('remote', { via: 'remote' });
  expect(
    shops.suite.provider.calls.filter((call) => call.body && questionOf(call) === question).map(messagesOf),
  ).toEqual([
    [
      { role: 'system', content: PROMPT },
      { role: 'user', content: question },
    ],
  ]);
});

test('an old gateway serves through the migration, and its successor stores all that it served', async () => {
  site.remoteLine.restore();
  await vi.waitUntil(() => site.spool('gateway').length > 0, PATIENCE);
  expect(await customers.stop()).toBeUndefined();
  await site.stop('gateway');
  await site.start('new', 'gateway');
  const { answered } = customers;
  customers = keepAsking(shops.canary);
  await expect.poll(() => [...site.spool('gateway'), ...site.spool('remote')]).toEqual([]);

  for (const { conversation, question, arm } of answered) {
    const { messages } = await shops.canary.read(conversation);
    expect(spoken(messages)).toEqual([question, answerTo(question, arm === 'candidate' ? NEW : OLD)]);
  }
  expect(await shops.canary.stats()).toMatchObject({ dropped: 0 });
});

test.for(['suite', 'shadow'] as const)('conversations go on where they were, at the %s step', async (name) => {
  for (const [id, questions] of Object.entries(await awkward[name].goOn())) {
    const said = () => shops[name].read(id).then(({ messages }) => spoken(messages));
    await expect.poll(said, { message: id }).toEqual(questions.flatMap((one) => [one, answerTo(one)]));
  }
});

test('calls whose root came after the upgrade leave nothing under their trace', async () => {
  for (const traceId of awkward.suite.orphaned)
    await expect(shops.suite.read(traceId)).rejects.toThrow('no such conversation');
});

test('every rollout switches, with no override', async () => {
  shops.shadow.candidate.slow = false;
  await Promise.all(NAMES.map(finish));
  expect(await customers.stop()).toBeUndefined();

  for (const name of NAMES) {
    // A gateway hears of the switch within a second.
    const served = async () => {
      const { question } = await shops[name].ask('last');
      const call = shops[name].provider.callsTo(NEW).find((one) => questionOf(one) === question);
      return call && messagesOf(call)[0];
    };
    await expect.poll(served, { timeout: 10_000 }).toEqual({ role: 'system', content: promptOf(name) });
  }
});

async function finish(name: Name) {
  const shop = shops[name];
  const waits = name === 'switch' ? ['switch'] : ['suite', 'shadow', 'canary'];
  for (const step of waits.slice(waits.indexOf(PLACES[name].split(' ')[0]))) {
    if (step === 'canary') await shop.canaryIsLive();
    await shop.reaches(`${step} awaiting_approval`, step === 'canary' ? () => shop.askEach(2) : undefined);
    await shop.decide('approve');
  }
  await shop.reaches('switch switched');
}

test('each answer is shown beside its question, whichever version replayed it', async () => {
  for (const name of ['suite', 'shadow'] as const) {
    const pairs = await shops[name].pairs();
    expect(pairs.map(({ conversation }) => conversation)).toEqual(
      expect.arrayContaining(['tools', 'changing', 'regenerated', 'odd', 'spooled', 'imported', 'traced']),
    );
    // Its text was replaced after its replay.
    const kept = pairs.filter(({ conversation }) => name !== 'shadow' || conversation !== 'replaced');
    for (const { asked, baseline, candidate } of kept.flatMap(({ turns }) => turns)) {
      const question = textOf(asked.at(-1)?.content);
      expect([spoken(baseline), spoken(candidate ?? [])]).toEqual([[answerTo(question)], [answerTo(question, NEW)]]);
    }
  }
  expect(await shops.canary.failures()).toMatchObject(before.failures);
});

test('a replay of an old conversation sends the instructions that its turn had', () => {
  const sent = (name: Name, question: string) => {
    const calls = shops[name].provider.callsTo(NEW).filter((call) => questionOf(call).startsWith(question));
    const instructions = calls.flatMap(messagesOf).filter(({ role }) => role === 'system');
    return [...new Set(instructions.map(({ content }) => content))];
  };
  for (const hour of [1, 2, 3]) expect(sent('suite', `Open at ${hour}?`)).toEqual([`It is ${hour} o'clock.`]);
  expect(sent('suite', 'Any rice?')).toEqual([PROMPT]);
  expect(sent('shadow', 'A slow question')).toEqual([NEXT_PROMPT]);
  // 0.1.0 kept no ids of replies, so the history that this one names is missing, and it is never sent without.
  expect([sent('suite', 'Any dates?'), sent('suite', 'Any plums?')]).toEqual([[PROMPT], []]);
  // 0.1.0 had replayed this one.
  expect(sent('shadow', 'Any rice?')).toEqual([]);
});

test('the approver sees which of the old replays the new prompt reached', async () => {
  const { gates } = await shops.shadow.status();
  const [, used, of] = /prompt was used in (\d+) of (\d+)/.exec(String(gates.shadow?.notes)) ?? [];
  // Three conversations brought a system message of their own.
  expect(Number(of) - Number(used)).toBe(3);
});

test('answers that 0.1.0 read in another way are asked for again', async () => {
  const shop = shops.switch;
  // The way back sets the same two releases side by side.
  await shop.start({ model: OLD });
  await shop.reaches('suite awaiting_approval');
  const golden = shop.provider.calls.filter(({ body }) => JSON.stringify(body).includes('Golden'));
  expect(golden.map(({ body }) => body.model)).toContain(OLD);
});
