// The least that a gateway can do: no key, no parsing, no redaction and no storage.
import { createServer } from 'node:http';
import { Pool } from 'undici';

const [port, upstream = ''] = process.argv.slice(2);
const pool = new Pool(new URL(upstream).origin);

createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.on('end', () => {
    const options = {
      path: request.url ?? '/',
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: Buffer.concat(chunks),
    };
    pool.stream(
      options,
      ({ statusCode, headers }) => response.writeHead(statusCode, { 'content-type': String(headers['content-type']) }),
      () => {},
    );
  });
}).listen({ host: '127.0.0.1', port: Number(port), backlog: 4096 });
