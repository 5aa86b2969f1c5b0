import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import { glob } from 'tinyglobby';
import { postgresAccount } from './account.ts';

// Debian and Homebrew keep the server's programs off PATH.
const USUAL_POSTGRES = [
  { cwd: '/usr/lib/postgresql', pattern: '*/bin/postgres' },
  { cwd: '/opt/homebrew/opt', pattern: 'postgresql*/bin/postgres' },
  { cwd: '/usr/local/opt', pattern: 'postgresql*/bin/postgres' },
];

/** Every program of that name on PATH, in PATH's order. */
export function onPath(name: string, env: NodeJS.ProcessEnv): string[] {
  const folders = (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, name)).filter(isProgram);
}

/** The folder of an installed PostgreSQL, of version `major` if given: the first on PATH, or else the newest. */
export async function installedPostgres(env: NodeJS.ProcessEnv, major?: string): Promise<string | undefined> {
  const usual = await Promise.all(USUAL_POSTGRES.map(({ cwd, pattern }) => glob(pattern, { cwd, absolute: true })));
  const newestFirst = usual.flat().sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  for (const program of [...onPath('postgres', env), ...newestFirst]) {
    const found = await majorOf(program);
    if (found && found === (major ?? found) && isProgram(join(dirname(program), 'initdb'))) return dirname(program);
  }
  return undefined;
}

/** Asks as the account that will run it, which rules out a copy that only root can reach. */
async function majorOf(postgres: string): Promise<string | undefined> {
  try {
    const { stdout } = await promisify(execFile)(postgres, ['--version'], { ...postgresAccount, cwd: '/', env: {} });
    return /\(PostgreSQL\) (\d+)/.exec(stdout)?.[1];
  } catch {
    return undefined;
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
