import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startServers } from '../../cli/stack/servers/index.ts';
import { changeover } from '../support/cli.ts';
import { descendants, startProcess, stillRunning } from '../support/processes.ts';
import { proxyTo } from '../support/proxy.ts';

/** In the order in which they come back. The gateway is first, since it must start without the others. */
export const PARTS = ['gateway', 'postgres', 'temporal', 'api', 'worker'] as const;
export type Part = (typeof PARTS)[number];

export interface Outage {
  part: Part;
  from: number;
  /** Infinity while it lasts. */
  to: number;
}

export type Stack = Awaited<ReturnType<typeof openStack>>;

const COMMANDS = { api: ['serve', '--port', '0'], worker: ['worker'], gateway: ['gateway', '--port', '0'] };
const PROGRAMS = { postgres: /^\S*\/postgres -D /, temporal: /^\S+ server start-dev / };

/** The five parts as processes of their own, each of which can be killed and started again. */
export async function openStack(variables: Record<string, string>) {
  const root = mkdtempSync(join(tmpdir(), 'changeover-chaos-'));
  const running = new Map<Part, { kill(): Promise<unknown>; stop(): Promise<unknown> }>();
  const urls: Partial<Record<Part, string>> = {};
  const outages: Outage[] = [];
  const logs: string[] = [];
  const crashes: string[] = [];
  // A server takes a new port each time, so the others know it by a proxy's.
  const proxies = { postgres: await proxyTo(''), temporal: await proxyTo('') };
  // Nothing that the developer's shell names may be reached.
  const env: NodeJS.ProcessEnv = {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    ...variables,
    CHANGEOVER_LOG: 'debug',
    TEMPORAL_ADDRESS: proxies.temporal.address,
  };

  async function startServer(part: keyof typeof PROGRAMS) {
    const dataDir = join(root, part);
    const [own, other] =
      part === 'postgres' ? ['DATABASE_URL', 'TEMPORAL_ADDRESS'] : ['TEMPORAL_ADDRESS', 'DATABASE_URL'];
    const only = { ...process.env, [own]: undefined, [other]: 'elsewhere' };
    const server = await startServers({ dataDir, say: console.log, env: only });
    if (part === 'temporal') proxies.temporal.restore(server.temporalAddress);
    else {
      const { host } = new URL(server.databaseUrl);
      proxies.postgres.restore(host);
      env.DATABASE_URL = server.databaseUrl.replace(host, proxies.postgres.address);
    }
    const [{ pid }] = stillRunning(descendants(process.pid)).filter(({ args }) => PROGRAMS[part].test(args));
    const stop = async () => {
      proxies[part].cut();
      await server.stop();
      logs.push(readFileSync(join(dataDir, `${part}.log`), 'utf8'));
    };
    const kill = async () => {
      for (const one of [pid, ...descendants(pid)]) killIfThere(one);
      await stop();
    };
    running.set(part, { kill, stop });
  }

  async function startCommand(part: keyof typeof COMMANDS) {
    const args = [...COMMANDS[part], ...(part === 'gateway' ? ['--data', join(root, part)] : [])];
    const started = await startProcess(/is running(?: at (\S+))?\./, args, { env });
    const kill = () => started.stop('SIGKILL');
    urls[part] = started.url;
    running.set(part, { kill, stop: kill });
    void started.ended.then(({ code, stdout, stderr }) => {
      logs.push(stdout, stderr);
      if (running.get(part)?.kill === kill) crashes.push(`${part} exited with ${code}: ${stderr.slice(-1000)}`);
    });
  }

  const take = (part: Part) => {
    const taken = running.get(part);
    running.delete(part);
    urls[part] = undefined;
    return taken;
  };

  return {
    root,
    env,
    urls,
    outages,
    /** Of each process that has ended. */
    logs,
    crashes,
    migrate: async (): Promise<string> => (await changeover(['migrate', '--json'], { env })).json.token,
    async start(...parts: Part[]) {
      const starts = parts.map(async (part) => {
        await (part === 'postgres' || part === 'temporal' ? startServer(part) : startCommand(part));
        for (const outage of outages) if (outage.part === part) outage.to = Math.min(outage.to, Date.now());
      });
      // All must have ended before anything is cleared away.
      await Promise.allSettled(starts);
      await Promise.all(starts);
    },
    async kill(part: Part) {
      outages.push({ part, from: Date.now(), to: Infinity });
      await take(part)?.kill();
    },
    async stop() {
      for (const part of PARTS.toReversed()) await take(part)?.stop();
      await Promise.all([proxies.postgres.close(), proxies.temporal.close()]);
      rmSync(root, { recursive: true, force: true });
    },
  };
}

/** Whether one of these parts was down at any time from `from` to `to`. */
export function wasDown(outages: Outage[], parts: Part[], from: number, to: number) {
  return outages.some((outage) => parts.includes(outage.part) && outage.from <= to && outage.to >= from);
}

/** A PostgreSQL backend may end by itself at any moment. */
function killIfThere(pid: number) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
