import { fileURLToPath } from 'node:url';
import { sql } from 'kysely';
import { dayPeriod, sampleDay } from '../activities/online/day.ts';
import { endpoints } from '../api/endpoints.ts';
import type { RoundView } from '../api/labels/views.ts';
import type { ConversationListView } from '../api/review/views.ts';
import { startApi } from '../api/server.ts';
import { ApiClient } from '../cli/api-client.ts';
import { table } from '../cli/render/terminal.ts';
import { dayQuota } from '../evals/online/sample.ts';
import { startProvider } from '../examples/simulator/provider.ts';
import { findSuite } from '../project/load/find.ts';
import { loadSuite } from '../project/load/load.ts';
import type { Suite } from '../project/schema/suite.ts';
import { ModelCaller } from '../providers/calls/model-caller.ts';
import { createToken } from '../store/access/tokens.ts';
import type { Database } from '../store/database.ts';
import { markSampled } from '../store/online/results.ts';
import { liveSuite } from '../store/suites/suites.ts';
import { log } from '../telemetry/log.ts';
import { temporalSettings } from '../temporal-config/connection.ts';
import { dayOf, daysBefore } from '../util/days.ts';
import { startWorker } from '../worker/worker.ts';
import { median, secondsOf } from './measure.ts';
import { copyDay, copyRollout, DAYS, fillTraffic, rollOut } from './online-data.ts';
import { trendAlerts } from './online-trend.ts';
import { withStack } from './stack.ts';

const ROLLOUTS = 200;
const REPEATS = 5;
const PAGE_LIMIT_MS = 300;

/** The grocery example, with a rollout that takes seconds. No tool of its app is called. */
function grocery(providerUrl: string): Suite {
  const suite = loadSuite(findSuite(fileURLToPath(new URL('../../examples/grocery', import.meta.url))));
  for (const provider of Object.values(suite.models.providers)) provider.base_url = providerUrl;
  for (const tool of suite.tools) tool.url = undefined;
  const { rollout, traffic } = suite.config;
  Object.assign(rollout.shadow, { duration: '0s', lookback: '1d' });
  Object.assign(rollout.canary, { min: '5s', max: '8s', check_every: '1s' });
  traffic.settle = '0s';
  return suite;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  return 1000 * (await secondsOf(work));
}

async function repeated(work: (at: number) => Promise<unknown>): Promise<number[]> {
  const times = [];
  for (let at = 0; at < REPEATS; at++) times.push(await timed(() => work(at)));
  return times;
}

const cells = (times: number[]): string[] => [median(times), Math.max(...times)].map((ms) => `${ms.toFixed(0)} ms`);

export async function online(conversations = 1_000_000): Promise<string[]> {
  log.level = 'warn';
  const stops: (() => Promise<unknown>)[] = [];
  const stored = await withStack(async ({ db, temporalAddress }) => {
    try {
      const temporal = temporalSettings({ TEMPORAL_ADDRESS: temporalAddress });
      const provider = await startProvider();
      stops.push(() => provider.close());
      const worker = await startWorker(db, temporal);
      stops.push(() => worker.stop());
      const api = await startApi(db, temporal, { host: '127.0.0.1', port: 0 });
      stops.push(() => api.stop());
      return await measureOn(db, api.url, grocery(provider.url), conversations);
    } finally {
      for (const stop of stops.reverse()) await stop();
    }
  });
  return [...stored, '', ...trendAlerts()];
}

