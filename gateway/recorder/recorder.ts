import { Worker } from 'node:worker_threads';
import { failingLoops } from '../../runtime/background-loop.ts';
import type { ServingSnapshot } from '../../store/routes/serving.ts';
import { log } from '../../telemetry/log.ts';
import { countGatewayRequest, gatewayDropped, gatewayWaiting } from '../../telemetry/metrics.ts';
import type { Exchange } from './exchange.ts';

/** Small lots keep the thread's turns on a core short, and so the wait of any request that needs that core. */
const HAND_OVER = { afterMs: 4, bytes: 2 ** 18 };
const MAX_BACKLOG_BYTES = 256 * 2 ** 20;

export interface RecorderOptions {
  databaseUrl: string;
  dataDir: string;
  spoolBytes: number;
}

export type ToThread =
  { serving: ServingSnapshot } | { exchanges: Exchange[]; bytes: number; overflowed: string[] } | 'stop';

export interface FromThread {
  /** How many more lots of exchanges it no longer holds. They leave in the order that they came. */
  done: number;
  spooled: number;
  /** The reason for each conversation that it has dropped since it last said. */
  dropped: string[];
  /** A thread has its own modules, so the metrics cannot see its background work. */
  failing: Map<string, boolean>;
}

export interface Recorder {
  /** Loading its thread takes a core, which would slow the first requests. */
  started: Promise<unknown>;
  record(exchange: Exchange): void;
  configure(this: void, serving: ServingSnapshot): void;
  stop(): Promise<void>;
}

/** Hands exchanges to a thread that parses, redacts and stores them, so that none of that can delay a reply. */
export function startRecorder(options: RecorderOptions): Recorder {
  let exchanges: Exchange[] = [];
  /** The suite of each exchange that there was no room for. */
  let overflowed: string[] = [];
  /** What the thread holds, and would take with it if it failed. */
  const lots: { suites: string[]; bytes: number }[] = [];
  let [bytes, backlog] = [0, 0];
  let timer: NodeJS.Timeout | undefined;
  let serving: ServingSnapshot | undefined;
  let stopped: (() => void) | undefined;

  const spawn = (): Worker =>
    new Worker(new URL('thread.js', import.meta.url), { workerData: options })
      .on('message', ({ done, spooled, dropped, ...news }: FromThread) => {
        for (const lot of lots.splice(0, done)) backlog -= lot.bytes;
        for (const [work, fails] of news.failing) failingLoops.set(work, fails);
        gatewayWaiting.set({ place: 'memory' }, backlog);
        gatewayWaiting.set({ place: 'spool' }, spooled);
        for (const reason of dropped) gatewayDropped.inc({ reason });
      })
      .on('error', ({ name }) => log.error({ error: name }, 'the recorder failed, and is started again'))
      .on('exit', () => {
        if (stopped) return stopped();
        [thread, backlog] = [spawn(), bytes];
        if (serving) post({ serving });
        overflowed = overflowed.concat(lots.splice(0).flatMap(({ suites }) => suites));
        handOver();
      });
  let thread = spawn();
  const post = (message: ToThread): void => thread.postMessage(message);
  const handOver = (): void => {
    clearTimeout(timer);
    post({ exchanges, bytes, overflowed });
    lots.push({ suites: exchanges.map(({ suite }) => suite), bytes });
    [exchanges, bytes, overflowed, timer] = [[], 0, [], undefined];
  };

  return {
    started: new Promise((resolve) => thread.once('message', resolve).once('exit', resolve)),
    record(exchange) {
      if (!exchange.abandoned || exchange.facts.fault)
        countGatewayRequest(exchange.suite, exchange.facts, exchange.reply.status);
      const size = exchange.request.length + exchange.reply.text.length;
      if (backlog + size > MAX_BACKLOG_BYTES) overflowed.push(exchange.suite);
      else {
        exchanges.push(exchange);
        bytes += size;
        backlog += size;
      }
      if (bytes >= HAND_OVER.bytes) handOver();
      else timer ??= setTimeout(handOver, HAND_OVER.afterMs);
    },
    configure(latest) {
      serving = latest;
      post({ serving });
    },
    stop: () =>
      new Promise((resolve) => {
        stopped = resolve;
        handOver();
        post('stop');
      }),
  };
}
