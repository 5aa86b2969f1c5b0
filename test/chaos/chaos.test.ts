import { sql } from 'kysely';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { loadRoutes } from '../../store/routes/routes.ts';
import { groupBy } from '../../util/lists.ts';
import { textIn } from '../support/world.ts';
import { CHATS_A_DAY } from './customers.ts';
import { modelOf, PLOTS, type Story } from './people.ts';
import { EMAIL, KEY, type Seen, WORDS } from './provider.ts';
import { repeatsIn, STORED_WITHIN_MS } from './repeats.ts';
import { CASES_EACH, type Run, runChaos } from './run.ts';
import { ask } from './scene.ts';
import { type Outage, PARTS, wasDown } from './stack.ts';

const { CHAOS_KILLS, CHAOS_SEED } = z
  .object({ CHAOS_KILLS: z.coerce.number().int().min(10).default(105), CHAOS_SEED: z.string().default('1') })
  .parse(process.env);

/** The second in which a gateway learns of a route, and one for a busy machine. */
const ROUTE_MS = 2000;

const HOLD_TRAFFIC = ['call', 'span'];

const closers: (() => unknown)[] = [];
let run: Run;
let outages: Outage[];
let seen: Seen[];
beforeAll(async () => {
  console.log(`Chaos with CHAOS_SEED=${CHAOS_SEED} and CHAOS_KILLS=${CHAOS_KILLS}.`);
  run = await runChaos(CHAOS_SEED, CHAOS_KILLS, closers);
  [outages, seen] = [run.scene.stack.outages, run.provider.seen];
});
afterAll(async () => {
  for (const close of closers.toReversed()) await close();
});

const tally = <T>(items: T[], by: (item: T) => string) =>
  Object.fromEntries([...groupBy(items, by)].map(([name, own]) => [name, own.length]));
const rows = async (query: string) => (await sql.raw<Record<string, never>>(query).execute(run.db)).rows;
const reportOf = ({ id }: Story) => ask(run.scene, 'root', (api) => api.report(id as string));
const callsOf = (model: string, kind: Seen['kind']) => seen.filter((one) => one.model === model && one.kind === kind);

/** Prints what a check had to look at. A check that had nothing to look at fails. */
function shows(title: string, counts: Record<string, number>, besides: Record<string, number> = {}) {
  const all = Object.entries({ ...counts, ...besides });
  console.log(`${title}: ${all.map(([name, count]) => `${count} ${name}`).join(', ')}`);
  expect.soft(Object.keys(counts).filter((name) => !counts[name])).toEqual([]);
}

/** The same, for what a short run may not come to. */
const showsInFull = (title: string, counts: Record<string, number>) =>
  CHAOS_KILLS > 100 ? shows(title, counts) : shows(title, {}, counts);

test('every part is killed, the provider fails in every way, and each rollout still ends as it should', async () => {
  const only = (names: readonly string[], counts: object) =>
    Object.fromEntries(names.map((name) => [name, counts[name] ?? 0]));
  shows('Kills', {
    'in all': outages.length,
    ...only(
      PARTS,
      tally(outages, ({ part }) => part),
    ),
  });
  const { canary = 0, ...otherSteps } = tally(run.hit, String);
  shows('Kills while a rollout was at', { canary }, otherSteps);
  shows(
    'Faults of the provider',
    only(
      ['throttle', 'stall', 'cut', 'error', 'reject'],
      tally(seen, ({ fault }) => fault),
    ),
  );
  const reports = await Promise.all(run.stories.map(reportOf));
  shows(
    'Rollouts',
    only(
      ['switched', 'rolled_back', 'aborted'],
      tally(reports, ({ state }) => state),
    ),
  );

  showsInFull(
    'Plots',
    only(
      Object.keys(PLOTS),
      tally(run.stories, ({ plot }) => plot),
    ),
  );

  expect.soft([...run.stuck, ...run.scene.stack.crashes]).toEqual([]);
  const astray = reports.filter(({ state }, at) => state !== PLOTS[run.stories[at].plot]);
  expect(astray.map(({ candidate, step, state, ended, next }) => ({ candidate, step, state, ended, next }))).toEqual(
    [],
  );
});

test('nothing is promoted without its approvals', async () => {
  let [promotions, refusals] = [0, 0];
  for (const story of run.stories) {
    const { decisions, evidence } = await reportOf(story);
    // The provider is the witness of a shadow and a canary, so this does not rest on the product's own records.
    const next = {
      suite: callsOf(story.model, 'replay')[0]?.at,
      shadow: callsOf(story.model, 'live')[0]?.at,
      canary: story.switchedAt,
    };
    for (const [step, at] of Object.entries(next)) {
      if (at === undefined) continue;
      promotions++;
      const verdict = evidence.findLast((one) => one.step === step);
      const approvals = decisions.filter((one) => one.kind === 'approve' && one.evidence === verdict?.evidence);
      const by = approvals.flatMap((one) => (one.outcome === 'accepted' ? one.by : []));
      refusals += approvals.length - by.length;
      expect
        .soft(
          { early: !(at >= story.approvedAt[step]), verdict: verdict?.verdict, by: by.sort() },
          `${story.model} ${step}`,
        )
        .toEqual({ early: false, verdict: 'pass', by: ['ana', 'ben'] });
    }
  }
  shows('Approvals', { promotions, 'refused as their own or repeated': refusals });
});

