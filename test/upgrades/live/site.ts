import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { globSync } from 'tinyglobby';
import { ApiClient } from '../../../cli/api-client.ts';
import { changeover, MAIN } from '../../support/cli.ts';
import { startProcess } from '../../support/processes.ts';
import { proxyTo } from '../../support/proxy.ts';
import { newDatabase, newNamespace } from '../../support/servers.ts';
import { buildRelease } from './release.ts';

/** `remote` is a second gateway, whose way to the database can be cut. */
type Part = 'api' | 'worker' | 'gateway' | 'remote';
type Version = 'old' | 'new';

export type Site = Awaited<ReturnType<typeof openSite>>;

/** One installation: a database, a namespace and the gateways' folders, on which either version's processes can run. */
export async function openSite(closers: (() => unknown)[]) {
  const root = mkdtempSync(join(tmpdir(), 'changeover-upgrade-'));
  closers.push(() => rmSync(root, { recursive: true, force: true }));
  const [old, databaseUrl, temporal] = await Promise.all([
    buildRelease(join(root, 'old')),
    newDatabase(),
    newNamespace(),
  ]);
  const mains = { old, new: MAIN };
  const { host } = new URL(databaseUrl);
  const remoteLine = await proxyTo(host);
  closers.push(temporal.close, remoteLine.close);

  const running = new Map<Part, Awaited<ReturnType<typeof startProcess>>>();
  const tokens: Record<string, string> = {};
  const url = (part: Part) => running.get(part)?.url as string;
  const envOf = (part?: Part) => ({
    DATABASE_URL: part === 'remote' ? databaseUrl.replace(host, remoteLine.address) : databaseUrl,
    TEMPORAL_ADDRESS: temporal.settings.address,
    TEMPORAL_NAMESPACE: temporal.settings.namespace,
  });
  const argsOf = (part: Part) =>
    part === 'worker'
      ? ['worker']
      : [...(part === 'api' ? ['serve'] : ['gateway', '--data', join(root, part)]), '--port', '0'];

  return {
    remoteLine,
    tokens,
    url,
    as: (name: string) => new ApiClient({ url: url('api'), token: tokens[name] }),
    async migrate(version: Version) {
      const { code, stderr, json } = await changeover(['migrate', '--json'], { main: mains[version], env: envOf() });
      if (code !== 0) throw new Error(`The migration failed: ${stderr}`);
      tokens.root ??= json.token;
    },
    async start(version: Version, ...parts: Part[]) {
      const starts = parts.map(async (part) => {
        const where = { main: mains[version], env: envOf(part) };
        const started = await startProcess(/is running(?: at (\S+))?\./, argsOf(part), where);
        running.set(part, started);
        closers.push(() => started.stop('SIGKILL'));
      });
      // If one fails, the others must still be known, to be stopped.
      await Promise.allSettled(starts);
      await Promise.all(starts);
    },
    stop: (...parts: Part[]) => Promise.all(parts.map(async (part) => running.get(part)?.stop())),
    /** For what the API does not list. */
    async query(statement: string) {
      const db = new pg.Client(databaseUrl);
      await db.connect();
      return (await db.query(statement).finally(() => db.end())).rows;
    },
    /** The files that wait in a gateway's spool. */
    spool: (part: Part) => globSync('spool/*.json', { cwd: join(root, part), absolute: true }),
  };
}
