import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { type Install, installOnce } from '../../../../cli/stack/servers/cache.ts';
import { findPostgres, findTemporal } from '../../../../cli/stack/servers/sources.ts';

let scratch: string;
let cache: string;

// Stand-in programs must stay out of the real cache, and root's has a fixed place.
vi.mock(import('../../../../cli/stack/servers/cache.ts'), async (original) => ({
  ...(await original()),
  cacheFolder: () => cache,
}));
// Hides the PostgreSQL versions in this computer's usual folders.
vi.mock('tinyglobby', () => ({ glob: async () => [] }));

beforeEach(() => {
  scratch = mkdtempSync(join(tmpdir(), 'changeover-sources-'));
  chmodSync(scratch, 0o755);
  cache = join(scratch, 'cache');
});
afterEach(() => rmSync(scratch, { recursive: true, force: true }));

function folderWith(programs: Record<string, string>) {
  const folder = mkdtempSync(join(scratch, 'bin-'));
  chmodSync(folder, 0o755);
  for (const [name, script] of Object.entries(programs)) {
    writeFileSync(join(folder, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`);
    chmodSync(join(folder, name), 0o755);
  }
  return folder;
}

const searching = (...folders: string[]) => ({ env: { PATH: folders.join(delimiter) }, say: () => {} });
const postgres = (version: string) => folderWith({ postgres: `echo 'postgres (PostgreSQL) ${version}'`, initdb: '' });
const conda = () => folderWith({ mamba: 'mkdir "$4"; echo "$@" > "$4/arguments"' });
const npm = () =>
  folderWith({
    npm: `for spec; do :; done; scripts="$3/node_modules/\${spec%@*}/scripts"; mkdir -p "$scripts"
      echo 'require("fs").writeFileSync("hydrated", "")' > "$scripts/hydrate-symlinks.js"`,
  });

describe('source order', () => {
  test('PostgreSQL is installed, or else from conda-forge, or else from npm', async () => {
    const installed = postgres('16.4');
    expect(await findPostgres(searching(npm(), conda(), installed))).toBe(installed);

    const prefix = join(cache, 'conda-postgresql-17');
    expect(await findPostgres(searching(npm(), conda()))).toBe(join(prefix, 'bin'));
    expect(readFileSync(join(prefix, 'arguments'), 'utf8')).toContain(
      '--override-channels --channel conda-forge postgresql=17',
    );

    const fromNpm = await findPostgres(searching(npm()));
    expect(existsSync(join(`${fromNpm}`, '../../hydrated'))).toBe(true);
    expect(await findPostgres(searching())).toBeUndefined();
  });

  test('existing data takes the first source with its major version', async () => {
    const fifteen = postgres('15.2');
    const search = searching(postgres('16.4'), fifteen, conda(), npm());
    expect(await findPostgres(search, '15')).toBe(fifteen);
    expect(await findPostgres(search, '17')).toContain('conda-postgresql-17');
    expect(await findPostgres(search, '14')).toBeUndefined();
  });

  test('Temporal is installed, or else from conda-forge', async () => {
    const installed = folderWith({ temporal: '' });
    expect(await findTemporal(searching(conda(), installed))).toBe(join(installed, 'temporal'));
    expect(await findTemporal(searching(conda()))).toBe(join(cache, 'conda-temporalio-cli/bin/temporal'));
  });

  test("Temporal's last source is the SDK's download, whose failure says what to do", async () => {
    // Ends the download's process before it loads the SDK.
    const offline = join(scratch, 'offline.cjs');
    writeFileSync(offline, 'console.error("no network"); process.exit(1);');
    await expect(findTemporal({ env: { NODE_OPTIONS: `--require "${offline}"` }, say: () => {} })).rejects.toThrow(
      /SDK's download.*set TEMPORAL_ADDRESS.*\n {2}no network/,
    );
  });
});

describe('the cache', () => {
  const search = { env: process.env, say: () => {} };
  const running = (script: string): Install => ({
    name: 'tool',
    what: 'a tool',
    remedy: '',
    steps: (folder, run) => run('/bin/sh', '-c', `mkdir "$0" && ${script}`, folder),
  });

  test('rivals install once between them', async () => {
    const install = running('echo ran >> "$0.runs"');
    await Promise.all([1, 2, 3, 4].map(() => installOnce(cache, install, search)));
    expect(readFileSync(join(cache, 'tool.runs'), 'utf8')).toBe('ran\n');
  });

  test('an aborted install is stopped and removed', async () => {
    const abort = new AbortController();
    const outcome = installOnce(cache, running('sleep 600'), { ...search, signal: abort.signal }).catch((e) => e);
    await expect.poll(() => existsSync(join(cache, 'tool')), { timeout: 20_000 }).toBe(true);
    abort.abort();
    expect(await outcome).toBe(abort.signal.reason);
    expect(existsSync(join(cache, 'tool'))).toBe(false);
  });

  test('what a killed install left is replaced', async () => {
    mkdirSync(join(cache, 'tool/half'), { recursive: true, mode: 0o755 });
    await installOnce(cache, running('true'), search);
    expect(existsSync(join(cache, 'tool/half'))).toBe(false);
  });

  test('a cache that others can write to is refused', async () => {
    mkdirSync(cache);
    chmodSync(cache, 0o777);
    await expect(installOnce(cache, running('true'), search)).rejects.toThrow('only you can write');
  });
});