test('no acknowledged decision is lost, changed or left unanswered', async () => {
  const stored = new Map((await rows('select id, outcome from decision')).map(({ id, outcome }) => [id, outcome]));
  const given = run.stories.flatMap(({ acknowledged }) => acknowledged);
  const kept = ({ id, outcome }) =>
    (outcome === 'pending' ? ['accepted', 'refused'] : [outcome]).includes(stored.get(id));
  shows(
    'Decisions',
    { acknowledged: given.length },
    { 'of them before any worker had answered': given.filter(({ outcome }) => outcome === 'pending').length },
  );
  expect(given.filter((one) => !kept(one))).toEqual([]);
});

test('no conversation is lost, but for the last moments of a killed gateway', async () => {
  const { acknowledged, chats } = run.customers;
  const served = chats.filter(({ model }) => model);
  const safe = served.filter(({ to }) => !wasDown(outages, ['gateway'], to, to + STORED_WITHIN_MS));
  const missing = async (sent: { id: string }[]) => {
    const stored = new Set((await rows('select id from conversation')).map(({ id }) => id));
    return sent.filter(({ id }) => !stored.has(id as never));
  };
  expect.soft(await missing(acknowledged)).toEqual([]);
  await expect.poll(() => missing(safe), { timeout: 20_000, interval: 500 }).toEqual([]);
  const { api = 0, otlp = 0 } = tally(acknowledged, ({ by }) => by);
  shows(
    'Conversations',
    { 'acknowledged by the API': api, 'by OTLP': otlp, 'served by a gateway that lived on': safe.length },
    { 'lost with a killed gateway': (await missing(served)).length },
  );
});

test('no result is counted twice', async () => {
  let verdicts = 0;
  for (const story of run.stories.filter(({ plot }) => plot !== 'locked')) {
    const { gates } = await reportOf(story);
    const distinct = (calls: Seen[]) => new Set(calls.map(({ conversation }) => conversation)).size;
    const runs = (step: string, arm: string) =>
      Object.values<object>(gates[step]?.categories ?? {}).reduce((sum, sides) => sum + sides[arm].runs, 0);
    verdicts += Object.keys(gates).length;
    expect.soft([runs('suite', 'baseline'), runs('suite', 'candidate')]).toEqual([2 * CASES_EACH, 2 * CASES_EACH]);
    expect.soft(gates.shadow?.['conversations']).toBeLessThanOrEqual(distinct(callsOf(story.model, 'replay')));
    expect.soft(runs('canary', 'candidate')).toBeLessThanOrEqual(distinct(callsOf(story.model, 'live')));
  }
  const { days } = run.customers;
  expect.soft(days).toEqual(days.map(({ day }) => ({ day, judged: CHATS_A_DAY, conversations: CHATS_A_DAY })));

  const twice = await rows(`
    select id from conversation c
    where call_count != 1 or (select count(*) from call where call.suite = c.suite and conversation_id = c.id) != 1
    union all select subject || action from audit where action like 'rollout.%' group by subject, action having count(*) > 1
    union all select id from rollout where (select count(*) from decision where rollout_id = rollout.id)
      != (select count(*) from audit where subject = rollout.id and action like 'decision.%')`);
  expect.soft(twice).toEqual([]);
  // A notice may be delivered again, and then under the same id.
  const posts = run.outside.calls.filter(({ url }) => url.endsWith('/webhook'));
  const notices = new Set(posts.map(({ body }) => JSON.stringify(body))).size;
  expect(new Set(posts.map(({ headers }) => headers['webhook-id'])).size).toBe(notices);
  shows('Results', { verdicts, 'online days': days.length, notices });
});

test('no write tool is called', async () => {
  const calls = (tool: string) => run.outside.calls.filter(({ url }) => url.endsWith(tool)).length;
  const asked = (await rows(`select from sample where detail::text like '%refund_order%'`)).length;
  shows(
    'Tools',
    { 'replays asked for a write': asked, 'reads ran': calls('/read') },
    { 'writes ran': calls('/write') },
  );
  expect(calls('/write')).toBe(0);
});

