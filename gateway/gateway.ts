import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { MODEL_APIS } from '../providers/wires/apis.ts';
import { WIRES } from '../providers/wires/index.ts';
import { closeServer, type ListenAddress, listen } from '../runtime/listen.ts';
import { checkReadiness, type ReadinessChecks } from '../runtime/readiness.ts';
import { openDatabase } from '../store/database.ts';
import { log } from '../telemetry/log.ts';
import { gatewayRefusals } from '../telemetry/metrics.ts';
import { errorBody, GatewayError } from './errors.ts';
import { startRecorder } from './recorder/recorder.ts';
import { ResponseChains } from './response-chains.ts';
import { startRouteCache } from './route-cache.ts';
import { authorise, type GatewayServices, serveModelRequest } from './serve.ts';

const GRACE_SECONDS = 30;
const SPOOL_MB = 1024;
const LONGEST_REPLY_MS = 3_600_000;
const QUERY_TIMEOUT_MS = 5000;

const MODEL_ENDPOINTS = new Map(MODEL_APIS.map((api) => [`POST /v1/${WIRES[api].path}`, api]));

export interface GatewayOptions extends ListenAddress {
  databaseUrl: string;
  /** Holds the last routes, and the conversations that wait for the database. */
  dataDir: string;
  spoolMb?: number;
  /** How long open requests may take to finish when it stops. */
  graceSeconds?: number;
  /** How long a provider may go on sending one reply. */
  longestReplyMs?: number;
}

export interface Gateway {
  url: string;
  needs: ReadinessChecks;
  stop(): Promise<void>;
}

export async function startGateway({
  databaseUrl,
  dataDir,
  spoolMb = SPOOL_MB,
  graceSeconds = GRACE_SECONDS,
  longestReplyMs = LONGEST_REPLY_MS,
  ...address
}: GatewayOptions): Promise<Gateway> {
  const db = openDatabase(databaseUrl, QUERY_TIMEOUT_MS);
  const recorder = startRecorder({ databaseUrl, dataDir, spoolBytes: spoolMb * 2 ** 20 });
  const routeCache = await startRouteCache(db, dataDir, recorder.configure);
  await recorder.started;
  const services = { routeCache, recorder, chains: new ResponseChains(db), longestReplyMs };

  const server = createServer((request, response) => {
    dispatch(services, request, response).catch((error: unknown) => sendError(request, response, error));
  });
  const stop = async (): Promise<void> => {
    await closeServer(server, graceSeconds * 1000);
    await Promise.all([routeCache.stop(), recorder.stop()]);
    await db.destroy();
  };
  try {
    return { url: await listen(server, address, '--port'), needs: readinessChecks(services), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** The database is not checked, since the gateway serves without it. */
function readinessChecks({ routeCache }: GatewayServices): ReadinessChecks {
  return { routes: () => routeCache.ready() };
}

async function dispatch(services: GatewayServices, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const endpoint = `${request.method} ${request.url?.split('?', 1)[0]}`;
  const api = MODEL_ENDPOINTS.get(endpoint);
  if (api) return serveModelRequest(services, api, request, response);
  switch (endpoint) {
    case 'GET /v1/models': {
      const suites = [...(await authorise(services, request)).routes.keys()];
      return sendJson(response, 200, {
        object: 'list',
        data: suites.map((id) => ({ id, object: 'model', created: 0, owned_by: 'changeover' })),
      });
    }
    case 'GET /health':
      return sendJson(response, services.routeCache.ready() ? 200 : 503, { ready: services.routeCache.ready() });
    case 'GET /ready': {
      const state = await checkReadiness(readinessChecks(services));
      return sendJson(response, state.ready ? 200 : 503, state);
    }
    default:
      throw new GatewayError(
        404,
        'not_found',
        'The gateway serves POST /v1/chat/completions and /v1/responses, over HTTP. Send anything else to the provider.',
      );
  }
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function sendError(request: IncomingMessage, response: ServerResponse, error: unknown): void {
  const { status, code, message } =
    error instanceof GatewayError ? error : new GatewayError(500, 'internal_error', 'The gateway failed.');
  gatewayRefusals.inc({ code });
  // Log only the error's name, since its message could quote the request.
  if (status === 500 && !request.errored)
    log.error({ error: error instanceof Error ? error.name : 'unknown' }, 'a request failed in the gateway');
  if (response.writableEnded) return;
  if (response.headersSent) return void response.destroy();
  request.resume();
  sendJson(response, status, { error: errorBody(code, message) });
}
