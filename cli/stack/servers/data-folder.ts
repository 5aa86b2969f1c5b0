import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorMessage, InputError } from '../../../util/errors.ts';
import { acquireLock, type Lock } from './lock.ts';

// A killed process takes a moment to release the lock, and two that start together both back off at first.
const OWNER_WAIT_MS = 1000;
// Servers whose owner is gone are killed after ten seconds.
const SERVERS_WAIT_MS = 30_000;

/**
 * Creates the data folder and takes it for one stack. There are two locks, to tell a live stack, which is an error,
 * from the servers of a dead one, which are on their way out. The result is the lock for the servers to inherit.
 */
export async function claimDataFolder(dataDir: string, signal?: AbortSignal): Promise<Lock> {
  const take = async (name: string, patienceMs: number, refusal: string): Promise<Lock> => {
    try {
      await create(dataDir);
      return await acquireLock(join(dataDir, 'locks', name), (waitedMs) => {
        signal?.throwIfAborted();
        if (waitedMs > patienceMs) throw new InputError(refusal);
      });
    } catch (cause) {
      signal?.throwIfAborted();
      if (cause instanceof InputError) throw cause;
      throw new InputError(
        `Cannot use ${dataDir} as the data folder (${errorMessage(cause).trim()}). ` +
          'Choose a folder of your own on a local disk.',
      );
    }
  };

  const owner = await take(
    'owner',
    OWNER_WAIT_MS,
    `${dataDir} is in use by a running Changeover stack. Stop that one, or use another data folder.`,
  );
  try {
    const servers = await take(
      'servers',
      SERVERS_WAIT_MS,
      `Servers of an earlier stack still run in ${dataDir}. End its postgres and temporal processes, then try again.`,
    );
    return { fd: servers.fd, release: () => servers.release().finally(() => owner.release()) };
  } catch (error) {
    await owner.release();
    throw error;
  }
}

async function create(dataDir: string): Promise<void> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const ignore = join(dataDir, '.gitignore');
  if (!existsSync(ignore)) await writeFile(ignore, '*\n');
}