test('no canary is left behind', async () => {
  const live = Object.fromEntries(run.suites.map((suite) => [suite, suite]));
  for (const { suite, plot, model, route, overAt = 0 } of run.stories) {
    if (plot === 'good') live[suite] = model;
    // A gateway can only learn of the ending from PostgreSQL.
    let from = overAt;
    while (wasDown(outages, ['postgres', 'gateway'], from, from + ROUTE_MS)) from += 100;
    const late = callsOf(model, 'live').filter(({ at }) => plot !== 'good' && at > from + ROUTE_MS);
    expect.soft(late.slice(0, 3), model).toEqual([]);
    expect.soft(route, model).toMatchObject({ canary: null, baseline: { model: modelOf(live[suite]) } });
  }
  expect.soft((await loadRoutes(run.db)).filter(({ canary }) => canary)).toEqual([]);
  for (const suite of run.suites) {
    const answering = async () => {
      const models = await Promise.all(Array.from({ length: 20 }, () => run.customers.chat(suite)));
      return [...new Set(models.filter(Boolean))];
    };
    await expect.poll(answering, { timeout: 10_000 }).toEqual([live[suite]]);
  }
  shows('Canaries', {
    'served and ended': run.stories.filter(({ model }) => callsOf(model, 'live').length > 0).length,
  });
});

test('no provider call is repeated but those in flight', () => {
  const { calls, safe, resumed, inFlight, needless } = repeatsIn(seen, outages);
  shows(
    'Calls by the worker',
    { 'in all': calls, 'results complete well before any kill': safe },
    { 'repeats of those in flight': inFlight, 'other repeats': needless.length },
  );
  showsInFull('Replays', { 'complete before a kill that their shadow outlived': resumed });
  expect(needless).toEqual([]);
});

test('the gateway fails no request that the provider answers', () => {
  const upstream = groupBy(
    seen.filter(({ kind }) => kind === 'live'),
    ({ conversation }) => conversation ?? '',
  );
  const chats = run.customers.chats.filter(({ from, to }) => !wasDown(outages, ['gateway'], from, to));
  const failedUpstream = (id: string) => !['none', 'stall'].includes(upstream.get(id)?.at(-1)?.fault ?? 'none');
  const failed = chats.filter(({ id, model }) => !model && !failedUpstream(id));
  const without = (['temporal', 'postgres', 'api'] as const).map((part) => [
    `with ${part} down`,
    chats.filter(({ from, to }) => wasDown(outages, [part], from, to)).length,
  ]);
  shows(
    'Requests to the gateway',
    { 'in all': chats.length, ...Object.fromEntries(without) },
    { failed: failed.length },
  );
  expect(failed).toEqual([]);
});

test('the marked email and the provider key are nowhere, and a customer’s words only where conversations are kept', async () => {
  const { scene, outside, spooled, provider } = run;
  const histories: string[] = [];
  for await (const { history } of scene.temporal.workflow.list().intoHistories()) histories.push(textIn(history));
  const tables = await rows(`select tablename from pg_tables where schemaname = 'public'`);
  const rowsIn = async (holdTraffic: boolean) => {
    const names = tables.map(({ tablename }) => String(tablename));
    const wanted = names.filter((name) => HOLD_TRAFFIC.includes(name) === holdTraffic);
    return (await Promise.all(wanted.map((name) => rows(`select t::text from "${name}" t`)))).flat().map(textIn);
  };
  const [traffic, others] = [await rowsIn(true), await rowsIn(false)];
  const notifications = outside.calls.filter(({ url }) => /slack|webhook/.test(url)).map(textIn);
  // A process's log is taken when it ends.
  for (const part of PARTS.toReversed()) await scene.stack.kill(part);

  // `holds` shows that the place was really read.
  const places = {
    histories: { texts: histories, holds: run.stories[0].id as string, never: [EMAIL, KEY, WORDS] },
    'rows of traffic': { texts: traffic, holds: WORDS, never: [EMAIL, KEY] },
    'other rows': { texts: others, holds: 'After a complaint', never: [EMAIL, KEY, WORDS] },
    'spool files': { texts: spooled, holds: WORDS, never: [EMAIL, KEY] },
    logs: { texts: scene.stack.logs, holds: '"level"', never: [EMAIL, KEY, WORDS] },
    notifications: { texts: notifications, holds: 'ended as', never: [EMAIL, KEY, WORDS] },
  };
  for (const [name, { texts, holds, never }] of Object.entries(places)) {
    const around = (mark: string) =>
      texts.flatMap((text) =>
        text.includes(mark) ? text.slice(Math.max(0, text.indexOf(mark) - 300)).slice(0, 500) : [],
      );
    expect.soft(around(holds).length, name).toBeGreaterThan(0);
    expect.soft(never.flatMap(around).slice(0, 3), name).toEqual([]);
  }
  const searched = Object.entries(places).map(([name, { texts }]) => [name, texts.length]);
  shows('Searched', { ...Object.fromEntries(searched), 'after errors that quoted the key': provider.echoes() });
});
