import type { ModelsConfig } from '../../project/schema/config.ts';
import { modelRelease } from '../../project/schema/suite.ts';
import type { Release } from '../../providers/release.ts';
import type { Route } from '../../traffic/route.ts';
import type { Database } from '../database.ts';
import { readStoredModels } from '../suites/stored-config.ts';

/** Gives each route the models of its config/models.yaml that an app may ask for embeddings. */
export async function withEmbeddingModels(db: Database, routes: Route[]): Promise<Route[]> {
  const rows = await db
    .selectFrom('suite')
    .innerJoin('suiteVersion', 'suiteVersion.id', 'suite.versionId')
    .select(['suite.name', 'suiteVersion.models'])
    .execute();
  const configs = new Map(rows.map(({ name, models }) => [name, readStoredModels(models)]));
  const serving = routes.map(({ baseline }) => baseline.model);
  return routes.map((route) => {
    const config = configs.get(route.suite);
    return { ...route, embeddingModels: config && embeddingModelsOf(config, route, serving) };
  });
}

/** A model that serves any suite, or that this one has tried or judged with, is reached only by a route. */
function embeddingModelsOf(config: ModelsConfig, { baseline, keys = [] }: Route, serving: string[]): Release[] {
  const answering = new Set([...serving, ...keys.map(({ model }) => model)]);
  const providers = Object.keys(config.providers);
  const hasProvider = (name?: string): boolean => (name ? providers.includes(name) : providers.length <= 1);
  return Object.entries(config.models)
    .filter(([model, { api, provider }]) => !answering.has(model) && !api && hasProvider(provider))
    .map(([model]) => {
      const release = { ...modelRelease(config, model), api: undefined };
      // With no provider in the file, the default one came from the API's environment, which a gateway may not share.
      return providers.length > 0 ? release : { ...release, provider: baseline.provider };
    });
}
