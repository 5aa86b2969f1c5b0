import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLoop } from '../runtime/background-loop.ts';
import type { Database } from '../store/database.ts';
import { loadServing, type ServingSnapshot, servingVersion } from '../store/routes/serving.ts';
import { Redactor } from '../traffic/redaction/redactor.ts';
import type { Route } from '../traffic/route.ts';
import { parseJson } from '../util/json.ts';
import { writeAtomically } from '../util/write-atomically.ts';
import { GatewayError } from './errors.ts';

const POLL_MS = 250;
const REFRESH_TIMEOUT_MS = 1000;
/** The version of the copy on disk. Raise it when `ServingSnapshot` changes by more than an optional field. */
const FORMAT = 1;

type SavedRoutes = ServingSnapshot & { format: number };

/** The routes that one token may use. */
export interface TokenGrant {
  hash: string;
  routes: Map<string, Route>;
  /** The suites that it may not use. */
  otherSuites: string[];
  expiresAt: number;
  /** Used only for ids. The recorder redacts text, with each suite's own rules. */
  redactor: Redactor;
}

export interface RouteSnapshot {
  routes: Map<string, Route>;
  /** Keyed by the token's hash. */
  grants: Map<string, TokenGrant>;
}

export interface RouteCache {
  /** Whether the gateway has reached the database, in this run or an earlier one. */
  ready(): boolean;
  /**
   * Returns the snapshot if it passes the test. Otherwise it refreshes and tests again, since a token or a suite may be
   * new.
   */
  snapshotWhere(test: (snapshot: RouteSnapshot) => boolean): RouteSnapshot | Promise<RouteSnapshot | undefined>;
  stop(): Promise<void>;
}

/** Polls the database for routes, and keeps a copy on disk to serve from while the database is unavailable. */
export async function startRouteCache(
  db: Database,
  dataDir: string,
  onChange: (serving: ServingSnapshot) => void,
): Promise<RouteCache> {
  const file = join(dataDir, 'gateway-routes.json');
  let snapshot: RouteSnapshot | undefined;
  let version: string | undefined;
  const use = (serving: ServingSnapshot): void => {
    onChange(serving);
    snapshot = snapshotOf(serving);
  };
  const saved = existsSync(file) ? (parseJson(await readFile(file, 'utf8')) as SavedRoutes | undefined) : undefined;
  if (saved?.format === FORMAT) use(saved);

  const polling = startLoop('refresh the routes', POLL_MS, async () => {
    const latest = await servingVersion(db);
    if (latest === version) return;
    const serving = await loadServing(db);
    use(serving);
    await writeAtomically(file, JSON.stringify({ format: FORMAT, ...serving } satisfies SavedRoutes));
    version = latest;
  });
  const refresh = (): Promise<void> =>
    Promise.race([polling.runNow(), sleep(REFRESH_TIMEOUT_MS, undefined, { ref: false })]);
  await refresh();

  return {
    ready: () => snapshot !== undefined,
    snapshotWhere(test) {
      if (snapshot && test(snapshot)) return snapshot;
      return refresh().then(() => {
        if (!snapshot) throw new GatewayError(503, 'not_ready', 'The gateway has not reached its database yet.');
        return test(snapshot) ? snapshot : undefined;
      });
    },
    stop: () => polling.stop(),
  };
}

function snapshotOf({ routes, tokens, redactionKey }: ServingSnapshot): RouteSnapshot {
  const redactor = new Redactor(redactionKey);
  const routesOf = (suites: string[] | null): Map<string, Route> =>
    new Map(routes.filter(({ suite }) => suites?.includes(suite) ?? true).map((route) => [route.suite, route]));
  const grants = tokens.map(({ hash, suites, expiresAt }): [string, TokenGrant] => {
    const allowed = routesOf(suites);
    const otherSuites = routes.map(({ suite }) => suite).filter((suite) => !allowed.has(suite));
    return [hash, { hash, routes: allowed, otherSuites, expiresAt: expiresAt ?? Infinity, redactor }];
  });
  return { routes: routesOf(null), grants: new Map(grants) };
}
