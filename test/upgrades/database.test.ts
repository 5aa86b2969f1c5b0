import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startApi } from '../../api/api.ts';
import { Client } from '../../cli/client.ts';
import { type Database, migrate, openDatabase } from '../../store/database.ts';
import { createToken } from '../../store/tokens.ts';
import { proxyTo } from '../support/proxy.ts';
import { newDatabase } from '../support/servers.ts';
import { countRows, type DumpHead, FIRST_MIGRATION, fixtures, RECORD } from './fixtures.ts';

/** What a dashboard or a command would ask for. Their answers change with the date, so they need only answer. */
const PAGES = ['suites', 'models', 'status', 'online', 'alerts', 'review', 'calendar/links'];

const dumps = fixtures('database.sql');

test('there is a saved database', () => {
  expect(dumps, `Run: ${RECORD}`).not.toEqual([]);
});

describe.for(dumps)('$name', ({ lines }) => {
  const { firstMigration, rows }: DumpHead = JSON.parse(lines[0].slice('--'.length));

  test('was made by the first migration as it is now', () => {
    expect(
      FIRST_MIGRATION,
      `Migration 001 has changed. After a release, add a migration instead. Before it, run: ${RECORD}`,
    ).toBe(firstMigration);
  });

  test('migrates with every row, and reads through the API', async () => {
    const db = await restored(lines.join('\n'));
    await migrate(db);
    expect(await countRows(db)).toMatchObject(rows);

    const api = await apiOn(db);
    const reports = await Promise.all((await api.list()).map(({ id }) => api.report(id)));
    expect(reports).toMatchObject([
      { candidate: 'next-2027-01', state: 'awaiting_approval', next: { commands: expect.any(Array) } },
      {
        candidate: 'new-2026-10',
        state: 'switched',
        gates: { shadow: { verdict: 'pass' }, canary: { verdict: 'pass' } },
      },
    ]);
    expect({
      decision: reports.flatMap(({ decisions }) => decisions).length,
      evidence: reports.flatMap(({ evidence }) => evidence).length,
      conversation: (await api.traffic()).conversations,
      notice: (await api.notices()).length,
    }).toEqual({
      decision: rows.decision,
      evidence: rows.evidence,
      conversation: rows.conversation,
      notice: rows.notice,
    });

    const { day, conversationId } = await db
      .selectFrom('onlineResult')
      .selectAll()
      .where('outcome', '=', 'fail')
      .executeTakeFirstOrThrow();
    const { days } = await api.get('/api/online', { until: day, days: 1 });
    expect(days).toContainEqual(expect.objectContaining({ day, category: 'delivery', judged: 6, passed: 3 }));
    expect(await api.get('/api/conversation', { conversation: conversationId })).toMatchObject({
      messages: [{ role: 'user' }, { role: 'assistant', content: 'WRONG.' }],
      grade: { outcome: 'fail' },
    });
    expect(await api.get('/api/labels')).toContainEqual(expect.objectContaining({ purpose: 'calibration', mine: 1 }));
    for (const page of [...PAGES, `suites/${reports[0].suite}/route`])
      await expect(api.get(`/api/${page}`)).resolves.toBeDefined();
  });
});

async function restored(dump: string) {
  const url = await newDatabase();
  // A connection of its own, since a dump empties the search path.
  const restoring = new pg.Client(url);
  await restoring.connect();
  await restoring.query(dump).finally(() => restoring.end());
  const db = openDatabase(url);
  onTestFinished(() => db.destroy());
  return db;
}

/** With Temporal away. One that did not know the open rollout would have the API end it. */
async function apiOn(db: Database) {
  const temporal = await proxyTo('');
  temporal.cut();
  const api = await startApi(db, { address: temporal.address, namespace: 'default' }, { host: '127.0.0.1', port: 0 });
  onTestFinished(() => api.stop().then(temporal.close));
  return new Client({ url: api.url, token: await createToken(db, { name: 'root', role: 'admin' }, 'test') });
}
