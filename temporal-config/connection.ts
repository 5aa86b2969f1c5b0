import { readFileSync } from 'node:fs';
import type { TLSConfig } from '@temporalio/client';

export interface TemporalSettings {
  address: string;
  namespace: string;
  /** Turns TLS on, unless `tls` is false. */
  apiKey?: string;
  tls?: TLSConfig | boolean;
}

/** Reads the variables that Temporal's own CLI reads. Throws if one is set wrongly, and names it. */
export function temporalSettings(env: NodeJS.ProcessEnv = process.env): TemporalSettings {
  return {
    address: env.TEMPORAL_ADDRESS || '127.0.0.1:7233',
    namespace: env.TEMPORAL_NAMESPACE || 'default',
    apiKey: env.TEMPORAL_API_KEY || undefined,
    tls: tlsOf(env),
  };
}

function tlsOf(env: NodeJS.ProcessEnv): TemporalSettings['tls'] {
  const wanted = env.TEMPORAL_TLS?.toLowerCase();
  if (wanted === 'false' || wanted === '0') return false;
  if (wanted && wanted !== 'true' && wanted !== '1') throw new Error('TEMPORAL_TLS must be true or false.');
  const [crt, key, ca] = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map((name) =>
    pem(env, `TEMPORAL_TLS_${name}`),
  );
  if (!crt !== !key)
    throw new Error(
      `mTLS needs a certificate and its key. Set TEMPORAL_TLS_CLIENT_${crt ? 'KEY' : 'CERT'}_PATH as well.`,
    );
  const serverNameOverride = env.TEMPORAL_TLS_SERVER_NAME || undefined;
  if (!(wanted || crt || ca || serverNameOverride)) return undefined;
  return { clientCertPair: crt && key && { crt, key }, serverRootCACertificate: ca, serverNameOverride };
}

function pem(env: NodeJS.ProcessEnv, name: string): Buffer | undefined {
  const [path, data] = [env[`${name}_PATH`], env[`${name}_DATA`]];
  if (path && data) throw new Error(`${name}_PATH and ${name}_DATA are both set. Keep one.`);
  if (!path) return data ? Buffer.from(data) : undefined;
  try {
    return readFileSync(path);
  } catch (error) {
    // The path is left out, because it may be a key that was put in the wrong variable.
    throw new Error(`Cannot read the file in ${name}_PATH (${(error as NodeJS.ErrnoException).code}). Check the path.`);
  }
}
