import express, { type Request, type RequestHandler, type Response } from 'express';
import { Allowance } from '../models/allowance.ts';
import { excessIn } from '../models/json.ts';
import type { Identity } from '../store/tokens.ts';
import { type Endpoint, HttpError } from './endpoint.ts';

/** For one caller at one endpoint of one process. A gzipped body has no size until it is read, so requests are counted. */
const MAX_AT_ONCE = { usual: 1000, large: 32 };

/** Admits a request, and reads its JSON within the limits. */
export function readBody({ maxBody }: Endpoint): RequestHandler {
  const limit = maxBody ?? '1mb';
  const most = maxBody ? MAX_AT_ONCE.large : MAX_AT_ONCE.usual;
  // The limit is on what it inflates to.
  const readText = express.text({ limit, type: () => true });
  const allowances = new Map<string, Allowance>();

  function admit(response: Response): void {
    const { name } = response.locals.caller as Identity;
    const allowance = allowances.get(name) ?? new Allowance(most);
    allowances.set(name, allowance);
    // A caller who left during sign-in has had its last `close`, so its place would never come back.
    if (response.closed) throw new HttpError(400, 'The caller left.');
    if (!allowance.take()) {
      response.set('retry-after', '1');
      throw new HttpError(429, `You have ${most} such requests under way. Send this one again when one has ended.`);
    }
    response.once('close', () => allowance.giveBack());
  }

  return async (request, response, next) => {
    admit(response);
    const error = await new Promise<unknown>((resolve) => readText(request, response, resolve));
    if ((error as HttpError | undefined)?.status === 413)
      throw new HttpError(413, `The body is over ${limit.replace('mb', ' MB')}. Send less at a time.`);
    if (!error) request.body = jsonIn(request);
    next(error);
  };
}

function jsonIn({ body }: Request): unknown {
  if (typeof body !== 'string' || body === '') return undefined;
  const excess = excessIn(body);
  if (excess) throw new HttpError(413, `The body ${excess}.`);
  try {
    return JSON.parse(body);
  } catch {
    // The engine's own message quotes the text, which may be a customer's.
    throw new HttpError(400, 'The body is not valid JSON.');
  }
}
