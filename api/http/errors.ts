import { setTimeout as sleep } from 'node:timers/promises';
import type { ErrorRequestHandler } from 'express';
import { sql } from 'kysely';
import { z } from 'zod';
import type { Database } from '../../store/database.ts';
import { log } from '../../telemetry/log.ts';
import { errorMessage, InputError } from '../../util/errors.ts';

const PROBE_TIMEOUT_MS = 2000;

// Express's own errors, such as a body that is too large, carry a status too.
const ClientError = z.object({ status: z.int().min(400).max(499) });

/** The 4xx status of an error that the caller caused, and undefined for any other error. */
export function clientErrorStatus(error: unknown): number | undefined {
  return error instanceof InputError ? 400 : ClientError.safeParse(error).data?.status;
}

export function errorHandler(db: Database): ErrorRequestHandler {
  return async (error: unknown, { method, path }, response, _next) => {
    const status = clientErrorStatus(error);
    if (!status) log.error({ method, path, error: errorMessage(error) }, 'a request failed');
    // Destroy the connection, so that a download which failed midway does not look complete.
    if (response.headersSent) response.destroy();
    else if (status) response.status(status).json({ error: errorMessage(error) });
    else if (await isDatabaseUp(db)) response.status(500).json({ error: 'The server failed. Its log has the cause.' });
    else
      response
        .status(503)
        .set('retry-after', '5')
        .json({ error: 'The server cannot reach PostgreSQL. Try again shortly.' });
  };
}

/**
 * A test query is more reliable than inspecting the error, since the driver reports a lost server in many ways, most
 * with no code.
 */
function isDatabaseUp(db: Database): Promise<boolean> {
  const answered = sql`select 1`.execute(db).then(
    () => true,
    () => false,
  );
  return Promise.race([answered, sleep(PROBE_TIMEOUT_MS, false, { ref: false })]);
}
