import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { collectDefaultMetrics } from 'prom-client';
import { hashToken } from '../store/access/tokens.ts';
import { onCall } from '../telemetry/calls.ts';
import { countCall, failingWork, registry } from '../telemetry/metrics.ts';
import { bearerToken } from '../util/bearer-token.ts';
import { failingLoops } from './background-loop.ts';
import { closeServer, isLoopback, type ListenAddress, listen } from './listen.ts';
import { checkReadiness, type ReadinessChecks } from './readiness.ts';

export interface Monitor {
  url: string;
  stop(): Promise<void>;
}

/** Serves health, readiness and metrics on a separate port, which keeps answering while the process stops. */
export async function startMonitor(
  address: ListenAddress,
  checks: () => ReadinessChecks,
  token: string | undefined,
): Promise<Monitor> {
  const mayRead = ({ headers }: IncomingMessage): boolean =>
    token ? hashToken(bearerToken(headers.authorization)) === hashToken(token) : isLoopback(address.host);

  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    switch (request.url?.split('?', 1)[0]) {
      case '/health':
        return sendJson(response, 200, { ok: true });
      case '/ready': {
        const state = await checkReadiness(checks());
        return sendJson(response, state.ready ? 200 : 503, state);
      }
      case '/metrics': {
        if (!mayRead(request))
          return sendJson(response, 401, {
            error: 'Set CHANGEOVER_METRICS_TOKEN on this process, and send it as "Authorization: Bearer TOKEN".',
          });
        for (const [work, fails] of failingLoops) failingWork.set({ work }, Number(fails));
        const text = await registry.metrics();
        return void response.writeHead(200, { 'content-type': registry.contentType }).end(text);
      }
      default:
        return sendJson(response, 404, { error: 'This port serves /health, /ready and /metrics.' });
    }
  };

  const server = createServer((request, response) => void serve(request, response).catch(() => response.destroy()));
  const url = await listen(server, address, '--monitor-port');
  collectDefaultMetrics({ register: registry });
  onCall(countCall);
  return { url, stop: () => closeServer(server, 0) };
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}
