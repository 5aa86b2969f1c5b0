import express, { type Request, type RequestHandler, type Response } from 'express';
import type { Identity } from '../../store/access/tokens.ts';
import { Capacity } from '../../util/capacity.ts';
import { exceededJsonLimit } from '../../util/json.ts';
import { type Endpoint, HttpError } from './endpoint.ts';

/** For one caller at one endpoint of one process. */
const MAX_AT_ONCE = { requests: 1000, bytes: 2 ** 30 };

/** Takes room for a body of up to `limit` bytes before it is read, until the response closes. Throws if there is none. */
export function admissionControl(limit: number): (request: Request, response: Response) => void {
  const allowances = new Map<string, Capacity>();
  return ({ headers }, response) => {
    // A caller who left during sign-in has had its last `close`, so its room would never come back.
    if (response.closed) throw new HttpError(400, 'The caller left.');
    const { name } = response.locals.caller as Identity;
    const allowance = allowances.get(name) ?? new Capacity(MAX_AT_ONCE.requests, MAX_AT_ONCE.bytes);
    allowances.set(name, allowance);
    const sizeUnknown = headers['content-encoding'] ?? headers['transfer-encoding'];
    const size = sizeUnknown ? limit : Math.min(Number(headers['content-length'] ?? 0), limit);
    if (!allowance.tryAcquire(size)) {
      response.set('retry-after', '1');
      throw new HttpError(429, 'You have too many requests under way. Send this one again when one has ended.');
    }
    response.once('close', () => allowance.release(size));
  };
}

/** Admits a request, and reads its JSON within the limits. */
export function readBody({ maxBody = '1mb' }: Endpoint): RequestHandler {
  const megabytes = Number.parseInt(maxBody, 10);
  const limit = megabytes * 2 ** 20;
  // The limit is on what it inflates to.
  const readText = express.text({ limit, type: () => true });
  const admit = admissionControl(limit);

  return async (request, response, next) => {
    admit(request, response);
    const error = await new Promise<unknown>((resolve) => readText(request, response, resolve));
    if ((error as HttpError | undefined)?.status === 413)
      throw new HttpError(413, `The body is over ${megabytes} MB. Send less at a time.`);
    if (!error) request.body = jsonIn(request);
    next(error);
  };
}

function jsonIn({ body }: Request): unknown {
  if (typeof body !== 'string' || body === '') return undefined;
  const excess = exceededJsonLimit(body);
  if (excess) throw new HttpError(413, `The body ${excess}.`);
  try {
    return JSON.parse(body);
  } catch {
    // The engine's own message quotes the text, which may be a customer's.
    throw new HttpError(400, 'The body is not valid JSON.');
  }
}
