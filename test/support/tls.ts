import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createServer } from 'node:tls';

const SERVER_NAME = 'temporal.test';

/** An authority, and the certificates that it has signed for a server and a client. */
export function certificates(serverName = SERVER_NAME) {
  const folder = mkdtempSync(join(tmpdir(), 'changeover-tls-'));
  const make = (name: string, more = '') => {
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`;
    execFileSync('openssl', args.trim().split(' '), { cwd: folder, stdio: 'pipe' });
  };
  const signed = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE';
  make('ca');
  make('server', `${signed} -addext subjectAltName=DNS:${serverName}`);
  make('client', signed);
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  return {
    server: { ca: read('ca.pem'), cert: read('server.pem'), key: read('server.key') },
    trusting: { TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(folder, 'ca.pem'), TEMPORAL_TLS_SERVER_NAME: serverName },
    identified: {
      TEMPORAL_TLS_CLIENT_CERT_PATH: join(folder, 'client.pem'),
      TEMPORAL_TLS_CLIENT_KEY_DATA: read('client.key'),
    },
    remove: () => rmSync(folder, { recursive: true }),
  };
}

/** Terminates TLS in front of a plain gRPC server, and accepts only clients that have a certificate. */
export async function mutualTlsProxy(target: string, identity: object) {
  const { hostname, port } = new URL(`tcp://${target}`);
  const open = new Set<Socket>();
  const server = createServer({ ...identity, requestCert: true, ALPNProtocols: ['h2'] }, (client) => {
    const upstream = connect(Number(port), hostname).setNoDelay();
    open.add(client.setNoDelay());
    client.on('error', () => {}).on('close', () => upstream.destroy());
    upstream.on('error', () => {}).on('close', () => client.destroy());
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      for (const socket of open) socket.destroy();
      await once(server.close(), 'close');
    },
  };
}
