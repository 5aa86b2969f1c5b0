import express, { type Request, type RequestHandler, type Response } from 'express';
import type { Identity } from '../../store/access/tokens.ts';
import { Capacity } from '../../util/capacity.ts';
import { exceededJsonLimit } from '../../util/json.ts';
import { type Endpoint, HttpError } from './endpoint.ts';

/** The limits on requests in flight, for each caller at each endpoint of each process. */
const MAX_IN_FLIGHT = { requests: 1000, bytes: 2 ** 30 };

/**
 * Returns a function that reserves capacity for a request's body before it is read, and releases it when the response
 * closes. It throws a 429 if the caller has none left. A body of unknown size counts as `limit` bytes.
 */
export function admissionControl(limit: number): (request: Request, response: Response) => void {
  const capacities = new Map<string, Capacity>();
  return ({ headers }, response) => {
    // If the caller disconnected during authentication, `close` has already fired, and the capacity would never be
    // released.
    if (response.closed) throw new HttpError(400, 'The caller left.');
    const { name } = response.locals.caller as Identity;
    const capacity = capacities.get(name) ?? new Capacity(MAX_IN_FLIGHT.requests, MAX_IN_FLIGHT.bytes);
    capacities.set(name, capacity);
    const sizeUnknown = headers['content-encoding'] ?? headers['transfer-encoding'];
    const size = sizeUnknown ? limit : Math.min(Number(headers['content-length'] ?? 0), limit);
    if (!capacity.tryAcquire(size)) {
      response.set('retry-after', '1');
      throw new HttpError(429, 'You have too many requests under way. Send this one again when one has ended.');
    }
    response.once('close', () => capacity.release(size));
  };
}

/** Admits a request, and reads its JSON within the limits. */
export function readBody({ maxBody = '1mb' }: Endpoint): RequestHandler {
  const megabytes = Number.parseInt(maxBody, 10);
  const limit = megabytes * 2 ** 20;
  // For a compressed body, the limit applies to its decompressed size.
  const readText = express.text({ limit, type: () => true });
  const admit = admissionControl(limit);

  return async (request, response, next) => {
    admit(request, response);
    const error = await new Promise<unknown>((resolve) => readText(request, response, resolve));
    if ((error as HttpError | undefined)?.status === 413)
      throw new HttpError(413, `The body is over ${megabytes} MB. Send less at a time.`);
    if (!error) request.body = parseBody(request);
    next(error);
  };
}

function parseBody({ body }: Request): unknown {
  if (typeof body !== 'string' || body === '') return undefined;
  const excess = exceededJsonLimit(body);
  if (excess) throw new HttpError(413, `The body ${excess}.`);
  try {
    return JSON.parse(body);
  } catch {
    // JSON.parse's own message quotes the body, which may be a customer's text.
    throw new HttpError(400, 'The body is not valid JSON.');
  }
}
