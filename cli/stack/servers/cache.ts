import { existsSync } from 'node:fs';
import { chmod, lstat, mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { InputError } from '../../../util/errors.ts';
import { isRoot } from './account.ts';
import { acquireLock } from './lock.ts';
import { runToEnd } from './supervise.ts';

export interface SearchContext {
  env: NodeJS.ProcessEnv;
  say: (line: string) => void;
  signal?: AbortSignal;
}

export interface Install {
  /** Its folder in the cache. */
  name: string;
  /** Completes "Installing …". */
  what: string;
  /** What the user can do if it fails. */
  remedy: string;
  steps(folder: string, run: (...argv: string[]) => Promise<void>): Promise<void>;
}

/** Root's home is closed to the account that runs PostgreSQL. Only root can write to /var/cache, unlike /tmp. */
export function cacheFolder(env: NodeJS.ProcessEnv): string {
  if (isRoot) return '/var/cache/changeover';
  return resolve(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'changeover');
}

/** Resolves with the folder of a finished install. */
export async function installOnce(
  cache: string,
  install: Install,
  { env, say, signal }: SearchContext,
): Promise<string> {
  await prepare(cache);
  // A conda environment cannot be moved, so it is built in place and marked when whole.
  const folder = join(cache, install.name);
  const marker = join(folder, '.installed');
  if (existsSync(marker)) return folder;

  // One lock for all installs, because they share their package manager's downloads.
  const lock = await acquireLock(join(cache, 'lock'), () => signal?.throwIfAborted());
  try {
    if (existsSync(marker)) return folder;
    say(`Installing ${install.what} into ${folder}. This happens once.`);
    await rm(folder, { recursive: true, force: true });
    await install.steps(folder, (...argv) =>
      runToEnd(
        // Whatever the user's umask, the account that runs PostgreSQL has to read the result.
        { argv: ['/bin/sh', '-c', 'umask 022; exec "$@"', 'sh', ...argv], env, log: `${folder}.log`, lock },
        `Could not install ${install.what}. ${install.remedy}`,
        signal,
      ),
    );
    await chmod(folder, 0o755);
    await writeFile(marker, '');
    return folder;
  } catch (error) {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    throw error;
  } finally {
    await lock.release();
  }
}

async function prepare(cache: string): Promise<void> {
  const created = await mkdir(cache, { recursive: true, mode: 0o755 }).catch((cause: Error) => {
    throw new InputError(
      `Cannot create the program cache ${cache} (${cause.message}). ` +
        'Make that place writable, or install PostgreSQL and the Temporal CLI.',
    );
  });
  if (created) await chmod(cache, 0o755);
  const { uid, mode } = await lstat(cache);
  if (uid !== process.getuid?.() || mode & 0o022) {
    throw new InputError(`The program cache ${cache} is not a folder that only you can write to. Remove it.`);
  }
}
