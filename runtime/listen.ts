import { once } from 'node:events';
import type { Server, ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { errorMessage, InputError } from '../util/errors.ts';

export interface ListenAddress {
  host: string;
  /** 0 picks a free one. */
  port: number;
}

/** Idle connections outlast those of the usual load balancers, which would otherwise reuse a closed one. */
const KEEP_ALIVE_MS = 75_000;

/** Node keeps the reply that is under way on its socket, which saves keeping a list of them for each request. */
type Connection = Socket & { _httpMessage?: ServerResponse | null };

const listening = new Map<Server, Set<Connection>>();

export function isLoopback(host: string): boolean {
  return /^(localhost|::1|127(\.\d+){3})$/.test(host);
}

/** Returns the server's URL. `option` is the command-line option that picks another port. */
export async function listen(server: Server, { host, port }: ListenAddress, option: string): Promise<string> {
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    throw new InputError(
      taken
        ? `Port ${port} is taken. Stop what is using it, or choose another with ${option}.`
        : `Cannot listen on ${host} port ${port}: ${errorMessage(error)}. Check --host and ${option}.`,
    );
  }
  const open = new Set<Connection>();
  server.on('connection', (socket: Socket) => open.add(socket.once('close', () => open.delete(socket))));
  listening.set(server, open);
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** From now on each reply says `Connection: close`, so that a client leaves before its connection is closed under it. */
export function stopKeepingAlive(servers: Iterable<Server> = listening.keys()): void {
  const last = (response: ServerResponse): void => void (response.shouldKeepAlive = false);
  for (const server of servers) {
    server.prependListener('request', (_request, response: ServerResponse) => last(response));
    for (const { _httpMessage: response } of listening.get(server) ?? [])
      if (response && !response.headersSent) last(response);
  }
}

/** Stops listening, and gives open requests some time to finish. */
export async function closeServer(server: Server, graceMs: number): Promise<void> {
  stopKeepingAlive([server]);
  const idle = setInterval(() => {
    server.closeIdleConnections();
    // Node does not count as idle one that has yet to send anything, such as a browser's spare.
    for (const socket of listening.get(server) ?? []) if (socket.bytesRead === 0) socket.destroy();
  }, 50);
  const late = setTimeout(() => server.closeAllConnections(), graceMs);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(late);
  listening.delete(server);
}
