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
