import { sql } from 'kysely';
import type { StoredUse, Usage } from '../evals/retirement/models.ts';
import type { Database } from './database.ts';

/** The uses come from one statement, so that a switch cannot leave a model looking unused between two reads. */
export async function loadUsage(db: Database): Promise<Usage> {
  const { rows: uses } = await sql<StoredUse>`
    with used (suite, "as", release_id, rollout_id) as (
      select suite, 'assistant', baseline_id, null from route
      union all select name, 'judge', judge_id, null from suite
      union all select suite, 'candidate', candidate_id, id from rollout where ending is null
      union all (
        select distinct on (suite) suite, 'rollback', baseline_id, id from rollout
        where ending = 'switched' order by suite, started_at desc
      )
    )
    select used.suite, used."as", used.rollout_id, release.content as release, applied.config, applied.models
    from used
    join release on release.id = used.release_id
    join suite on suite.name = used.suite
    join suite_version applied on applied.id = suite.version_id`.execute(db);
  return { uses, known: await db.selectFrom('model').selectAll().execute() };
}
