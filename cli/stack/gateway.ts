import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { ListenAddress } from '../../runtime/listen.ts';

export interface ForkedGateway {
  url: string;
  /** Resolves with a message for the user when the process has ended. */
  lost: Promise<string>;
  stop(): Promise<void>;
}

export async function forkGateway(
  databaseUrl: string,
  { host, port }: ListenAddress,
  dataDir: string,
): Promise<ForkedGateway> {
  const child = fork(new URL('gateway-child.js', import.meta.url), [host, String(port), dataDir], {
    env: { ...process.env, DATABASE_URL: databaseUrl },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const lost = once(child, 'exit').then(([code, signal]) => `The gateway stopped (${String(signal ?? code)}).`);
  const [url] = (await Promise.race([
    once(child, 'message'),
    lost.then((message) => Promise.reject(new Error(message))),
  ])) as [string];
  return {
    url,
    lost,
    async stop() {
      child.kill('SIGTERM');
      await lost;
    },
  };
}
