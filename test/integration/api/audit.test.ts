import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { AuditView } from '../../../api/audit/endpoints.ts';
import { recordAudit } from '../../../store/audit.ts';
import { cliAgainstServer } from '../../support/checked-project.ts';
import { folderWith } from '../../support/cli.ts';
import { type Server, startServer } from './access/server.ts';

const MANY = 2500;
const FORMULAS = ['=1+1', '+1', '-1', '@SUM(A1)', '\t=1'];

let server: Server;
beforeAll(async () => {
  server = await startServer();
  const rows = Array.from({ length: MANY }, (_, at) => ({
    actor: at % 2 ? 'ana' : 'ben',
    action: at % 5 ? 'decision.approve' : 'decision.abort',
    subject: `rollout-${at}`,
    detail: JSON.stringify({ reason: 'One, "two"\nand thrée' }),
  }));
  await server.db.insertInto('audit').values(rows).execute();
  for (const text of FORMULAS) await recordAudit(server.db, text, 'labels.start', text);
});
afterAll(() => server.stop());

const page = (query: Record<string, string | number>) => server.admin.get<AuditView>('/api/audit', query);
const subjects = ({ entries }: AuditView) => entries.map(({ subject }) => subject);

test('pages go from the newest entry to the oldest, and filters add up', async () => {
  const filter = { actor: 'ana', action: 'decision.abort', subject: '' };
  const first = await page({ ...filter, limit: 2 });
  expect([subjects(first), first.more]).toEqual([['rollout-2495', 'rollout-2485'], true]);
  const rest = await page({ ...filter, before: first.entries[1].seq, limit: 248 });
  expect([subjects(rest)[0], subjects(rest).at(-1), rest.more]).toEqual(['rollout-2475', 'rollout-5', false]);
  expect(subjects(await page({ subject: 'rollout-7', action: 'decision' }))).toEqual(['rollout-7']);
  expect(subjects(await page({ action: 'deci%' }))).toEqual([]);
});

test('the CSV holds every entry once, and no formula', async () => {
  const file = join(folderWith(), 'audit.csv');
  expect((await cliAgainstServer(server.url, server.token)('audit', '--csv', file)).code).toBe(0);
  const rows = parse<Record<string, string>>(readFileSync(file), { columns: true, bom: true });
  const total = MANY + FORMULAS.length + 1;
  expect(rows.map(({ seq }) => Number(seq))).toEqual(Array.from({ length: total }, (_, at) => total - at));
  expect(rows.slice(0, FORMULAS.length).map(({ actor, subject }) => [actor, subject])).toEqual(
    FORMULAS.toReversed().map((text) => [`'${text}`, `'${text}`]),
  );
  expect(JSON.parse(rows[FORMULAS.length].detail)).toEqual({ reason: 'One, "two"\nand thrée' });
});

test('a CSV that nothing matches still has its header', async () => {
  const response = await fetch(`${server.url}/api/audit.csv?actor=nobody`, {
    headers: { authorization: `Bearer ${server.token}` },
  });
  expect(response.headers.get('content-disposition')).toMatch(/^attachment; filename="?audit\.csv/);
  expect(parse(await response.text())).toEqual([['seq', 'at', 'actor', 'action', 'subject', 'detail']]);
});

test('the command prints an entry on one line, and says how to see more', async () => {
  const { stdout } = await cliAgainstServer(server.url, server.token)('audit', '--actor', 'ben', '--limit', '1');
  expect(stdout.trimEnd().split('\n')).toEqual([
    expect.stringMatching(/^when +who/),
    expect.stringMatching(/ben +decision\.approve +rollout-2498/),
    expect.stringContaining('--before 2500'),
  ]);
});
