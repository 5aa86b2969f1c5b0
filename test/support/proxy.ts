import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** A TCP proxy that takes a shared server away from one test alone. `target` is a host and a port. */
export async function proxyTo(target: string) {
  const open = new Set<Socket>();
  let away = false;
  let turnedAway = 0;
  const server = createServer((near) => {
    if (away) {
      turnedAway++;
      return void near.destroy();
    }
    const { hostname, port } = new URL(`tcp://${target}`);
    const far = connect(Number(port), hostname);
    for (const [from, to] of [
      [near, far],
      [far, near],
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
    away = true;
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
    /** A server that has restarted may be at another address. */
    restore(movedTo = target) {
      [away, target] = [false, movedTo];
    },
    close: async () => {
      cut();
      await once(server.close(), 'close');
    },
  };
}
