import {
  CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  PostgresDialect,
  PostgresDriver,
  type TransactionSettings,
} from 'kysely';
import type pg from 'pg';

/**
 * PostgreSQL ends a transaction that is idle for this long, which frees the locks of a host that has died. A
 * transaction that does slow work between its queries must raise the limit.
 */
const IDLE_IN_TRANSACTION = '30s';

/** Node's codes for a certificate that leads to no trusted authority. */
const UNTRUSTED = /^(DEPTH_ZERO_SELF_SIGNED_CERT|SELF_SIGNED_CERT_IN_CHAIN|UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)_)/;

export function dialectFor(pool: pg.Pool): Dialect {
  return Object.assign(new PostgresDialect({ pool }), { createDriver: () => new Driver({ pool }) });
}

/** Sets nothing on a session, because behind PgBouncer each transaction may run in a different one. */
class Driver extends PostgresDriver {
  override async acquireConnection(): Promise<DatabaseConnection> {
    try {
      return await super.acquireConnection();
    } catch (error) {
      throw explainCertificateError(error as NodeJS.ErrnoException);
    }
  }

  override async beginTransaction(
    connection: DatabaseConnection,
    { isolationLevel, accessMode }: TransactionSettings,
  ): Promise<void> {
    const begin = `begin ${isolationLevel ? `isolation level ${isolationLevel}` : ''} ${accessMode ?? ''}`;
    // Both statements go in one round trip.
    await connection.executeQuery(
      CompiledQuery.raw(`${begin}; set local idle_in_transaction_session_timeout = '${IDLE_IN_TRANSACTION}'`),
    );
  }
}

/** A URL that works in psql can fail here, because pg verifies the certificate with `sslmode=require` too. */
function explainCertificateError(cause: NodeJS.ErrnoException): Error {
  if (UNTRUSTED.test(cause.code ?? ''))
    return new Error(
      `PostgreSQL's certificate is not from a trusted authority (${cause.message}), and sslmode=require verifies it too. Add sslrootcert=FILE to the database's URL, with the authority's PEM file`,
      { cause },
    );
  if (cause.code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return new Error(
      `PostgreSQL's certificate is for another host (${cause.message}). Connect by a name in it, or verify only the authority with uselibpqcompat=true&sslmode=verify-ca&sslrootcert=FILE`,
      { cause },
    );
  return cause;
}
