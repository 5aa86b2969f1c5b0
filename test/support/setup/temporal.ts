import { join } from 'node:path';
import { temporalProgram } from '../../../cli/stack/servers/index.ts';
import { acquireLock } from '../../../cli/stack/servers/lock.ts';
import { LOOPBACK, launchServer, readIfThere } from '../../../cli/stack/servers/server.ts';
import { localDynamicConfig } from '../../../temporal-config/local-server.ts';

/** Each task queue has one worker here, so more partitions would only forward tasks to each other. */
const DYNAMIC_CONFIG = {
  ...localDynamicConfig,
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
};

/**
 * Writing safely to disk is over half of the server's work, and this data is thrown away. It is still a file,
 * because some Temporal versions lose an in-memory database when a request is cancelled.
 */
const PRAGMAS = ['journal_mode=wal', 'synchronous=off'];

/** Starts the same dev server as `changeover up`, tuned to use little CPU. */
export async function startTestTemporal(folder: string) {
  const lock = await acquireLock(folder, () => {});
  const log = join(folder, 'temporal.log');
  const argv = [
    await temporalProgram({ say: console.log }),
    'server',
    'start-dev',
    '--headless',
    `--ip=${LOOPBACK}`,
    `--db-filename=${join(folder, 'temporal.db')}`,
    ...PRAGMAS.map((pragma) => `--sqlite-pragma=${pragma}`),
    ...Object.entries(DYNAMIC_CONFIG).map(([key, value]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`),
  ];
  const server = await launchServer({
    name: 'Temporal',
    // GOGC trades memory for less time collecting it.
    command: (port) => ({ argv: [...argv, `--port=${port}`], env: { HOME: folder, GOGC: '600' }, log, lock }),
    address: (port) => `${LOOPBACK}:${port}`,
    isReady: async () => /^(Temporal )?Server: +\S+:\d+/im.test(await readIfThere(log)),
  });
  return { address: server.address, stop: () => server.stop().then(() => lock.release()) };
}
