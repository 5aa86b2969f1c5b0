import { resolve } from 'node:path';
import { claimDataFolder } from './data-folder.ts';
import { startPostgres } from './postgres.ts';
import type { LocalServer, ServerContext } from './server.ts';
import { CONFIGURED, findTemporal } from './sources.ts';
import { startTemporal } from './temporal.ts';

export interface Servers {
  databaseUrl: string;
  temporalAddress: string;
  /** Absent unless it was asked for, and this stack runs Temporal itself. */
  temporalUiUrl?: string;
  /** Resolves with a message for the user if a server dies while we run. Never rejects. */
  lost: Promise<string>;
  stop(): Promise<void>;
}

interface ProgramOptions {
  env?: NodeJS.ProcessEnv;
  say: (line: string) => void;
}

interface ServerStartOptions extends ProgramOptions {
  dataDir: string;
  temporalUi?: boolean;
  /** Cancels the start-up, which then rejects with the signal's reason. Once started, only `stop` ends the servers. */
  signal?: AbortSignal;
}

/** Starts PostgreSQL and Temporal on `dataDir`, except those that the environment already names. */
export async function startServers({
  env = process.env,
  say,
  signal,
  ...options
}: ServerStartOptions): Promise<Servers> {
  signal?.throwIfAborted();
  const dataDir = resolve(options.dataDir);
  const lock = await claimDataFolder(dataDir, signal);
  const failure = new AbortController();
  const cancel = AbortSignal.any(signal ? [signal, failure.signal] : [failure.signal]);
  const stack: ServerContext = { dataDir, env, say, lock, signal: cancel };

  const starts = [
    configured(env[CONFIGURED.postgres]) ?? startPostgres(stack),
    configured(env[CONFIGURED.temporal]) ?? startTemporal(stack, options.temporalUi ?? false),
  ] as const;
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> =>
    (stopped ??= Promise.allSettled(starts.map(async (start) => (await start).stop())).then(() => lock.release()));

  try {
    const [postgres, temporal] = await Promise.all(starts);
    signal?.throwIfAborted();
    const lost = Promise.race([postgres.lost, temporal.lost]);
    return {
      databaseUrl: postgres.address,
      temporalAddress: temporal.address,
      temporalUiUrl: temporal.uiUrl,
      lost,
      stop,
    };
  } catch (error) {
    failure.abort();
    await stop();
    signal?.throwIfAborted();
    throw error;
  }
}

/** Path of a `temporal` CLI, found or installed as for `startServers`. */
export function temporalProgram({ env = process.env, say }: ProgramOptions): Promise<string> {
  return findTemporal({ env, say });
}

function configured(address: string | undefined): Promise<LocalServer> | undefined {
  return address ? Promise.resolve({ address, lost: new Promise(() => {}), stop: async () => {} }) : undefined;
}
