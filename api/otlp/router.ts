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

type Admitted = Response<unknown, { caller: Identity }>;

/** OTLP/HTTP. It checks tokens itself, because its errors have a format and statuses of their own. */
export function otlpRouter(db: Database): Router {
  const router = Router();
  const inTurn = queue();
  const takeRoom = admissionControl(MAX_EXPORT_BYTES);

  async function admit(request: Request, response: Admitted, next: NextFunction): Promise<void> {
    response.locals.caller = requirePermission(await authenticateBearer(db, request), 'send');
    if (![JSON_TYPE, PROTOBUF_TYPE].includes(typeOf(request)))
      throw new HttpError(415, `The content type must be ${PROTOBUF_TYPE} or ${JSON_TYPE}.`);
    takeRoom(request, response);
    next();
  }

  for (const { path, signal, rejectedField } of OTLP_SIGNALS) {
    const answer = async (request: Request, response: Admitted): Promise<void> => {
      const bytes = Buffer.isBuffer(request.body) ? request.body : Buffer.alloc(0);
      const problems = await inTurn(() =>
        receiveExport(
          db,
          parseExport(signal, bytes, typeOf(request) === JSON_TYPE),
          request.get('x-changeover-suite'),
          response.locals.caller.suites,
        ),
      );
      const said = partialSuccessOf(problems);
      const partialSuccess = said && { [rejectedField]: String(said.rejected), errorMessage: said.errorMessage };
      reply(request, response, `${signal}Reply`, { partialSuccess });
    };
    router.post(path, admit, express.raw({ type: () => true, limit: MAX_EXPORT_BYTES }), answer, answerError);
  }
  return router;
}

/** Writers take turns in the database anyway. Waiting here leaves the pool's connections to the rest of the API. */
function queue(): <T>(work: () => Promise<T>) => Promise<T> {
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

function typeOf(request: Request): string {
  return request.get('content-type')?.split(';')[0]?.trim().toLowerCase() ?? '';
}

function reply(request: Request, response: Response, type: OtlpReplyType, body: object): void {
  if (typeOf(request) === PROTOBUF_TYPE) response.type(PROTOBUF_TYPE).send(encodeReply(type, body));
  else response.json(body);
}

/** The `google.rpc.Code` for a status, where it is not INVALID_ARGUMENT. */
const CODES: Record<number, number> = { 401: 16, 403: 7, 413: 8, 429: 8, 503: 14 };

/** Exporters send again after a 503, and drop their data after a 500. */
function answerError(thrown: unknown, request: Request, response: Response, _next: NextFunction): void {
  const error =
    clientErrorStatus(thrown) === 413 ? new ExportTooLargeError(`${MAX_EXPORT_BYTES / 2 ** 20} MiB`) : thrown;
  const refused = clientErrorStatus(error);
  const status = error instanceof ExportTooLargeError ? 413 : (refused ?? 503);
  if (!refused) log.error({ path: request.path, error: errorMessage(error) }, 'an export could not be stored');
  const message = refused ? errorMessage(error) : 'The export could not be stored. Send it again.';
  reply(request, response.status(status), 'Status', { code: CODES[status] ?? 3, message });
}
