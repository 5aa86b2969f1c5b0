import { LRUCache } from 'lru-cache';
import type { SuiteConfig } from '../../project/schema/config.ts';
import type { Suite } from '../../project/schema/suite.ts';
import { withKey } from '../../providers/keys.ts';
import type { Release } from '../../providers/release.ts';
import type { Database } from '../database.ts';
import { loadKeys } from './keys.ts';
import { readStoredConfig, readStoredSuite } from './stored-config.ts';

export interface SuiteVersion {
  id: string;
  suite: Suite;
}

/** A version's id is the hash of its content, so a cached one is never stale. A large golden set is slow to read. */
const versions = new LRUCache<string, Suite>({
  max: 100,
  maxSize: 500_000,
  sizeCalculation: ({ cases }) => cases.length + 1,
});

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

/**
 * The release that a suite's applied files name, and the one that its route serves. Use them only to compare, since
 * their key variables may be out of date.
 */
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
