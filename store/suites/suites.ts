import { sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { SuiteConfig } from '../../project/schema/config.ts';
import type { Suite } from '../../project/schema/suite.ts';
import { type ModelKey, modelKeyOf, withKey } from '../../providers/keys.ts';
import { distinctPrompts, promptsOf } from '../../providers/prompts.ts';
import type { Prompt, Release } from '../../providers/release.ts';
import { recordAudit } from '../audit.ts';
import type { Database } from '../database.ts';
import { applyKeys, loadKeys } from './keys.ts';
import { readStoredConfig, readStoredSuite } from './stored-config.ts';

export interface SuiteVersion {
  id: string;
  suite: Suite;
}

/** A version is named by its content, so it never changes. A large golden set takes long to read. */
const versions = new LRUCache<string, Suite>({
  max: 100,
  maxSize: 500_000,
  sizeCalculation: ({ cases }) => cases.length + 1,
});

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

/** With the key that `suite` has for it now. With no suite, it has the latest that any suite applied for its model. */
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

export async function configByVersion(db: Database, id: string): Promise<SuiteConfig> {
  const row = await db.selectFrom('suiteVersion').select('config').where('id', '=', id).executeTakeFirstOrThrow();
  return readStoredConfig(row.config);
}

export async function suiteByVersion(db: Database, id: string): Promise<Suite> {
  const cached = versions.get(id);
  if (cached) return cached;
  const row = await db.selectFrom('suiteVersion').select('content').where('id', '=', id).executeTakeFirstOrThrow();
  const suite = readStoredSuite(row.content);
  versions.set(id, suite);
  return suite;
}

export async function suiteNames(db: Database): Promise<string[]> {
  return (await db.selectFrom('suite').select('name').orderBy('name').execute()).map(({ name }) => name);
}

export async function appliedConfigs(db: Database): Promise<SuiteConfig[]> {
  const rows = await db
    .selectFrom('suite')
    .innerJoin('suiteVersion', 'suiteVersion.id', 'suite.versionId')
    .select('config')
    .execute();
  return rows.map(({ config }) => readStoredConfig(config));
}

/** A suite as it is applied now, with the releases that serve it and judge it. */
export interface LiveSuite extends SuiteVersion {
  live: Release;
  judge: Release | undefined;
}

export async function liveSuite(db: Database, name: string): Promise<LiveSuite> {
  const { id, live, judge } = await db
    .selectFrom('suite')
    .innerJoin('route', 'route.suite', 'suite.name')
    .innerJoin('release as served', 'served.id', 'route.baselineId')
    .leftJoin('release as judge', 'judge.id', 'suite.judgeId')
    .select(['versionId as id', 'served.content as live', 'judge.content as judge'])
    .where('name', '=', name)
    .executeTakeFirstOrThrow();
  const keys = await loadKeys(db, name);
  return {
    id,
    suite: await suiteByVersion(db, id),
    live: withKey(live, keys),
    judge: judge ? withKey(judge, keys) : undefined,
  };
}

export interface DeployedReleases {
  config: SuiteConfig;
  inFiles: Release;
  live: Release;
}

/** The release that a suite's applied files name, beside the one that its route serves. They are to compare, not to call. */
export async function loadDeployedReleases(db: Database, name: string): Promise<DeployedReleases> {
  const row = await db
    .selectFrom('suite')
    .innerJoin('suiteVersion', 'suiteVersion.id', 'suite.versionId')
    .innerJoin('route', 'route.suite', 'suite.name')
    .innerJoin('release as files', 'files.id', 'suite.releaseId')
    .innerJoin('release as served', 'served.id', 'route.baselineId')
    .select(['config', 'files.content as inFiles', 'served.content as live'])
    .where('name', '=', name)
    .executeTakeFirstOrThrow();
  return { ...row, config: readStoredConfig(row.config) };
}

export async function appliedVersion(db: Database, name: string): Promise<SuiteVersion | undefined> {
  const applied = await db.selectFrom('suite').select('versionId as id').where('name', '=', name).executeTakeFirst();
  return applied && { id: applied.id, suite: await suiteByVersion(db, applied.id) };
}

/** It has a column of its own, so that a gateway can read it without the golden set. */
export function ownTextOf({ rubrics, tools }: Pick<Suite, 'rubrics' | 'tools'>): string[] {
  return [
    ...rubrics.map(({ text }) => text),
    ...tools.map(({ description, parameters }) => JSON.stringify([description, parameters])),
  ];
}

export interface ApplyResult {
  changed: boolean;
  /** What the route serves. It is `release` only for a new suite: applying never moves traffic. */
  baseline: Release;
}

interface Application {
  by: string;
  judge?: Release;
  /** For the models that the suite has used before. */
  keys?: ModelKey[];
  reason?: string;
  loosened: string[];
}

export function applySuite(
  db: Database,
  { id, suite }: SuiteVersion,
  release: Release,
  { by, judge, keys = [], ...why }: Application,
): Promise<ApplyResult> {
  const name = suite.config.suite;
  return db.transaction().execute(async (tx) => {
    await saveRelease(tx, release);
    await tx
      .insertInto('suiteVersion')
      .values({
        id,
        config: JSON.stringify(suite.config),
        models: JSON.stringify(suite.models),
        content: JSON.stringify(suite),
        ownText: JSON.stringify(ownTextOf(suite)),
      })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const changed = await tx
      .insertInto('suite')
      .values({ name, versionId: id, releaseId: release.id })
      .onConflict((conflict) =>
        conflict
          .column('name')
          .doUpdateSet({ versionId: id, releaseId: release.id })
          .where(sql<boolean>`(suite.version_id, suite.release_id) != (${id}, ${release.id})`),
      )
      .returning('name')
      .executeTakeFirst();
    // Where the judge is served can come from the API's environment, so it can change while the files do not.
    if (judge) await saveRelease(tx, judge);
    await tx
      .updateTable('suite')
      .set({ judgeId: judge?.id ?? null })
      .where('name', '=', name)
      .execute();
    await tx
      .insertInto('route')
      .values({ suite: name, baselineId: release.id })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await applyKeys(tx, name, [...keys, modelKeyOf(release), ...(judge ? [modelKeyOf(judge)] : [])]);
    if (changed) await recordSuiteRelease(tx, name, release.id);
    if (changed)
      await sql`
        insert into case_arrival (suite, id, founding)
        select ${name}, id, (select created_at = now() from suite where name = ${name}) from unnest(${suite.cases.map((golden) => golden.id)}::text[]) id
        on conflict do nothing`.execute(tx);
    if (changed) await recordAudit(tx, by, 'suite.apply', name, { version: id, ...why });
    const route = await tx.selectFrom('route').select('baselineId').where('suite', '=', name).executeTakeFirstOrThrow();
    return { changed: changed !== undefined, baseline: await releaseById(tx, route.baselineId, name) };
  });
}

export async function recordSuiteRelease(tx: Database, suite: string, releaseId: string): Promise<void> {
  await tx
    .insertInto('suiteRelease')
    .values({ suite, releaseId })
    .onConflict((conflict) => conflict.columns(['suite', 'releaseId']).doUpdateSet({ at: sql`now()` }))
    .execute();
}

/** Of the releases that were only applied or tried, an app is taken to build the prompts of at most so many. */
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
