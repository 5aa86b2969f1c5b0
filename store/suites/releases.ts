import { sql } from 'kysely';
import { withKey } from '../../providers/keys.ts';
import { distinctPrompts, promptsOf } from '../../providers/prompts.ts';
import type { Prompt, Release } from '../../providers/release.ts';
import type { Database } from '../database.ts';
import { loadKeys } from './keys.ts';

export async function saveRelease(db: Database, release: Release): Promise<void> {
  await db
    .insertInto('release')
    .values({
      id: release.id,
      baseUrl: release.provider.baseUrl,
      model: release.model,
      content: JSON.stringify(release),
    })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/**
 * The release, with the key variable that `suite` now has for its model. With no suite, it has the one that any suite
 * applied last.
 */
export async function releaseById(db: Database, id: string, suite?: string): Promise<Release> {
  const { content } = await db.selectFrom('release').select('content').where('id', '=', id).executeTakeFirstOrThrow();
  return withKey(content, await loadKeys(db, suite));
}

/** The stored releases on the same model and base URL as this one. Those that the suite uses come first. */
export async function releasesOnModel(db: Database, suite: string, { provider, model }: Release): Promise<Release[]> {
  const { rows } = await sql<{ content: Release }>`
    select content from release
    left join route on route.suite = ${suite} and route.baseline_id = release.id
    left join suite on suite.name = ${suite} and suite.judge_id = release.id
    left join suite_release had on had.suite = ${suite} and had.release_id = release.id
    where base_url = ${provider.baseUrl} and model = ${model}
    order by route.suite is null, suite.name is null, had.at desc nulls last, release.id`.execute(db);
  return rows.map(({ content }) => content);
}

export async function releasesById(db: Database, ids: string[]): Promise<Map<string, Release>> {
  const rows = await db.selectFrom('release').selectAll().where('id', 'in', ids).execute();
  return new Map(rows.map(({ id, content }) => [id, content]));
}

export async function recordSuiteRelease(tx: Database, suite: string, releaseId: string): Promise<void> {
  await tx
    .insertInto('suiteRelease')
    .values({ suite, releaseId })
    .onConflict((conflict) => conflict.columns(['suite', 'releaseId']).doUpdateSet({ at: sql`now()` }))
    .execute();
}

/**
 * Of the releases that never served, only this many of the latest count as ones whose prompts the app may still be
 * building.
 */
const RECENT_RELEASES = 20;

/** The prompts that each suite's app may be building: those of its latest releases, and of all that ever served it. */
export async function knownPrompts(db: Database, suite?: string): Promise<Map<string, Prompt[]>> {
  const { rows } = await sql<{ suite: string; content: Release }>`
    select had.suite, content from (
      select *, row_number() over (partition by suite order by at desc) as place from suite_release
      where ${suite === undefined ? sql`true` : sql`suite = ${suite}`}
    ) had join release on release.id = release_id join route on route.suite = had.suite
    where place <= ${RECENT_RELEASES} or release_id = route.baseline_id or exists (
      select from rollout r
      where r.suite = had.suite and (r.baseline_id = release_id or r.ending is null and r.candidate_id = release_id))
    order by place`.execute(db);
  const promptsIn = (name: string): Prompt[] =>
    distinctPrompts(rows.filter((row) => row.suite === name).map(({ content }) => promptsOf(content)));
  return new Map([...new Set(rows.map((row) => row.suite))].map((name) => [name, promptsIn(name)]));
}

export async function knownPromptsOf(db: Database, suite: string): Promise<Prompt[]> {
  return (await knownPrompts(db, suite)).get(suite) ?? [];
}
