import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** A TCP proxy, so that one test can lose a shared server while others keep it. `target` is a host and a port. */
export async function proxyTo(target: string) {
  const open = new Set<Socket>();
  let isCut = false;
  let turnedAway = 0;
  const server = createServer((client) => {
    if (isCut) {
      turnedAway++;
      return void client.destroy();
    }
    const { hostname, port } = new URL(`tcp://${target}`);
    const upstream = connect(Number(port), hostname);
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      open.add(from);
      from.on('error', () => {}).pipe(to);
      from.on('close', () => {
        open.delete(from);
        to.destroy();
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => {
    isCut = true;
    for (const socket of open) socket.destroy();
  };
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    turnedAway: () => turnedAway,
    cut,
    /** As in a failover: the connections that are open stay open and carry nothing more, and new ones work. */
    freeze() {
      for (const socket of open) socket.unpipe().pause();
    },
    /** Accepts connections again. `movedTo` is for a server that has restarted at another address. */
    restore(movedTo = target) {
      [isCut, target] = [false, movedTo];
    },
    close: async () => {
      cut();
      await once(server.close(), 'close');
    },
  };
}
