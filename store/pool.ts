import pg from 'pg';
import { log } from '../telemetry/log.ts';

/** A day stays YYYY-MM-DD. As a Date it would be midnight in this process's time zone. */
const TYPES = new pg.TypeOverrides();
TYPES.setTypeParser(pg.types.builtins.DATE, String);

/** Frees the locks of a host that has died. A transaction that waits for more than the database must raise it. */
const IDLE_IN_TRANSACTION = '30s';

/** With `queryMs`, a database that has stopped answering is an error, and not a wait with no end. */
export function openPool(url: string, max: number, queryMs?: number): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    max,
    connectionTimeoutMillis: 5000,
    keepAlive: true,
    // The system's own is two hours.
    keepAliveInitialDelayMillis: 10_000,
    types: TYPES,
    Client: queryMs === undefined ? pg.Client : impatientClient(queryMs),
    // A statement, since PgBouncer turns away a connection that starts with this parameter. The pool awaits it.
    // oxlint-disable-next-line typescript/no-misused-promises
    onConnect: (client) => client.query(`set idle_in_transaction_session_timeout = '${IDLE_IN_TRANSACTION}'`),
  });
  // Unheard, the error of a dropped connection would end the process. A query that was using it still fails.
  pool.on('connect', (client) => client.on('error', () => {}));
  pool.on('error', ({ message }) => log.warn({ error: message }, 'lost a connection to PostgreSQL'));
  return pool;
}

/** pg's own `query_timeout` leaves the socket open, and the pool would hand out that dead connection first, every time. */
function impatientClient(queryMs: number): typeof pg.Client {
  return class extends pg.Client {
    override query = ((text: string, values?: unknown[]) => {
      const late = setTimeout(
        () => this.connection.stream.destroy(new Error(`PostgreSQL did not answer in ${queryMs / 1000} s`)),
        queryMs,
      );
      return super.query(text, values).finally(() => clearTimeout(late));
    }) as pg.Client['query'];
  };
}
