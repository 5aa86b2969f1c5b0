import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { localDynamicConfig } from '../../../temporal-config/local-server.ts';
import { freePort, LOOPBACK, type LocalServer, launchServer, readIfThere, type ServerContext } from './server.ts';
import { findTemporal } from './sources.ts';

/** Starts a Temporal dev server on `<dataDir>/temporal`. It picks free ports for its other listeners itself. */
export async function startTemporal(stack: ServerContext, withUi: boolean): Promise<LocalServer> {
  const program = await findTemporal(stack);
  const home = join(stack.dataDir, 'temporal');
  const database = join(home, 'temporal.db');
  const log = join(stack.dataDir, 'temporal.log');

  // The server creates its tables only if the file is new, so a first start that was cut short has to be undone.
  const unfinished = join(home, 'unfinished');
  if (existsSync(unfinished)) for (const suffix of ['', '-wal', '-shm']) await rm(database + suffix, { force: true });
  await mkdir(home, { recursive: true, mode: 0o700 });
  if (!existsSync(database)) await writeFile(unfinished, '');

  const settings = Object.entries(localDynamicConfig).map(
    ([key, value]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`,
  );
  const argv = [program, 'server', 'start-dev', `--ip=${LOOPBACK}`, `--db-filename=${database}`];
  // With SQLite's default journal, the server spends half its CPU on that. A write-ahead log is as durable.
  argv.push('--sqlite-pragma=journal_mode=wal');
  let uiPort: number | undefined;
  const server = await launchServer(
    {
      name: 'Temporal',
      async command(port) {
        uiPort = withUi ? await freePort() : undefined;
        return {
          argv: [...argv, `--port=${port}`, uiPort ? `--ui-port=${uiPort}` : '--headless', ...settings],
          // Its own HOME hides the user's Temporal profiles. A higher GOGC uses more memory and less CPU.
          env: { HOME: home, PATH: stack.env.PATH, GOGC: '300' },
          log,
          lock: stack.lock,
        };
      },
      address: (port) => `${LOOPBACK}:${port}`,
      isReady: async () => /^(Temporal )?Server: +\S+:\d+/im.test(await readIfThere(log)),
    },
    stack.signal,
  );
  await rm(unfinished, { force: true });
  return { ...server, uiUrl: uiPort === undefined ? undefined : `http://${LOOPBACK}:${uiPort}` };
}
