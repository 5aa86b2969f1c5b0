import { sql } from 'kysely';
import type { ModelInventory, StoredModelUse } from '../../evals/retirement/models.ts';
import { withKey } from '../../providers/keys.ts';
import type { Database } from '../database.ts';
import { keysBySuite } from '../suites/keys.ts';
import { readStoredConfig, readStoredModels } from '../suites/stored-config.ts';

/** The uses come from one statement, so that a switch cannot leave a model looking unused between two reads. */
export async function loadModelUses(db: Database): Promise<ModelInventory> {
  const { rows } = await sql<StoredModelUse>`
    with used (suite, "as", release_id, rollout_id, frozen_id) as (
      select suite, 'assistant', baseline_id, null, null from route
      union all select name, 'judge', judge_id, null, null from suite
      union all select suite, 'candidate', candidate_id, id, version_id from rollout where ending is null
      union all select r.suite, 'judge', r.judge_id, r.id, r.version_id from rollout r join release kept on kept.id = r.judge_id
      where r.ending is null and not exists (
        select from suite join release applied on applied.id = suite.judge_id
        where suite.name = r.suite and (applied.base_url, applied.model) = (kept.base_url, kept.model))
      union all (
        select distinct on (suite) suite, 'rollback', baseline_id, id, null from rollout
        where ending = 'switched' order by suite, started_at desc
      )
    )
    select used.suite, used."as", used.rollout_id, release.content as release, applied.config, applied.models,
      frozen.models as frozen_models
    from used
    join release on release.id = used.release_id
    join suite on suite.name = used.suite
    join suite_version applied on applied.id = suite.version_id
    left join suite_version frozen on frozen.id = used.frozen_id`.execute(db);
  const keysOf = await keysBySuite(db);
  const uses = rows.map((use) => ({
    ...use,
    release: withKey(use.release, keysOf(use.suite)),
    config: readStoredConfig(use.config),
    models: readStoredModels(use.models),
    frozenModels: use.frozenModels && readStoredModels(use.frozenModels),
  }));
  return { uses, statuses: await db.selectFrom('model').selectAll().execute() };
}
