import type { Release } from '../providers/release.ts';
import type { ModelApi } from '../providers/wires/apis.ts';
import { endpointOf, headersOf } from '../providers/wires/index.ts';

/** Where a request goes, with the headers that config gives its provider. */
export interface ProviderAddress {
  origin: string;
  path: string;
  headers: Record<string, string>;
  /** The model's name, encoded for use in a header. */
  model: string;
}

export function addressAt(url: URL, { provider, model }: Release, api: ModelApi): ProviderAddress {
  return {
    origin: url.origin,
    path: url.pathname + url.search,
    headers: { 'content-type': 'application/json', ...headersOf(provider, api) },
    model: encodeURI(model),
  };
}

const addresses: Record<ModelApi, WeakMap<Release, ProviderAddress>> = {
  chat: new WeakMap(),
  responses: new WeakMap(),
  messages: new WeakMap(),
};

/** The address at which a release answers on an API. It is cached, since every request needs it. */
export function addressOf(release: Release, api: ModelApi): ProviderAddress {
  let address = addresses[api].get(release);
  if (!address) {
    address = addressAt(new URL(endpointOf(release, api).url), release, api);
    addresses[api].set(release, address);
  }
  return address;
}
