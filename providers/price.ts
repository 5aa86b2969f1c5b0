import type { Usage } from './reply.ts';

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
}

/** Null when the price or the usage is unknown, which is not the same as free. */
export function costOf(usage: Usage | undefined, price: Price | undefined): number | null {
  return usage && price ? (usage.input * price.input + usage.output * price.output) / 1e6 : null;
}

export function sumOfCosts(costs: (number | null | undefined)[]): number | null {
  return costs.reduce<number | null>((sum, cost) => (sum === null || cost == null ? null : sum + cost), 0);
}
