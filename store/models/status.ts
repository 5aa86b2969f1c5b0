import type { ModelStatus } from '../../evals/retirement/models.ts';
import type { Release } from '../../providers/release.ts';
import type { RetirementRecord } from '../../providers/retirement/availability.ts';
import type { Database } from '../database.ts';
import { readStoredModels } from '../suites/stored-config.ts';

/** A retirement date in the suite's applied config takes precedence over the one that the provider lists. */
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
  const status = await db
    .selectFrom('model')
    .selectAll()
    .where('baseUrl', '=', provider.baseUrl)
    .where('name', '=', model)
    .executeTakeFirst();
  const configured = Object.hasOwn(models, model) ? models[model]?.retires : undefined;
  return { retiresOn: configured ?? status?.listedRetiresOn ?? undefined, gone: status?.gone ?? false };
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
  facts: Partial<ModelStatus>,
): Promise<void> {
  if (Object.keys(facts).length === 0) return;
  await db
    .insertInto('model')
    .values({ baseUrl: provider.baseUrl, name: model, ...facts })
    .onConflict((conflict) => conflict.columns(['baseUrl', 'name']).doUpdateSet(facts))
    .execute();
}
