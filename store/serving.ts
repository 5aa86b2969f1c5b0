import { sql } from 'kysely';
import type { Route } from '../models/route.ts';
import type { Database } from './database.ts';
import { loadRoutes } from './routes.ts';

/** All that a gateway needs in order to serve without the database. */
export interface Serving {
  routes: Route[];
  /** Of the tokens that may call the gateway. */
  tokenHashes: string[];
  redactionKey: string;
}

export async function loadServing(db: Database): Promise<Serving> {
  const routes = await loadRoutes(db);
  const tokens = await db
    .selectFrom('token')
    .select('hash')
    .where('role', 'in', ['app', 'admin'])
    .orderBy('hash')
    .execute();
  return { routes, tokenHashes: tokens.map(({ hash }) => hash), redactionKey: await redactionKey(db) };
}

export async function redactionKey(db: Database): Promise<string> {
  return (await db.selectFrom('setting').select('value').where('key', '=', 'redaction_key').executeTakeFirstOrThrow())
    .value;
}

/** Changes whenever `loadServing` would give something else, and is cheap enough to ask for all the time. */
export async function servingVersion(db: Database): Promise<string> {
  const { rows } = await sql<{ version: string }>`
    select md5(concat(
      (select string_agg(concat(route.xmin, version_id), ',' order by name) from route join suite on suite.name = route.suite),
      (select string_agg(concat(hash, role), ',' order by hash) from token),
      (select string_agg(name, ',' order by name) from model where gone))) as version`.execute(db);
  return rows[0]?.version ?? '';
}
