import { sql } from 'kysely';
import type { ModelKey } from '../../providers/keys.ts';
import type { Database } from '../database.ts';

// Suites can share a release and not its key, so the names of key variables are kept for each suite.

/** The latest to be applied comes first. */
export function loadKeys(db: Database, suite?: string): Promise<(ModelKey & { suite: string })[]> {
  const all = db.selectFrom('modelKey').select(['suite', 'baseUrl', 'model', 'apiKeyEnv']).orderBy('at', 'desc');
  return (suite === undefined ? all : all.where('suite', '=', suite)).execute();
}

/** Returns a function that gives a suite's keys. */
export async function keysBySuite(db: Database): Promise<(suite: string) => ModelKey[]> {
  const keys = await loadKeys(db);
  return (name) => keys.flatMap(({ suite, ...key }) => (suite === name ? key : []));
}

export async function applyKeys(tx: Database, suite: string, keys: ModelKey[]): Promise<void> {
  for (const { baseUrl, model, apiKeyEnv } of keys) {
    await tx
      .insertInto('modelKey')
      .values({ suite, baseUrl, model, apiKeyEnv })
      .onConflict((conflict) =>
        conflict
          .columns(['suite', 'baseUrl', 'model'])
          .doUpdateSet({ apiKeyEnv, at: sql`clock_timestamp()` })
          .where('modelKey.apiKeyEnv', 'is distinct from', apiKeyEnv),
      )
      .execute();
  }
}

/** Every model that has served, judged or been tried for a suite. */
export async function modelsOfSuite(db: Database, suite: string): Promise<Omit<ModelKey, 'apiKeyEnv'>[]> {
  const { rows } = await sql<Omit<ModelKey, 'apiKeyEnv'>>`
    select distinct base_url, model from release where id in (
      select release_id from suite_release where suite = ${suite}
      union select judge_id from rollout where suite = ${suite})`.execute(db);
  return rows;
}
