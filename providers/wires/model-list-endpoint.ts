import { familyOf } from '../pins.ts';
import type { Provider, ProviderEndpoint } from '../release.ts';
import type { ModelApi } from './apis.ts';
import { headersOf, urlOf } from './index.ts';

/** Anthropic's pages hold 20 models, and none that has retired, unless more is asked for. */
const ANTHROPIC_QUERY = 'limit=1000&lifecycle[]=active&lifecycle[]=deprecated&lifecycle[]=retired';

/** Where a provider that is called on `api` lists its models. `names` are the models that we use there. */
export function modelListEndpoint(provider: Provider, api: ModelApi, names: string[] = []): ProviderEndpoint {
  const url = urlOf(provider, api, 'models');
  // Anthropic's OpenAI-compatible API has no list of its own.
  const isAnthropic =
    api === 'messages' ||
    new URL(url).hostname === 'api.anthropic.com' ||
    names.some((name) => familyOf(name) === 'anthropic');
  return isAnthropic && !provider.apiVersion
    ? { url: `${url}?${ANTHROPIC_QUERY}`, headers: headersOf(provider, 'messages') }
    : { url, headers: headersOf(provider, api) };
}
