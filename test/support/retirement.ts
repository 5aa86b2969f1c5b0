import { randomUUID } from 'node:crypto';
import { DAY_MS, dayOf } from '../../util/days.ts';
import { contentHash } from '../../util/hash.ts';
import { type Script, scriptedProvider } from './provider.ts';
import { smallSuite } from './suite.ts';
import type { World } from './world.ts';

export const [OLD, NEW, JUDGE] = ['old-2026-06', 'new-2026-10', 'judge-2026-06'];

export const inDays = (days: number) => dayOf(Date.now() + days * DAY_MS);

/** A suite with its own provider. A model's id includes its provider, so no other test shares these models. */
export async function suiteWithOwnModels(world: World, script: Script = () => 'OK', settings: object = {}) {
  const provider = await scriptedProvider(script);
  world.closers.push(provider.close);
  const suite = `shop-${randomUUID().slice(0, 8)}`;
  const idOf = (model: string) => contentHash([provider.url, model]);

  /** Applies the suite with these retirement dates. */
  const apply = (dates: Record<string, string> = {}, config: object = {}, client = world.as('root')) => {
    const models = Object.fromEntries(Object.entries(dates).map(([model, retires]) => [model, { retires }]));
    const providers = { main: { base_url: provider.url, ...settings } };
    return client.apply(smallSuite(provider.url, { suite, ...config }, { models: { providers, models } }), 'A test');
  };

  const notices = async (kind: 'reminder' | 'alert', model = OLD) => {
    const about = world.db.selectFrom('notice').where('key', 'like', `model-${idOf(model)}:%`);
    return (await about.where('kind', '=', kind).select('text').orderBy('seq').execute()).map(({ text }) => text);
  };
  const view = async (name = OLD) =>
    (await world.as('vic').models()).find(({ model, baseUrl }) => model === name && baseUrl === provider.url);
  const timer = (model = OLD) => world.temporal.workflow.getHandle(`retirement-${idOf(model)}`);
  return { suite, provider, idOf, apply, notices, view, timer };
}
