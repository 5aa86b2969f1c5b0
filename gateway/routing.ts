import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseJson } from '../models/message.ts';
import { Redactor } from '../models/redaction/redactor.ts';
import type { Route } from '../models/route.ts';
import { repeat } from '../runtime/repeat.ts';
import type { Database } from '../store/database.ts';
import { loadServing, type Serving } from '../store/serving.ts';

const POLL_MS = 250;
const CATCH_UP_MS = 1000;

export interface Known {
  routes: Map<string, Route>;
  tokenHashes: Set<string>;
  redactor: Redactor;
}

export interface Routing {
  /** Undefined until the gateway has reached the database once, in this run or an earlier one. */
  known(): Known | undefined;
  /** For a token or a suite that may be only moments old. */
  catchUp(): Promise<void>;
  stop(): Promise<void>;
}

/** Follows the routes in the database, and keeps a copy on disk to serve from while it is away. */
export async function followRoutes(db: Database, dataDir: string): Promise<Routing> {
  const file = join(dataDir, 'gateway-routes.json');
  let saved = existsSync(file) ? await readFile(file, 'utf8') : '';
  let current = saved;
  const last = parseJson(saved) as Serving | undefined;
  let known = last && index(last);

  const polling = repeat('refresh the routes', POLL_MS, async () => {
    const serving = await loadServing(db);
    const text = JSON.stringify(serving);
    if (text !== current) [known, current] = [index(serving), text];
    if (text === saved) return;
    const draft = `${file}.${process.pid}`;
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    await writeFile(draft, text, { mode: 0o600, flush: true });
    await rename(draft, file);
    saved = text;
  });
  const catchUp = (): Promise<void> => Promise.race([polling.now(), sleep(CATCH_UP_MS, undefined, { ref: false })]);
  await catchUp();
  return { known: () => known, catchUp, stop: () => polling.stop() };
}

function index({ routes, tokenHashes, redactionKey }: Serving): Known {
  return {
    routes: new Map(routes.map((route) => [route.suite, route])),
    tokenHashes: new Set(tokenHashes),
    redactor: new Redactor(redactionKey),
  };
}
