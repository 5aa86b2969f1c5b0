import { type NextFunction, type Request, type Response, Router } from 'express';
import { checkReadiness, type ReadinessChecks } from '../../runtime/readiness.ts';
import { controlPool, type Database, ping } from '../../store/database.ts';
import { apiRequests, statusClass } from '../../telemetry/metrics.ts';
import type { ApiServices } from './endpoint.ts';

/** Readiness does not depend on Temporal, because an abort must be able to reach the API while Temporal is down. */
export function apiReadinessChecks(db: Database): ReadinessChecks {
  return { database: () => ping(controlPool(db)) };
}

/** Mount this first, so that it needs no token and counts every request. */
export function healthRouter({ db }: ApiServices): Router {
  return Router()
    .use(countRequest)
    .get('/api/health', (_request, response) => void response.json({ ok: true }))
    .get('/api/ready', async (_request, response) => {
      const state = await checkReadiness(apiReadinessChecks(db));
      response.status(state.ready ? 200 : 503).json(state);
    });
}

function countRequest(request: Request, response: Response, next: NextFunction): void {
  const end = apiRequests.startTimer();
  response.once('finish', () => {
    // Label by the route's pattern and not by the path, which can contain an id or a secret.
    const route = (request.route as { path: string | string[] } | undefined)?.path;
    end({ route: route ? `${request.method} ${String(route)}` : 'other', status: statusClass(response.statusCode) });
  });
  next();
}
