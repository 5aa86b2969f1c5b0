import { createRequire } from 'node:module';
import type * as GenaiPrices from '@pydantic/genai-prices';
import { LRUCache } from 'lru-cache';
import type { Price, Rates } from './price.ts';
import type { Release } from './release.ts';

/**
 * The providers at which a model's name settles its price, with their ids in the price list. Elsewhere the name may be
 * anyone's choice, as on Azure or a server of one's own, or the price may depend on a region or a route.
 */
const PROVIDER_IDS = new Map([
  ['api.openai.com', 'openai'],
  ['api.anthropic.com', 'anthropic'],
  ['generativelanguage.googleapis.com', 'google'],
  ['api.mistral.ai', 'mistral'],
  ['api.x.ai', 'x-ai'],
  ['api.deepseek.com', 'deepseek'],
  ['api.groq.com', 'groq'],
  ['api.cerebras.ai', 'cerebras'],
  ['api.together.xyz', 'together'],
  ['api.fireworks.ai', 'fireworks'],
]);

/** Parameters that select other rates than the standard ones. */
const PRICED_PARAMS = ['service_tier', 'speed', 'inference_geo'];

const DATE_SUFFIX = /-20\d\d-?\d\d-?\d\d$/;

/** Entries expire, because the list holds price changes that take effect on a later day. */
const prices = new LRUCache<string, { price: Price | undefined }>({ max: 1000, ttl: 3_600_000 });

/** The provider's published price, from a list that is installed with Changeover. Undefined unless it is certain. */
export function listPriceOf({
  provider,
  model,
  params,
}: Pick<Release, 'provider' | 'model' | 'params'>): Price | undefined {
  const providerId = URL.canParse(provider.baseUrl) && PROVIDER_IDS.get(new URL(provider.baseUrl).host);
  if (!providerId || PRICED_PARAMS.some((name) => name in params.set)) return undefined;
  const key = `${providerId} ${model}`;
  if (!prices.has(key)) prices.set(key, { price: lookUp(providerId, model) });
  return prices.get(key)?.price;
}

function lookUp(providerId: string, model: string): Price | undefined {
  // The list takes a tenth of a second to load, so it is loaded on first use.
  const { calcPrice } = createRequire(import.meta.url)('@pydantic/genai-prices') as typeof GenaiPrices;
  const found = calcPrice({}, model, { providerId });
  if (!found || !isNameOf(found.model, model) || variesByHour(found.model)) return undefined;
  const listed = found.model_price;
  const base = ratesAbove(0, listed);
  const starts = Object.values(listed).flatMap((rate) => (typeof rate === 'object' ? rate.tiers : []));
  const tiers = [...new Set(starts.map(({ start }) => start))]
    .sort((a, b) => a - b)
    .flatMap((above) => {
      const rates = ratesAbove(above, listed);
      return rates ? { ...rates, above } : [];
    });
  return base && { model, source: 'list', ...base, ...(tiers.length > 0 && { tiers }) };
}

/** The list also matches by prefix, which would give a new variant the price of an older model. */
function isNameOf({ id, match }: GenaiPrices.ModelInfo, model: string): boolean {
  const names = [id, ...namesIn(match)].map((name) => name.toLowerCase());
  return [model, model.replace(DATE_SUFFIX, '')].some((name) => names.includes(name.toLowerCase()));
}

function namesIn(match: GenaiPrices.MatchLogic): string[] {
  if ('or' in match) return match.or.flatMap(namesIn);
  if ('and' in match) return match.and.flatMap(namesIn);
  return 'regex' in match ? [] : Object.values(match);
}

function variesByHour({ prices }: GenaiPrices.ModelInfo): boolean {
  return Array.isArray(prices) && prices.some(({ constraint }) => constraint?.type === 'time_of_date');
}

/** The rates of a call with just over this many tokens of input. */
function ratesAbove(tokens: number, listed: GenaiPrices.ModelPrice): Rates | undefined {
  const [input, output, cached_input, cache_write] = ['input', 'output', 'cache_read', 'cache_write'].map((name) => {
    const rate = listed[`${name}_mtok`];
    return typeof rate === 'object' ? (rate.tiers.findLast(({ start }) => start <= tokens)?.price ?? rate.base) : rate;
  });
  return input === undefined || output === undefined ? undefined : { input, output, cached_input, cache_write };
}
