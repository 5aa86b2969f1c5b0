import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { startLoop } from '../runtime/background-loop.ts';
import type { TemporalSettings } from '../temporal-config/connection.ts';
import { errorMessage, InputError } from '../util/errors.ts';

const TRY_EVERY_MS = 2000;

/** Errors that mean a wrong setting. The SDK gives no codes for them. Any other may be an outage, even a DNS failure. */
const WRONG_SETTING =
  /invalid address|certificate|PrivateKey|authentication|unauthenticated|permission|namespace .*not found/i;

export interface Polling {
  /** Settles when the polling has stopped, and rejects if it stopped by itself. */
  done: Promise<unknown>;
  /** Gives false or throws, unless every queue is polled and Temporal answers. */
  ready(this: void): Promise<unknown>;
  stop(): Promise<void>;
}

/** Returns after one try, and goes on trying while Temporal is away. A setting that is plainly wrong ends it. */
export async function pollQueues(
  { namespace, ...server }: TemporalSettings,
  queues: WorkerOptions[],
): Promise<Polling> {
  let connection: NativeConnection | undefined;
  const running: { worker: Worker; run: Promise<void> }[] = [];
  let end: { resolve(this: void): void; reject(this: void, error: unknown): void };
  const done = new Promise<void>((resolve, reject) => {
    end = { resolve, reject };
  });
  // It can reject before anyone waits for it.
  done.catch(() => {});
  let refusal: InputError | undefined;

  const connecting = startLoop('connect to Temporal', TRY_EVERY_MS, async () => {
    if (refusal) return;
    try {
      connection ??= await NativeConnection.connect(server);
      for (const options of queues.slice(running.length)) {
        const worker = await Worker.create({ ...options, connection, namespace });
        running.push({ worker, run: worker.run().then(end.resolve, end.reject) });
      }
    } catch (error) {
      if (!WRONG_SETTING.test(errorMessage(error))) throw error;
      refusal = new InputError(
        `Cannot use Temporal at ${server.address}: ${errorMessage(error)}. Check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, and its key or certificates.`,
      );
      end.reject(refusal);
    }
  });
  const stop = async (): Promise<void> => {
    await connecting.stop();
    for (const { worker } of running) if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.all(running.map(({ run }) => run));
    await connection?.close();
    end.resolve();
  };

  await connecting.runNow();
  if (refusal) {
    await stop();
    throw refusal;
  }
  return {
    done,
    ready: async () => running.length === queues.length && connection?.workflowService.getSystemInfo({}),
    stop,
  };
}
