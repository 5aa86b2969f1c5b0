import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../../util/errors.ts';
import type { SearchContext } from './cache.ts';
import type { Lock } from './lock.ts';

import { type ProgramSpec, quoteLog, type SupervisedProgram, supervise } from './supervise.ts';

export interface LocalServer {
  address: string;
  /** Its web UI, if it serves one. */
  uiUrl?: string;
  /** Resolves with a message if the server ends before `stop` is called. */
  lost: Promise<string>;
  stop(): Promise<void>;
}

export interface ServerContext extends SearchContext {
  dataDir: string;
  /** Proves that no process of an earlier stack is left in `dataDir`. */
  lock: Lock;
}

interface LaunchSpec {
  name: string;
  command(port: number): ProgramSpec | Promise<ProgramSpec>;
  address(port: number): string;
  /** Reads the server's own files, because another program may be answering on the port. */
  isReady(): Promise<boolean>;
}

export const LOOPBACK = '127.0.0.1';

const PORT_ATTEMPTS = 3;
const START_TIMEOUT_S = 120;

/** Starts a server on a free port and waits until it is ready. */
export async function launchServer(launch: LaunchSpec, signal?: AbortSignal): Promise<LocalServer> {
  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    signal?.throwIfAborted();
    const command = await launch.command(port);
    const program = supervise(command);
    const problem = await awaitReady(launch, program, signal);
    if (!problem) return { address: launch.address(port), ...watch(launch.name, program, command.log) };

    await program.stop();
    signal?.throwIfAborted();
    const quote = await quoteLog(command.log);
    // Another process can take a port between our check and the server's bind. Temporal then panics, and does not say why.
    const portTaken = /address already in use|^panic: /im.test(await readIfThere(command.log));
    if (!portTaken || attempt === PORT_ATTEMPTS) throw new InputError(`${launch.name} ${problem}. ${quote}`);
  }
}

/** Resolves with what went wrong, or with nothing once the server is ready. */
async function awaitReady(
  launch: LaunchSpec,
  program: SupervisedProgram,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const deadline = Date.now() + START_TIMEOUT_S * 1000;
  while (Date.now() < deadline && !signal?.aborted) {
    const status = await Promise.race([program.ended, sleep(20)]);
    if (status) return `did not start (${status})`;
    if (await launch.isReady()) return undefined;
  }
  return `was not ready after ${START_TIMEOUT_S} seconds`;
}

function watch(name: string, program: SupervisedProgram, log: string): Omit<LocalServer, 'address'> {
  let stopping = false;
  return {
    lost: program.ended.then(async (status) =>
      stopping
        ? new Promise<never>(() => {})
        : `${name} stopped unexpectedly (${status}). Start again to go on with the same data. ${await quoteLog(log)}`,
    ),
    stop() {
      stopping = true;
      return program.stop();
    },
  };
}

/**
 * A connection that the probe closes leaves the port in TIME_WAIT. A server that names the port can still bind it, but
 * Linux does not hand it to one that asks for any, as Temporal does for its other listeners.
 */
export async function freePort(): Promise<number> {
  const probe = createServer((socket) => socket.end()).listen(0, LOOPBACK);
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(connect(port, LOOPBACK).resume(), 'close');
  await once(probe.close(), 'close');
  return port;
}

export function readIfThere(path: string): Promise<string> {
  return readFile(path, 'utf8').catch(() => '');
}
