import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** Release 0.1.0. */
export const COMMIT = '9ded1518d4f9bd290b279b87f94f6d18eebb27ca';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const run = promisify(execFile);

export const isInClone = () => spawnSync('git', ['cat-file', '-e', COMMIT], { cwd: ROOT }).status === 0;

/** Builds the release in a new folder, with this checkout's dependencies, and returns its command's file. */
export async function buildRelease(cwd: string) {
  mkdirSync(cwd);
  await run('git', ['archive', '--output', join(cwd, 'source.tar'), COMMIT], { cwd: ROOT });
  await run('tar', ['-xf', 'source.tar'], { cwd });
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  // Its types were checked at its release, and need not fit today's dependencies.
  await run(join(ROOT, 'node_modules/.bin/tsc'), ['--noCheck', '--noResolve', '--declaration', 'false'], { cwd });
  await run(process.execPath, ['dist/worker/bundle.js'], { cwd });
  return join(cwd, 'dist/cli/main.js');
}
