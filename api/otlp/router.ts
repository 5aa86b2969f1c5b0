import express, { type NextFunction, type Request, type Response, Router } from 'express';
import { z } from 'zod';
import type { Identity } from '../../store/access/tokens.ts';
import type { Database } from '../../store/database.ts';
import { log } from '../../telemetry/log.ts';
import { partialSuccessOf } from '../../traffic/otlp/ingest/problems.ts';
import { ExportTooLargeError, MAX_EXPORT_BYTES } from '../../traffic/otlp/limits.ts';
import { encodeReply, type OtlpReplyType } from '../../traffic/otlp/protobuf.ts';
import { parseExport } from '../../traffic/otlp/request.ts';
import { errorMessage } from '../../util/errors.ts';
import { authenticateBearer } from '../access/authenticate.ts';
import { requirePermission } from '../access/roles.ts';
import { admissionControl } from '../http/body.ts';
import { HttpError } from '../http/endpoint.ts';
import { clientErrorStatus } from '../http/errors.ts';
import { receiveExport } from './receive.ts';

const [JSON_TYPE, PROTOBUF_TYPE] = ['application/json', 'application/x-protobuf'];
const MAX_WAITING = 32;

export const OTLP_SIGNALS = [
  { path: '/v1/traces', signal: 'Traces', records: 'spans', rejectedField: 'rejectedSpans' },
  { path: '/v1/logs', signal: 'Logs', records: 'log records', rejectedField: 'rejectedLogRecords' },
] as const;

/** The JSON form of an export's reply. OTLP writes a 64-bit count as a string. */
export function otlpReplySchema(rejectedField: string): z.ZodType {
  return z.object({ partialSuccess: z.object({ [rejectedField]: z.string(), errorMessage: z.string() }).optional() });
}

/** The JSON form of `google.rpc.Status`, which is OTLP's error reply. */
export const OtlpStatus = z.object({ code: z.int(), message: z.string() }).meta({ id: 'OtlpStatus' });

type AuthenticatedResponse = Response<unknown, { caller: Identity }>;

/** The OTLP/HTTP routes. They are not `Endpoint`s, because OTLP has its own error format and statuses. */
export function otlpRouter(db: Database): Router {
  const router = Router();
  const enqueue = serialQueue();
  const reserveCapacity = admissionControl(MAX_EXPORT_BYTES);

  async function admit(request: Request, response: AuthenticatedResponse, next: NextFunction): Promise<void> {
    response.locals.caller = requirePermission(await authenticateBearer(db, request), 'send');
    if (![JSON_TYPE, PROTOBUF_TYPE].includes(contentTypeOf(request)))
      throw new HttpError(415, `The content type must be ${PROTOBUF_TYPE} or ${JSON_TYPE}.`);
    reserveCapacity(request, response);
    next();
  }

  for (const { path, signal, rejectedField } of OTLP_SIGNALS) {
    const handleExport = async (request: Request, response: AuthenticatedResponse): Promise<void> => {
      const bytes = Buffer.isBuffer(request.body) ? request.body : Buffer.alloc(0);
      const problems = await enqueue(() =>
        receiveExport(
          db,
          parseExport(signal, bytes, contentTypeOf(request) === JSON_TYPE),
          request.get('x-changeover-suite'),
          response.locals.caller.suites,
        ),
      );
      const partial = partialSuccessOf(problems);
      const partialSuccess = partial && {
        [rejectedField]: String(partial.rejected),
        errorMessage: partial.errorMessage,
      };
      reply(request, response, `${signal}Reply`, { partialSuccess });
    };
    router.post(path, admit, express.raw({ type: () => true, limit: MAX_EXPORT_BYTES }), handleExport, handleError);
  }
  return router;
}

/**
 * Runs exports one at a time. They would wait for each other in the database anyway, and waiting here leaves the pool's
 * connections to the rest of the API.
 */
function serialQueue(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  let waiting = 0;
  return (work) => {
    if (waiting >= MAX_WAITING) throw new HttpError(429, 'Too many exports are waiting. Send this one again.');
    waiting++;
    const result = last.then(work).finally(() => waiting--);
    last = result.catch(() => {});
    return result;
  };
}

function contentTypeOf(request: Request): string {
  return request.get('content-type')?.split(';')[0]?.trim().toLowerCase() ?? '';
}

function reply(request: Request, response: Response, type: OtlpReplyType, body: object): void {
  if (contentTypeOf(request) === PROTOBUF_TYPE) response.type(PROTOBUF_TYPE).send(encodeReply(type, body));
  else response.json(body);
}

/** The `google.rpc.Code` for a status, where it is not INVALID_ARGUMENT. */
const RPC_CODES: Record<number, number> = { 401: 16, 403: 7, 413: 8, 429: 8, 503: 14 };

/** Reports our own failures as 503, because exporters retry after a 503 but drop their data after a 500. */
function handleError(thrown: unknown, request: Request, response: Response, _next: NextFunction): void {
  const error =
    clientErrorStatus(thrown) === 413 ? new ExportTooLargeError(`${MAX_EXPORT_BYTES / 2 ** 20} MiB`) : thrown;
  const clientStatus = clientErrorStatus(error);
  const status = error instanceof ExportTooLargeError ? 413 : (clientStatus ?? 503);
  if (!clientStatus) log.error({ path: request.path, error: errorMessage(error) }, 'an export could not be stored');
  const message = clientStatus ? errorMessage(error) : 'The export could not be stored. Send it again.';
  reply(request, response.status(status), 'Status', { code: RPC_CODES[status] ?? 3, message });
}
