import { expect, test } from 'vitest';
import { ModelsConfig } from '../../../project/schema/config.ts';
import { configuredKeys } from '../../../project/schema/suite.ts';

const URL = 'http://127.0.0.1:9/v1';

const provider = (api_key_env?: string, base_url = URL) => ({ base_url, api_key_env });

// biome-ignore format: a table
test.for<[string, object, string | undefined, (string | null)[]]>([
  ['the only provider', { a: provider('A_API_KEY', `${URL}/`) }, undefined, ['A_API_KEY']],
  ['a provider that no longer takes one', { a: provider() }, undefined, [null]],
  ['its own of two at one URL', { a: provider('A_API_KEY'), b: provider('B_API_KEY') }, 'b', ['B_API_KEY']],
  ['neither of two, if it is not listed', { a: provider('A_API_KEY'), b: provider('B_API_KEY') }, undefined, []],
  ['its old provider, once it has moved', { a: provider('A_API_KEY'), b: provider('B_API_KEY', `${URL}2`) }, 'b', ['A_API_KEY']],
  ['no provider at another URL', { b: provider('B_API_KEY', `${URL}2`) }, 'b', []],
])('a stored release takes the key of %s', ([, providers, listedAt, keys]) => {
  const config = ModelsConfig.parse({ providers, models: { old: { provider: listedAt } } });
  expect(configuredKeys(config, [{ baseUrl: URL, model: 'old' }]).map(({ apiKeyEnv }) => apiKeyEnv)).toEqual(keys);
});
