import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, constants, openSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/**
 * A claim is a named pipe held open for reading. The kernel closes it however its holders end, so there is no pid to
 * go stale, turn zombie or be reused. Node has no flock, and a socket's path must be short.
 */
export interface Lock {
  /** A child that inherits this descriptor holds the lock too, even after we are killed. */
  fd: number;
  /** Releases the lock, and waits until every child has released it too. */
  release(): Promise<void>;
}

const CLAIM = '.claim';
const RELEASE_WAIT_MS = 15_000;

/** Takes the lock that `folder` stands for. Calls `onBusy` before each retry; it throws to give up. */
export async function acquireLock(folder: string, onBusy: (waitedMs: number) => void): Promise<Lock> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const started = Date.now();
  for (;;) {
    // Claim before checking for others, so that of two competing processes at least one sees the other.
    const path = join(folder, randomUUID() + CLAIM);
    const lock = await claim(path);
    if (!(await hasRival(folder, path))) return lock;
    await lock.release();
    onBusy(Date.now() - started);
    await sleep(25 + Math.random() * 100);
  }
}

async function claim(path: string): Promise<Lock> {
  // The pipe gets its final name only once it is open. Otherwise another process would delete it as abandoned.
  const draft = `${path}.draft`;
  await promisify(execFile)('mkfifo', [draft]);
  const fd = openSync(draft, constants.O_RDONLY | constants.O_NONBLOCK);
  await rename(draft, path);
  return {
    fd,
    async release() {
      closeSync(fd);
      const deadline = Date.now() + RELEASE_WAIT_MS;
      while (isHeld(path) && Date.now() < deadline) await sleep(20);
      // A child that is stuck keeps the claim, so that nobody starts beside it.
      if (!isHeld(path)) await rm(path, { force: true });
    },
  };
}

async function hasRival(folder: string, own: string): Promise<boolean> {
  for (const name of await readdir(folder)) {
    const path = join(folder, name);
    if (path === own || !name.endsWith(CLAIM)) continue;
    if (isHeld(path)) return true;
    await rm(path, { force: true });
  }
  return false;
}

function isHeld(path: string): boolean {
  try {
    closeSync(openSync(path, constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch (error) {
    // ENXIO is a pipe with no reader.
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENXIO' || code === 'ENOENT') return false;
    throw error;
  }
}
