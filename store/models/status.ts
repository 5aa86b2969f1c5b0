import type { ModelStatus } from '../../evals/retirement/models.ts';
import type { Release } from '../../providers/release.ts';
import type { RetirementRecord } from '../../providers/retirement/availability.ts';
import type { Database } from '../database.ts';
import { readStoredModels } from '../suites/stored-config.ts';

/** A date in the suite's applied config wins over the provider's own. */
export async function loadModelStatus(
  db: Database,
  suite: string,
  { provider, model }: Release,
): Promise<RetirementRecord> {
  const applied = db
    .selectFrom('suite')
    .innerJoin('suiteVersion', 'suiteVersion.id', 'suite.versionId')
    .where('name', '=', suite);
  const { models } = readStoredModels((await applied.select('models').executeTakeFirstOrThrow()).models);
  const known = await db
    .selectFrom('model')
    .selectAll()
    .where('baseUrl', '=', provider.baseUrl)
    .where('name', '=', model)
    .executeTakeFirst();
  const configured = Object.hasOwn(models, model) ? models[model]?.retires : undefined;
  return { retiresOn: configured ?? known?.listedRetiresOn ?? undefined, gone: known?.gone ?? false };
}

export async function saveModelGone(db: Database, { provider, model }: Release, gone: boolean): Promise<void> {
  await db
    .insertInto('model')
    .values({ baseUrl: provider.baseUrl, name: model, gone })
    .onConflict((conflict) =>
      conflict.columns(['baseUrl', 'name']).doUpdateSet({ gone }).where('model.gone', '!=', gone),
    )
    .execute();
}

export async function saveModelFacts(
  db: Database,
  { provider, model }: Release,
  learnt: Partial<ModelStatus>,
): Promise<void> {
  if (Object.keys(learnt).length === 0) return;
  await db
    .insertInto('model')
    .values({ baseUrl: provider.baseUrl, name: model, ...learnt })
    .onConflict((conflict) => conflict.columns(['baseUrl', 'name']).doUpdateSet(learnt))
    .execute();
}
