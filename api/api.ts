import { createServer } from 'node:http';
import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import { z } from 'zod';
import { forbidden } from '../evals/rollout.ts';
import { InputError, messageOf } from '../models/errors.ts';
import { type Address, close, listen } from '../runtime/listen.ts';
import type { Database } from '../store/database.ts';
import { bearerToken, type Identity, identify } from '../store/tokens.ts';
import { log } from '../telemetry/log.ts';
import type { TemporalSettings } from '../temporal-config/connection.ts';
import { readBody } from './body.ts';
import { FEED_PATH, serveFeed } from './calendar.ts';
import { startDispatcher } from './dispatcher.ts';
import { HttpError, type Services } from './endpoint.ts';
import { endpoints } from './endpoints.ts';
import { healthRouter } from './health.ts';
import { otlpRouter } from './traffic/otlp/router.ts';
import { startRetention } from './traffic/retention.ts';

const GRACE_MS = 2000;

export interface Api {
  url: string;
  stop(): Promise<void>;
}

export async function startApi(db: Database, temporal: TemporalSettings, address: Address): Promise<Api> {
  const dispatcher = startDispatcher(db, temporal);
  const retention = startRetention(db);
  const server = createServer(appOf({ db, ...dispatcher }));
  const stop = async (): Promise<void> => {
    await close(server, GRACE_MS);
    await Promise.all([dispatcher.stop(), retention.stop()]);
  };
  try {
    return { url: await listen(server, address, '--port'), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function appOf(services: Services): Express {
  const app = express().disable('x-powered-by');
  app.use(healthRouter(services));
  app.use(otlpRouter(services.db));
  app.get(FEED_PATH, serveFeed(services.db));

  app.use(async (request, response: Response<unknown, Locals>, next) => {
    const caller = await identify(services.db, bearerToken(request.headers.authorization));
    if (!caller) throw new HttpError(401, 'The token is missing or unknown. Send it as "Authorization: Bearer TOKEN".');
    response.locals.caller = caller;
    next();
  });

  for (const route of endpoints) {
    app[route.method](
      route.path,
      (_request: Request, response: Response<unknown, Locals>, next: NextFunction) => {
        const refusal = forbidden(response.locals.caller.role, route.action);
        next(refusal && new HttpError(403, refusal));
      },
      readBody(route),
      async (request: Request, response: Response<unknown, Locals>) => {
        const call = { ...services, caller: response.locals.caller, id: String(request.params.id) };
        const { status = 200, body } = await route.handle(call, route.method === 'get' ? request.query : request.body);
        response.status(status).json(body);
      },
    );
  }

  app.use(({ method, path }) => {
    throw new HttpError(404, `There is no ${method} ${path}. /api/openapi.json lists what there is.`);
  });
  app.use(answerError);
  return app;
}

interface Locals {
  caller: Identity;
}

// Express's own errors, such as a body that is too large, carry a status too.
const ClientError = z.object({ status: z.int().min(400).max(499) });

function answerError(error: unknown, { method, path }: Request, response: Response, _next: NextFunction): void {
  const status = error instanceof InputError ? 400 : ClientError.safeParse(error).data?.status;
  if (!status) log.error({ method, path, error: messageOf(error) }, 'a request failed');
  response
    .status(status ?? 500)
    .json({ error: status ? messageOf(error) : 'The server failed. Its log has the cause.' });
}