async function measureOn(db: Database, url: string, suite: Suite, count: number): Promise<string[]> {
  const token = await createToken(db, { name: 'root', role: 'admin' }, 'bench');
  const admin = new ApiClient({ url, token });
  const approver = new ApiClient({ url, token: (await admin.createToken('approver', 'approver')).token });
  const name = suite.config.suite;
  const yesterday = daysBefore(dayOf(Date.now()), 1);
  await admin.apply(suite);
  await fillTraffic(db, admin, suite, count);
  await sql`vacuum analyze`.execute(db);

  const whole = await timed(() => admin.runRoutine('/api/online/days', { day: yesterday }));
  const sampling = await samplingTimes(db, name, yesterday);
  await copyDay(db, yesterday);
  const storage = await storageLine(db, count);
  const rollout = await rollOut(db, admin, approver);
  await copyRollout(db, rollout, ROLLOUTS - 1);
  await admin.runRoutine('/api/online/weekly', {});
  const round = await admin.post<RoundView>('/api/labels', { purpose: 'calibration' });
  for (let position = 1; position <= round.tasks; position++)
    await admin.post(`/api/labels/${round.id}/task`, { position, label: 'pass' });
  // Leave the tables as autovacuum would have.
  await sql`vacuum analyze`.execute(db);

  const id = (await admin.get<ConversationListView>('/api/review')).conversations[0]?.id ?? '';
  const queries: Record<string, string[]> = {
    '/api/rollouts': ['', '?open=true', `?limit=${ROLLOUTS}`],
    '/api/review': ['', '?from=traffic'],
    '/api/online/conversations': [`?day=${yesterday}`, `?day=${yesterday}&signal=abandoned`],
    '/api/conversation': [`?conversation=${id}`],
    '/api/labels/:id/task': ['?position=1'],
    '/api/labels/:id/rows': ['?labellers=1'],
  };
  const ids: Record<string, string> = { rollouts: rollout, labels: `${round.id}`, suites: name };
  const ask = async (label: string, path: string, body?: object): Promise<[string, number[]]> => [
    label,
    await repeated(async () => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      const reply = await fetch(url + path, { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) });
      const text = await reply.text();
      if (!reply.ok) throw new Error(`${path} answered ${reply.status}: ${text}`);
    }),
  ];
  const pages = [
    await ask('POST /api/rollouts, a dry run with its preview', '/api/rollouts', {
      model: 'large-2026-10',
      dryRun: true,
      preview: true,
    }),
  ];
  for (const { method, path, action } of endpoints) {
    // /api/routines/:id waits for a routine to end, and no page uses it.
    if (method !== 'get' || !['read', 'label'].includes(action) || path === '/api/routines/:id') continue;
    for (const query of queries[path] ?? ['']) {
      const label = `GET ${path}${query.replace(id, 'ID').replace(yesterday, 'DAY')}`;
      pages.push(await ask(label, path.replace(':id', ids[path.split('/')[2] ?? ''] ?? '') + query));
    }
  }
  const slow = pages.filter(([, times]) => median(times) >= PAGE_LIMIT_MS).length;
  return [
    `${count.toLocaleString('en')} conversations over ${DAYS} days, and ${ROLLOUTS} rollouts. ${storage}`,
    ...table(
      'lrr',
      ['', `median of ${REPEATS}`, 'slowest'],
      [...sampling, ...pages].map(([label, times]) => [label, ...cells(times)]),
    ),
    `GET /api/online is the ${DAYS}-day report. ${slow} of ${pages.length} requests take ${PAGE_LIMIT_MS} ms or more.`,
    `A day's whole routine, with the search for re-asks and the simulated judge's grades: ${(whole / 1000).toFixed(1)} s.`,
  ];
}

/**
 * Times sampling on days that have never been sampled: first with the judge classifying, and then with the categories
 * stored.
 */
async function samplingTimes(db: Database, name: string, yesterday: string): Promise<[string, number[]][]> {
  const { suite, judge: release } = await liveSuite(db, name);
  const judge = release && new ModelCaller(release);
  const sample = async (at: number): Promise<void> => {
    const day = dayPeriod(suite.config, daysBefore(yesterday, 1 + at), Date.now());
    const { drawn } = await sampleDay(
      { db, suite, judge, day, reasons: [] },
      suite.config.categories,
      dayQuota(suite.config),
    );
    await markSampled(
      db,
      day,
      drawn.map(({ id }) => id),
    );
  };
  const undrawn = async (): Promise<number[]> => {
    const times = await repeated(sample);
    await db.deleteFrom('onlineResult').where('day', '<', yesterday).execute();
    return times;
  };
  const classifying = await undrawn();
  const calls = Math.round((judge?.spent.calls ?? 0) / REPEATS);
  return [
    ['Sample a day', await undrawn()],
    [`Sample a day, with ${calls} calls to classify`, classifying],
  ];
}

async function storageLine(db: Database, count: number): Promise<string> {
  const { rows } = await sql<Record<'text' | 'rows' | 'indexes' | 'joins' | 'results', number>>`
    select (select sum(octet_length(texts::text))::float8 / count(distinct k) from original_call) * ${count} as text,
      (pg_table_size('conversation') + pg_table_size('call'))::float8 as rows,
      (pg_indexes_size('conversation') + pg_indexes_size('call'))::float8 as indexes,
      (pg_total_relation_size('trace') + pg_total_relation_size('signal'))::float8 as joins,
      (pg_total_relation_size('online_result') + pg_total_relation_size('online_day'))::float8 as results`.execute(db);
  const { text = 0, rows: own = 0, indexes = 0, joins = 0, results = 0 } = rows[0] ?? {};
  const each = (bytes: number): string => Math.round(bytes / count).toLocaleString('en');
  return (
    `Each has ${each(text)} bytes of messages, and takes ${each(own + indexes + joins + results)}: ${each(own)} in its tables, ` +
    `${each(indexes)} in indexes, ${each(joins)} for its trace id and signals, and ${each(results)} for results.`
  );
}
