import { table } from '../cli/render/terminal.ts';
import type { SuiteReport } from '../evals/suite/report.ts';
import { CHANGEOVER, expectCount, measureProcess, median, type ProcessUsage, secondsOf } from './measure.ts';
import { peer, peerNode } from './peers.ts';
import { benchProvider, fixedWindow, tokenBucket } from './provider.ts';
import { startRollout, waitForState, withServer } from './server.ts';
import { bareLoop, CANDIDATE, ourProject, promptfooProject, RUNS } from './workload.ts';

const [CASES, CONCURRENCY, ROUNDS] = [300, 32, 3];
const GATE = [CHANGEOVER, 'gate', '--candidate', CANDIDATE, '--json'];
const QUIET = Object.fromEntries(
  ['TELEMETRY', 'UPDATE', 'SHARING', 'REMOTE_GENERATION'].map((what) => [`PROMPTFOO_DISABLE_${what}`, '1']),
);

/**
 * Times `gate` and a rollout's suite step against promptfoo and a bare loop. They take turns, each from a cold start.
 */
export async function suite(): Promise<string[]> {
  const node = peerNode();
  const promptfoo = [
    peer('promptfoo', '0.126.0'),
    'eval',
    '--repeat',
    `${RUNS}`,
    '-j',
    `${CONCURRENCY}`,
    '--no-cache',
    '--no-table',
    '--no-progress-bar',
  ];
  const ours =
    (cases: number, on = node) =>
    (url: string): Promise<ProcessUsage> =>
      measureProcess(on, [...GATE, '--concurrency', `${CONCURRENCY}`], ourProject(url, cases));
  const subjects: [
    name: string,
    cases: number,
    run: (url: string) => Promise<Partial<ProcessUsage>>,
    trials?: number,
  ][] = [
    ['promptfoo 0.126.0', CASES, (url) => measureProcess(node, promptfoo, promptfooProject(url, CASES), QUIET)],
    ['bare loop', CASES, (url) => measureProcess(node, ['loop.mjs'], bareLoop(url, CASES, CONCURRENCY))],
    ['changeover gate', CASES, ours(CASES)],
    ['changeover gate', 10 * CASES, ours(10 * CASES)],
    // It makes one more call, to check that the baseline is still served.
    ['changeover rollout start', CASES, (url) => suiteStep(node, url), 1],
    [`changeover gate, Node ${process.versions.node}`, CASES, ours(CASES, process.execPath)],
    [`changeover gate, Node ${process.versions.node}`, 10 * CASES, ours(10 * CASES, process.execPath)],
  ];

  const runs = subjects.map((): Partial<ProcessUsage>[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, [name, cases, run, trials = 0]] of subjects.entries()) {
      const provider = await benchProvider();
      runs[at]?.push(await run(provider.url).finally(provider.close));
      expectCount(`calls from ${name}`, provider.admitted.length, cases * RUNS * 4 + trials);
    }
  }
  const medianOf = (at: number, of: keyof Omit<ProcessUsage, 'stdout'>): number =>
    median(runs[at]?.map((run) => run[of] ?? Number.NaN) ?? []);
  const shown = (value: number, digits: number): string => (Number.isNaN(value) ? '' : value.toFixed(digits));
  const rows = subjects.map(([name, cases], at) => [
    name,
    `${cases}`,
    medianOf(at, 'seconds').toFixed(2),
    shown(medianOf(at, 'cpuSeconds'), 2),
    shown(medianOf(at, 'peakMiB'), 0),
    cases === CASES ? (medianOf(0, 'seconds') / medianOf(at, 'seconds')).toFixed(1) : '',
  ]);
  return table('lrrrrr', ['', 'cases', 'wall s', 'CPU s', 'peak MiB', 'times promptfoo'], rows);
}

/** Times from the command to the verdict, on a stack that has just started and has run nothing. */
function suiteStep(node: string, url: string): Promise<Partial<ProcessUsage>> {
  return withServer(node, async (server) => {
    const run = server.project('bench', ourProject(url, CASES));
    await run('apply');
    return { seconds: await secondsOf(async () => waitForState(server, await startRollout(run), 'suite')) };
  });
}

/** Measures how much of a rate limit `gate` uses when it is not told the limit, and a reply takes 2 s. */
export async function rateLimit(): Promise<string[]> {
  const limits: [name: string, perSecond: number, free: number, limit: (now: number) => number][] = [
    ['20 a second, bursts of 20', 20, 20, tokenBucket(20, 20)],
    ['10 a second, bursts of 2', 10, 2, tokenBucket(10, 2)],
    ['100 in each 10 s', 10, 100, fixedWindow(100, 10)],
  ];
  // These run concurrently, since each of them mostly waits.
  const rows = limits.map(async ([name, perSecond, free, limit]) => {
    const provider = await benchProvider({ latencyMs: 2000, limit });
    const cases = 15 * perSecond;
    const { stdout } = await measureProcess(process.execPath, GATE, ourProject(provider.url, cases)).finally(
      provider.close,
    );
    const sides = Object.values((JSON.parse(stdout) as SuiteReport).categories).flatMap(({ baseline, candidate }) => [
      baseline,
      candidate,
    ]);
    const { admitted } = provider;
    // From the first request to the last, including trial requests. The provider's initial burst allowance is not
    // credited.
    const seconds = ((admitted.at(-1) ?? 0) - (admitted[0] ?? 0)) / 1000;
    const used = (admitted.length - free) / seconds / perSecond;
    const lost = sides.reduce((sum, { unscored }) => sum + unscored, 0);
    return [
      name,
      `${admitted.length}`,
      seconds.toFixed(1),
      `${(100 * used).toFixed(1)}%`,
      `${provider.throttled()}`,
      `${lost}`,
    ];
  });
  return table('lrrrrr', ['limit', 'calls', 'seconds', 'limit used', '429s', 'runs lost'], await Promise.all(rows));
}
