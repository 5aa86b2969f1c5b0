import type { RolloutView } from '../api/rollouts/schemas.ts';
import { table } from '../cli/render/terminal.ts';
import { findSuite } from '../project/load/find.ts';
import { loadSuite } from '../project/load/load.ts';
import { DAY_MS } from '../util/days.ts';
import { copyConversations, copyRollout } from './copies.ts';
import { chats, project, reply } from './inputs.ts';
import { expectCount, median, secondsOf } from './measure.ts';
import { benchProvider } from './provider.ts';
import { type BenchServer, sendDecision, UNCALIBRATED_REASON, waitForState, withServer } from './server.ts';
import { BASELINE, CANDIDATE, CATEGORIES } from './workload.ts';

const [SUITES, ROLLOUTS, CONVERSATIONS, DAYS] = [50, 200, 1_000_000, 35];
/** Each suite gets this many cases, shadow conversations and conversations in each arm, over these categories. */
const [SIZE, SUITE_CATEGORIES] = [60, CATEGORIES.slice(0, 2)];
const [ROUNDS, BOUND_MS, POLL_MS] = [5, 300, 1000];

/**
 * Rolls out many suites at once on one worker. Then times the commands that people wait for, on a server with a long
 * history.
 */
export async function bounds(): Promise<string[]> {
  const provider = await benchProvider({ reply });
  return withServer(process.execPath, async (server) => {
    const { client, db } = server;
    const suites = Array.from({ length: SUITES }, (_, at) => `suite-${at}`);
    for (const suite of suites) {
      server.project(suite, project(provider.url, suite, { cases: SIZE, shadow: SIZE, categories: SUITE_CATEGORIES }));
      await client.apply(loadSuite(findSuite(server.folderOf(suite))));
      const now = Date.now();
      await client.sendTraffic(chats(suite, SIZE, { categories: SUITE_CATEGORIES, over: [now - DAY_MS, now] }), suite);
    }
    const seconds = await secondsOf(() => Promise.all(suites.map((suite) => rollOut(server, suite))));
    const summary = `${SUITES} suites rolled out at once in ${seconds.toFixed(1)} s, with ${provider.admitted.length} calls.`;
    console.error(summary);

    const [{ id, suite }] = (await client.list()) as [RolloutView];
    await copyRollout(db, id, ROLLOUTS - SUITES);
    await copyConversations(db, suite, CONVERSATIONS, DAYS);
    const run = server.project(suite, {});
    const waits: Record<string, () => Promise<unknown>> = {
      '--help': () => run('--help'),
      'rollout status': () => run('rollout', 'status', id),
      'GET /api/rollouts': async () =>
        expectCount(
          'rollouts',
          (await client.get<RolloutView[]>('/api/rollouts', { limit: ROLLOUTS })).length,
          ROLLOUTS,
        ),
      'POST /api/rollouts, a dry run': async () => {
        const { forecast } = await client.start({ suite, model: BASELINE, percent: 5, max: '7d', dryRun: true });
        if (!forecast) throw new Error('The dry run gave no forecast.');
      },
    };
    const rows: string[][] = [];
    for (const [name, work] of Object.entries(waits)) {
      const times: number[] = [];
      while (times.length < ROUNDS) times.push(1000 * (await secondsOf(work)));
      rows.push([
        name,
        median(times).toFixed(0),
        Math.max(...times).toFixed(0),
        median(times) < BOUND_MS ? 'yes' : 'no',
      ]);
    }
    return [summary, ...table('lrrl', ['', 'median ms', 'slowest ms', `under ${BOUND_MS} ms`], rows)];
  }).finally(provider.close);
}

async function rollOut(server: BenchServer, suite: string): Promise<void> {
  const { client } = server;
  const id = (await client.start({ suite, model: CANDIDATE, acceptUncalibrated: UNCALIBRATED_REASON })).id ?? '';
  const approve = async (step: 'suite' | 'shadow' | 'canary'): Promise<void> => {
    const { gates } = await waitForState(server, id, step, 'awaiting_approval', POLL_MS);
    await sendDecision(server, id, 'approve', { step, evidence: gates[step]?.evidence });
  };
  await approve('suite');
  await approve('shadow');
  await waitForState(server, id, 'canary', 'blocked', POLL_MS);
  for (const model of [BASELINE, CANDIDATE])
    await client.sendTraffic(chats(model, SIZE, { model, categories: SUITE_CATEGORIES }), suite);
  await sendDecision(server, id, 'extend', { reason: 'Traffic has come' });
  await approve('canary');
  await waitForState(server, id, 'switch', 'switched', POLL_MS);
}
