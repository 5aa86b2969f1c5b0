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

/** Returns the release with the first key that matches its model and base URL. If none matches, it is unchanged. */
export function withKey(release: Release, keys: ModelKey[]): Release {
  const { provider, model } = release;
  const key = keys.find((one) => one.baseUrl === provider.baseUrl && one.model === model);
  return key ? { ...release, provider: { ...provider, apiKeyEnv: key.apiKeyEnv ?? undefined } } : release;
}

/** Removes the key's variable, so that two releases can be compared without it. */
export function withoutKey(release: Release): Release {
  return { ...release, provider: { ...release.provider, apiKeyEnv: undefined } };
}
