import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { globSync } from 'tinyglobby';
import type { TestProject } from 'vitest/node';
import { acquireLock } from '../../../cli/stack/servers/lock.ts';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** Holds the hash of the sources that dist/ was built from. Every build empties dist/, and so removes it. */
const STAMP = join(ROOT, 'dist', '.sources');

const sha256 = (content: string | Buffer) => createHash('sha256').update(content).digest('hex');

function hashSources() {
  const files = globSync(['*/**/*.ts', 'web/**', 'package*.json', 'tsconfig.json'], {
    cwd: ROOT,
    ignore: ['**/node_modules', 'dist', 'test'],
  });
  const lines = files.sort().map((file) => `${file} ${sha256(readFileSync(join(ROOT, file)))}`);
  return sha256(lines.join('\n'));
}

/** The lock lets two runs start side by side: one builds, and the other waits and then finds the build fresh. */
async function buildIfStale() {
  const lock = await acquireLock(join(tmpdir(), `changeover-build-${userInfo().uid}`, sha256(ROOT)), () => {});
  try {
    const sources = hashSources();
    if (existsSync(STAMP) && readFileSync(STAMP, 'utf8') === sources) return;
    await promisify(execFile)('npm', ['run', '--silent', 'build'], { cwd: ROOT }).catch(({ stdout, stderr }) => {
      throw new Error(`The build failed.\n${stdout}${stderr}`);
    });
    writeFileSync(STAMP, sources);
  } finally {
    await lock.release();
  }
}

/** Makes dist/ match the sources, before the tests run and before each rerun in watch mode. */
export default async function setup(project: TestProject) {
  await buildIfStale();
  project.onTestsRerun(buildIfStale);
}
