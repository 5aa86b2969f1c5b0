import type { Price } from '../providers/price.ts';
import { formatCount } from './numbers.ts';

const SOURCES: Record<Price['source'], string> = { configured: 'config/models.yaml', list: 'list price' };

/** Keeps every digit that a rate is published with, as in $0.075. */
function formatRate(usd: number): string {
  return `$${`${Number(usd.toPrecision(4))}`.replace(/\.\d$/, '$&0')}`;
}

function priceLine({ model, source, tiers, assumedDiscount, ...rates }: Price): string {
  const parts = Object.entries({
    input: rates.input,
    'cached input': rates.cached_input,
    'cache write': rates.cache_write,
    output: rates.output,
  }).flatMap(([label, rate]) => (rate === undefined ? [] : `${formatRate(rate)} ${label}`));
  const long = tiers?.[0] ? `, and more for a prompt of over ${formatCount(tiers[0].above)}` : '';
  const assumed = assumedDiscount ? " It has no cached_input, so the other model's discount is assumed." : '';
  return `${model}: ${parts.join(', ')} per million tokens${long} (${SOURCES[source]}).${assumed}`;
}

/** Says which price was used for each model, and where it came from. */
export function priceLines(prices: Price[] = []): string[] {
  const mixed = new Set(prices.map(({ source }) => source)).size > 1;
  return [
    ...new Set(prices.map(priceLine)),
    ...(mixed ? ['A list price leaves out any discount of yours. If you have one, give each model a price.'] : []),
  ];
}
