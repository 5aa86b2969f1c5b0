import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { InputError, messageOf } from '../models/errors.ts';

export interface Address {
  host: string;
  /** 0 picks a free one. */
  port: number;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|::1|127(\.\d+){3})$/.test(host);
}

/** Returns the server's URL. `option` is the command-line option that picks another port. */
export async function listen(server: Server, { host, port }: Address, option: string): Promise<string> {
  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    throw new InputError(
      taken
        ? `Port ${port} is taken. Stop what is using it, or choose another with ${option}.`
        : `Cannot listen on ${host} port ${port}: ${messageOf(error)}. Check --host and ${option}.`,
    );
  }
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** Stops listening, and gives open requests some time to finish. */
export async function close(server: Server, graceMs: number): Promise<void> {
  const idle = setInterval(() => server.closeIdleConnections(), 50);
  const late = setTimeout(() => server.closeAllConnections(), graceMs);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(late);
}
