import { sql } from 'kysely';
import type { Route } from '../../traffic/route.ts';
import { isTokenActive } from '../access/tokens.ts';
import type { Database } from '../database.ts';
import { withEmbeddingModels } from './embedding-models.ts';
import { loadRoutes } from './routes.ts';

/** All that a gateway needs in order to serve without the database. */
export interface ServingSnapshot {
  routes: Route[];
  /** The tokens that may call the gateway. The gateway enforces their expiry itself. */
  tokens: { hash: string; suites: string[] | null; expiresAt: number | null }[];
  redactionKey: string;
}

export async function loadServing(db: Database): Promise<ServingSnapshot> {
  const routes = await withEmbeddingModels(db, await loadRoutes(db));
  const rows = await db
    .selectFrom('token')
    .select(['hash', 'suites', 'expiresAt'])
    .where('role', 'in', ['app', 'admin'])
    .where(isTokenActive)
    .orderBy('hash')
    .execute();
  const tokens = rows.map((token) => ({ ...token, expiresAt: token.expiresAt?.getTime() ?? null }));
  return { routes, tokens, redactionKey: await redactionKey(db) };
}

export async function redactionKey(db: Database): Promise<string> {
  return (await db.selectFrom('setting').select('value').where('key', '=', 'redaction_key').executeTakeFirstOrThrow())
    .value;
}

/** A hash that changes whenever the result of `loadServing` would. It is cheap enough to poll. */
export async function servingVersion(db: Database): Promise<string> {
  const { rows } = await sql<{ version: string }>`
    select md5(concat(
      (select string_agg(concat(route.xmin, version_id), ',' order by name) from route join suite on suite.name = route.suite),
      (select string_agg(deadlines::text, ',' order by suite) from rollout where ending is null),
      (select concat(count(*), max(at)) from suite_release),
      (select concat(count(*), max(at)) from model_key),
      (select string_agg(concat(hash, xmin), ',' order by hash) from token),
      (select string_agg(name, ',' order by name) from model where gone))) as version`.execute(db);
  return rows[0]?.version ?? '';
}
