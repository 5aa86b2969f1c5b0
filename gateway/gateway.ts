import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type Address, close, listen } from '../runtime/listen.ts';
import type { Database } from '../store/database.ts';
import { log } from '../telemetry/log.ts';
import { serveChat } from './chat.ts';
import { errorBody, Refusal } from './errors.ts';
import { startRecorder } from './recorder.ts';
import { followRoutes } from './routing.ts';

const GRACE_MS = 30_000;

export interface Gateway {
  url: string;
  stop(): Promise<void>;
}

/** `dataDir` holds the last routes, for a restart while the database is away. */
export async function startGateway(db: Database, address: Address, dataDir: string): Promise<Gateway> {
  const routing = await followRoutes(db, dataDir);
  const recorder = startRecorder(db);

  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const endpoint = `${request.method} ${request.url?.split('?')[0]}`;
    if (endpoint === 'POST /v1/chat/completions') return serveChat(routing, recorder, request, response);
    if (endpoint !== 'GET /health')
      throw new Refusal(404, 'not_found', 'The gateway serves POST /v1/chat/completions.');
    const ready = routing.known() !== undefined;
    response.writeHead(ready ? 200 : 503, { 'content-type': 'application/json' }).end(JSON.stringify({ ready }));
  };
  // Idle connections outlast those of the usual load balancers, which would otherwise reuse a closed one.
  const server = createServer({ keepAliveTimeout: 75_000 }, (request, response) => {
    serve(request, response).catch((error: unknown) => refuse(request, response, error));
  });

  const stop = async (): Promise<void> => {
    await close(server, GRACE_MS);
    await Promise.all([routing.stop(), recorder.stop()]);
  };
  try {
    return { url: await listen(server, address, '--port'), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function refuse(request: IncomingMessage, response: ServerResponse, error: unknown): void {
  if (response.headersSent || response.destroyed) return void response.destroy();
  const { status, code, message } =
    error instanceof Refusal ? error : new Refusal(500, 'internal_error', 'The gateway failed.');
  // The name alone: a message could quote the request.
  if (status === 500)
    log.error({ error: error instanceof Error ? error.name : 'unknown' }, 'a request failed in the gateway');
  request.resume();
  response.writeHead(status, { 'content-type': 'application/json' }).end(errorBody(code, message));
}
