import type { Release } from './release.ts';

/** The variable that holds a suite's key for one model at one base URL. Null if it takes no key. */
export interface ModelKey {
  baseUrl: string;
  model: string;
  apiKeyEnv: string | null;
}

export function modelKeyOf({ provider, model }: Release): ModelKey {
  return { baseUrl: provider.baseUrl, model, apiKeyEnv: provider.apiKeyEnv ?? null };
}

/** The same release with the first of these keys that is for its own model and base URL. With none, it keeps its own. */
export function withKey(release: Release, keys: ModelKey[]): Release {
  const { provider, model } = release;
  const key = keys.find((one) => one.baseUrl === provider.baseUrl && one.model === model);
  return key ? { ...release, provider: { ...provider, apiKeyEnv: key.apiKeyEnv ?? undefined } } : release;
}

/** For comparing releases, since a key is no part of one. */
export function withoutKey(release: Release): Release {
  return { ...release, provider: { ...release.provider, apiKeyEnv: undefined } };
}
