import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type Servers, startServers } from '../../../../cli/stack/servers/index.ts';
import { InputError } from '../../../../util/errors.ts';
import { descendants, stillRunning } from '../../../support/processes.ts';

type Addresses = Pick<Servers, 'databaseUrl' | 'temporalAddress'>;

// A process that can be killed needs JavaScript.
const BUILT_SERVERS = new URL('../../../../dist/cli/stack/servers/index.js', import.meta.url).href;

// Mode 700: when the tests run as root, this is a folder that PostgreSQL's account cannot enter.
const scratch = mkdtempSync(join(tmpdir(), 'changeover-servers-'));
const env = { ...process.env, DATABASE_URL: undefined, TEMPORAL_ADDRESS: undefined };
const say = () => {};
const patiently = { timeout: 20_000 };
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

// An earlier test file in this worker may have left a process, as esbuild does.
const inherited = descendants(process.pid);
const startedHere = () => descendants(process.pid).filter((pid) => !inherited.includes(pid));

async function start(dataDir: string, settings: NodeJS.ProcessEnv = {}) {
  const servers = await startServers({ dataDir, env: { ...env, ...settings }, say });
  onTestFinished(() => servers.stop());
  return servers;
}

async function query(connectionString: string, sql: string) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

async function write({ databaseUrl, temporalAddress }: Addresses, name: string) {
  await query(databaseUrl, `create table "${name}" as select 'crème 🍮' as note`);
  const connection = await Connection.connect({ address: temporalAddress });
  await new Client({ connection }).workflow.start('kept', { workflowId: name, taskQueue: name });
  await connection.close();
}

async function read({ databaseUrl, temporalAddress }: Addresses, name: string) {
  const [{ note }] = await query(databaseUrl, `select note from "${name}"`);
  const connection = await Connection.connect({ address: temporalAddress });
  const task = await connection.withDeadline(Date.now() + 30_000, () =>
    connection.workflowService.pollWorkflowTaskQueue({ namespace: 'default', taskQueue: { name } }),
  );
  await connection.close();
  return [note, task.workflowExecution?.workflowId];
}

