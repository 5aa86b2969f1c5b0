import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../util/errors.ts';

export const DEFAULT_DATA_DIR = '.changeover';
export const CONNECTION_FILE = 'connection.json';

/** What `up` writes once the local stack is ready. */
export interface LocalConnection {
  url: string;
  gatewayUrl: string;
  token: string;
  temporalAddress: string;
  /** Absent when `TEMPORAL_ADDRESS` names the server. */
  temporalUiUrl?: string;
  databaseUrl: string;
}

export interface ApiConnection {
  url: string;
  token: string;
}

export function findConnection(dataDir: string | undefined): ApiConnection {
  const { CHANGEOVER_URL: url, CHANGEOVER_TOKEN: token } = process.env;
  if (url && token) return { url, token };
  // The local stack's admin token is never sent to another server.
  if (url) throw new InputError('CHANGEOVER_URL is set and CHANGEOVER_TOKEN is not. Set it to your token.');

  const file = dataDir ? join(dataDir, CONNECTION_FILE) : findConnectionFile(resolve('.'));
  if (!file || !existsSync(file)) {
    throw new InputError(
      'No local stack is running here. Start one with "changeover up", or set CHANGEOVER_URL and CHANGEOVER_TOKEN.',
    );
  }
  const local = JSON.parse(readFileSync(file, 'utf8')) as LocalConnection;
  return { url: local.url, token: token || local.token };
}

function findConnectionFile(folder: string): string | undefined {
  const file = join(folder, DEFAULT_DATA_DIR, CONNECTION_FILE);
  if (existsSync(file)) return file;
  return dirname(folder) === folder ? undefined : findConnectionFile(dirname(folder));
}
