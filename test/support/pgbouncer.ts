import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { postgresAccount } from '../../cli/stack/servers/account.ts';
import { freePort } from '../../cli/stack/servers/server.ts';
import { folderWith } from './cli.ts';

// Debian installs it in a folder that is not on an ordinary user's PATH.
export const PGBOUNCER = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  .map((folder) => join(folder, 'pgbouncer'))
  .find((path) => existsSync(path));

/** Starts PgBouncer in transaction mode for one test, and returns the database's URL through it. */
export async function behindPgBouncer(databaseUrl: string, tls?: { cert: string; key: string }) {
  const url = new URL(databaseUrl);
  const port = await freePort();
  const settings = [
    '[databases]',
    `* = host=${url.hostname} port=${url.port}`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    'auth_file = users.txt',
    'pool_mode = transaction',
    // By default a client tends to get its last session back, which would hide a dependence on it.
    'server_round_robin = 1',
    ...(tls
      ? ['client_tls_sslmode = require', 'client_tls_cert_file = cert.pem', 'client_tls_key_file = key.pem']
      : []),
  ];
  const cwd = folderWith({
    'pgbouncer.ini': `${settings.join('\n')}\n`,
    'users.txt': `"${url.username}" "${url.password}"\n`,
    ...(tls && { 'cert.pem': tls.cert, 'key.pem': tls.key }),
  });
  // Like PostgreSQL, it refuses to run as root.
  if (postgresAccount) chownSync(cwd, postgresAccount.uid, postgresAccount.gid);
  const child = spawn(PGBOUNCER as string, ['pgbouncer.ini'], { cwd, ...postgresAccount });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  let log = '';
  child.stderr.on('data', (bytes) => (log += bytes));
  await vi.waitUntil(() => log.includes('process up') || child.exitCode !== null, { timeout: 60_000 });
  if (child.exitCode !== null) throw new Error(`PgBouncer did not start:\n${log}`);
  url.port = String(port);
  return url.href;
}
