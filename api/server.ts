import { createServer } from 'node:http';
import { pipeline } from 'node:stream/promises';
import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import { closeServer, type ListenAddress, listen } from '../runtime/listen.ts';
import { startRetention } from '../runtime/retention.ts';
import { watchSchema } from '../runtime/watch-schema.ts';
import type { Identity } from '../store/access/tokens.ts';
import { controlPool, type Database } from '../store/database.ts';
import type { TemporalSettings } from '../temporal-config/connection.ts';
import { authenticate } from './access/authenticate.ts';
import { oidcRouter } from './access/oidc.ts';
import { requirePermission } from './access/roles.ts';
import { sessionRouter } from './access/session.ts';
import { type AccessSettings, accessSettings } from './access/settings.ts';
import { endpoints } from './endpoints.ts';
import { readBody } from './http/body.ts';
import { dashboardRouter, securityHeaders } from './http/dashboard.ts';
import { type ApiServices, HttpError } from './http/endpoint.ts';
import { errorHandler } from './http/errors.ts';
import { healthRouter } from './http/health.ts';
import { CALENDAR_FEED_PATH, serveCalendarFeed } from './models/calendar.ts';
import { otlpRouter } from './otlp/router.ts';
import { startDispatcher } from './temporal/dispatcher.ts';

/** A decision may take 3 s to ask whether the baseline is still served, and then waits 10 s for its answer. */
const GRACE_MS = 15_000;

export interface Api {
  url: string;
  stop(): Promise<void>;
}

export async function startApi(
  db: Database,
  temporal: TemporalSettings,
  address: ListenAddress,
  access: AccessSettings = accessSettings(process.env),
): Promise<Api> {
  const dispatcher = startDispatcher(controlPool(db), temporal);
  const retention = startRetention(db);
  const schema = watchSchema(db);
  const server = createServer(createApp({ db, ...dispatcher }, access));
  const stop = async (): Promise<void> => {
    await closeServer(server, GRACE_MS);
    await Promise.all([dispatcher.stop(), retention.stop(), schema.stop()]);
  };
  try {
    return { url: await listen(server, address, '--port'), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export function createApp(services: ApiServices, access: AccessSettings): Express {
  const { db } = services;
  const app = express().use(securityHeaders);
  app.use(healthRouter(services));
  app.use(otlpRouter(db));
  app.get(CALENDAR_FEED_PATH, serveCalendarFeed(db));
  app.use(dashboardRouter());
  app.use(sessionRouter(db, access), oidcRouter(db, access));

  for (const route of endpoints) {
    const own = { ...services, db: route.control ? controlPool(db) : db };
    app[route.method](
      route.path,
      async (request: Request, { locals }: Response<unknown, Locals>, next: NextFunction) => {
        locals.caller = requirePermission(await authenticate(own.db, access, request), route.action);
        next();
      },
      readBody(route),
      async (request: Request, response: Response<unknown, Locals>) => {
        const call = { ...own, caller: response.locals.caller, id: String(request.params.id) };
        const answer = await route.handle(call, route.method === 'get' ? request.query : request.body);
        if ('file' in answer) await pipeline(answer.content, response.attachment(answer.file));
        else response.status(answer.status ?? 200).json(answer.body);
      },
    );
  }

  app.use(async (request) => {
    await authenticate(db, access, request);
    const { method, path } = request;
    throw new HttpError(404, `There is no ${method} ${path}. /api/openapi.json lists what there is.`);
  });
  app.use(errorHandler(db));
  return app;
}

interface Locals {
  caller: Identity;
}
