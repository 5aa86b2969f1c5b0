import { hash } from 'node:crypto';

/** Returns a number in [0, 1). */
export type Random = () => number;

/** The same key always gives the same sequence. */
export function seeded(key: string): Random {
  let draws = 0;
  return () => Number.parseInt(hash('sha1', `${key}/${draws++}`).slice(0, 8), 16) / 2 ** 32;
}

export function between(random: Random, low: number, high: number): number {
  return low + Math.floor(random() * (high - low + 1));
}

export function pick<T>(random: Random, items: readonly T[]): T {
  const item = items[between(random, 0, items.length - 1)];
  if (item === undefined) throw new Error('There is nothing to pick from.');
  return item;
}

export function pickWeighted<T>(random: Random, items: readonly T[], weight: (item: T) => number): T {
  const tickets = items.flatMap((item) => Array.from({ length: weight(item) }, () => item));
  return pick(random, tickets);
}

export function shuffle<T>(random: Random, items: readonly T[]): T[] {
  return items
    .map((item) => ({ item, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}
