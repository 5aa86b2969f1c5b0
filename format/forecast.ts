import type { Forecast } from '../evals/canary/forecast.ts';
import { formatChance, formatCount, formatPoints } from './numbers.ts';

export const NO_SHARE_IS_ENOUGH = 'No share would be enough at this traffic.';

type ForecastRow = [category: string, conversations: string, detectableDrop: string, passChance: string];

/** `undetectable` fills the cell of a category that has too little traffic to detect any drop. */
export function forecastRows({ categories }: Pick<Forecast, 'categories'>, undetectable: string): ForecastRow[] {
  return Object.entries(categories).map(([name, { conversations, detects, passChance }]) => [
    name,
    formatCount(conversations),
    detects === null ? undetectable : formatPoints(detects),
    formatChance(passChance),
  ]);
}