describe('one data folder', () => {
  const dataDir = join(scratch, "it's a folder");

  beforeAll(async () => {
    await (await startServers({ dataDir, env, say })).stop();
  });

  async function startOwner() {
    const script = `
      const { startServers } = await import(${JSON.stringify(BUILT_SERVERS)});
      const { databaseUrl, temporalAddress } = await startServers({ dataDir: process.argv[1], say() {} });
      process.on('SIGINT', () => process.send('interrupted'));
      process.send({ databaseUrl, temporalAddress });`;
    const owner = spawn(process.execPath, ['--input-type=module', '-e', script, dataDir], {
      env,
      detached: true,
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    onTestFinished(() => void owner.kill('SIGKILL'));
    const [addresses] = await once(owner, 'message');
    return { owner, pid: Number(owner.pid), addresses };
  }

  test('stop leaves no process, and the data survives a restart', async () => {
    const first = await start(dataDir);
    await write(first, 'restart');
    const started = startedHere();
    expect(started.length).toBeGreaterThan(4);
    await first.stop();
    expect(stillRunning(started)).toEqual([]);
    expect(await Promise.race([first.lost, Promise.resolve('not lost')])).toBe('not lost');

    expect(await read(await start(dataDir), 'restart')).toEqual(['crème 🍮', 'restart']);
  });

  test('a running stack is closed to a wrong password, to git and to a second stack', async () => {
    const { databaseUrl } = await start(dataDir);
    await expect(query(databaseUrl.replace(/:\w+@/, ':wrong@'), 'select 1')).rejects.toThrow('password');
    expect(statSync(join(dataDir, 'postgres/password')).mode & 0o777).toBe(0o600);
    expect(statSync(scratch).mode & 0o777).toBe(0o700);
    expect(readFileSync(join(dataDir, '.gitignore'), 'utf8')).toBe('*\n');

    await expect(start(dataDir)).rejects.toThrow(`${dataDir} is in use by a running Changeover stack`);
    expect(await query(databaseUrl, 'show fsync')).toEqual([{ fsync: 'on' }]);
  });

  test('the servers outlive Ctrl-C, but not a kill -9 of their owner', async () => {
    const { owner, pid, addresses } = await startOwner();
    process.kill(-pid, 'SIGINT');
    await once(owner, 'message');
    await write(addresses, 'interrupt');

    const started = descendants(pid);
    owner.kill('SIGKILL');
    await expect.poll(() => stillRunning(started), patiently).toEqual([]);
  });

  test.each([
    { name: 'its process group', victims: (pid: number) => [-pid] },
    { name: 'every process', victims: (pid: number) => [...descendants(pid).reverse(), pid] },
  ])('a start right after a kill -9 of $name has all the data', async ({ name, victims }) => {
    const { pid, addresses } = await startOwner();
    await write(addresses, name);
    const started = descendants(pid);
    // Unlike process.kill, this goes on past a process that has just ended by itself.
    spawn('/bin/sh', ['-c', 'kill -s KILL -- "$@"', 'sh', ...victims(pid).map(String)], { stdio: 'ignore' });
    await expect.poll(() => stillRunning([pid]), { ...patiently, interval: 1 }).toEqual([]);

    expect(await read(await start(dataDir), name)).toEqual(['crème 🍮', name]);
    expect(stillRunning(started)).toEqual([]);
  });

  test('a pid in a stale postmaster.pid is neither believed nor signalled', async () => {
    const account = statSync(join(dataDir, 'postgres'));
    const bystander = spawn('sleep', ['60'], { uid: account.uid });
    onTestFinished(() => void bystander.kill());
    writeFileSync(join(dataDir, 'postgres/data/postmaster.pid'), `${bystander.pid}\n`);

    await (await start(dataDir, { TEMPORAL_ADDRESS: 'unused' })).stop();
    expect(stillRunning([Number(bystander.pid)])).toHaveLength(1);
  });

  test('a server that dies is reported', async () => {
    const servers = await start(dataDir, { TEMPORAL_ADDRESS: 'unused' });
    const [postmaster] = readFileSync(join(dataDir, 'postgres/data/postmaster.pid'), 'utf8').split('\n');
    process.kill(Number(postmaster), 'SIGKILL');
    expect(await servers.lost).toMatch(/^PostgreSQL stopped unexpectedly.*postgres\.log/);
  });
});

test('a first start that is aborted leaves no process and can be repeated', async () => {
  const dataDir = join(scratch, 'aborted');
  const abort = new AbortController();
  const outcome = startServers({ dataDir, env, say, signal: abort.signal }).catch((error) => error);
  await expect.poll(() => readdirSync(dataDir), { ...patiently, interval: 5 }).toContain('postgres.log');
  abort.abort();
  expect(await outcome).toBe(abort.signal.reason);
  expect(startedHere()).toEqual([]);

  const servers = await start(dataDir);
  await write(servers, 'again');
  expect(await read(servers, 'again')).toEqual(['crème 🍮', 'again']);
});

test('configured servers start nothing', async () => {
  const dataDir = join(scratch, 'configured');
  const servers = await start(dataDir, { DATABASE_URL: 'postgres://db.invalid/x', TEMPORAL_ADDRESS: 't.invalid:1' });
  expect(servers).toMatchObject({ databaseUrl: 'postgres://db.invalid/x', temporalAddress: 't.invalid:1' });
  expect(startedHere()).toEqual([]);
  expect(readdirSync(dataDir).sort()).toEqual(['.gitignore', 'locks']);
});

test('data of a major version that no source has is refused', async () => {
  const dataDir = join(scratch, 'old');
  mkdirSync(join(dataDir, 'postgres/data'), { recursive: true });
  writeFileSync(join(dataDir, 'postgres/data/PG_VERSION'), '8.4\n');
  const error = await start(dataDir).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain('holds data of PostgreSQL 8.4');
  expect(startedHere()).toEqual([]);
});

test.for(['bind: address already in use', 'panic: runtime error: invalid memory address or nil pointer dereference'])(
  'a failed start quotes the log, and a port that was taken is retried: %s',
  async (said) => {
    const bin = mkdtempSync(join(scratch, 'bin-'));
    const script = `#!/bin/sh
    if [ -e "$0.ran" ]; then echo 'disk is full'; else : > "$0.ran"; echo '${said}'; fi
    exit 1`;
    writeFileSync(join(bin, 'temporal'), script, { mode: 0o755 });
    await expect(start(join(scratch, 'failed'), { PATH: bin, DATABASE_URL: 'unused' })).rejects.toThrow(
      /^Temporal did not start \(status 1\).*temporal\.log:\n {2}disk is full$/,
    );
  },
);
