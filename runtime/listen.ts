import { once } from 'node:events';
import type { Server, ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { errorMessage, InputError } from '../util/errors.ts';

export interface ListenAddress {
  host: string;
  /** 0 picks a free one. */
  port: number;
}

/** This is longer than load balancers usually keep an idle connection, so that they never reuse a closed one. */
const KEEP_ALIVE_MS = 75_000;

/** A server's open sockets, each with its responses that have not ended. */
type Connections = Map<Socket, Set<ServerResponse>>;

const listening = new Map<Server, Connections>();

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
  listening.set(server, trackConnections(server));
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** Responses are kept by socket, since a pipelined one emits no `close` event when its connection drops. */
function trackConnections(server: Server): Connections {
  const connections: Connections = new Map();
  server.on('connection', (socket: Socket) => {
    connections.set(socket, new Set());
    socket.once('close', () => connections.delete(socket));
  });
  server.prependListener('request', ({ socket }, response: ServerResponse) => {
    const responses = connections.get(socket)?.add(response);
    response.on('close', () => responses?.delete(response));
  });
  return connections;
}

/** Makes every reply from now on say `Connection: close`, so that no client reuses a connection that is about to close. */
export function stopKeepingAlive(servers: Iterable<Server> = listening.keys()): void {
  for (const server of servers) {
    server.prependListener('request', (_request, response: ServerResponse) => closeAfter(response));
    for (const responses of listening.get(server)?.values() ?? []) responses.forEach(closeAfter);
  }
}

function closeAfter(response: ServerResponse): void {
  if (!response.headersSent) response.setHeader('Connection', 'close');
}

/** Stops listening, and gives open requests some time to finish. */
export async function closeServer(server: Server, graceMs: number): Promise<void> {
  stopKeepingAlive([server]);
  const closingIdle = setInterval(() => {
    server.closeIdleConnections();
    // Node does not treat a connection as idle if it has never sent anything, such as a browser's spare one.
    for (const socket of listening.get(server)?.keys() ?? []) if (socket.bytesRead === 0) socket.destroy();
  }, 50);
  const forceClose = setTimeout(() => server.closeAllConnections(), graceMs);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(closingIdle);
  clearTimeout(forceClose);
  listening.delete(server);
}
