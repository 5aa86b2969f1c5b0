import { type Context, createContext, Script } from 'node:vm';
import { LRUCache } from 'lru-cache';

const BASE_MS = 1000;
const CHARACTERS_PER_MS = 1000;
const MAX_USE_MS = 10_000;
const MAX_REQUEST_MS = 30_000;
const MAX_TIMEOUTS = 3;

/**
 * Counts recent timeouts by pattern. One that keeps timing out is skipped for a minute, or a thousand texts would block
 * the thread for a thousand seconds.
 */
const recentTimeouts = new LRUCache<string, number>({ max: 1000, ttl: 60_000 });
const script = new Script('work()');
let context: Context | undefined;

/**
 * Runs work that uses a user's regular expressions, and returns undefined if it runs out of time or stack. A vm
 * script's timeout is the only way to interrupt a match while still supporting every JavaScript pattern.
 */
export function withRegexTimeout<T>(patterns: string, characters: number, work: () => T): T | undefined {
  const count = recentTimeouts.get(patterns) ?? 0;
  if (count >= MAX_TIMEOUTS) return undefined;
  context ??= createContext();
  context.work = work;
  try {
    const timeout = Math.min(BASE_MS + Math.floor(characters / CHARACTERS_PER_MS), MAX_USE_MS);
    return script.runInContext(context, { timeout }) as T;
  } catch (error) {
    const timedOut = (error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    if (!timedOut && !(error instanceof RangeError)) throw error;
    recentTimeouts.set(patterns, count + 1);
    return undefined;
  } finally {
    context.work = undefined;
  }
}

/**
 * The time that all of one request's regex work may take. Only time spent in that work counts, so a busy process does
 * not use it up.
 */
export class RegexTimeBudget {
  #leftMs = MAX_REQUEST_MS;

  /** Returns undefined, without running the work, once the budget is used up. */
  spend<T>(work: () => T): T | undefined {
    if (this.#leftMs <= 0) return undefined;
    const startedAt = performance.now();
    try {
      return work();
    } finally {
      this.#leftMs -= performance.now() - startedAt;
    }
  }
}

export const MAX_PATTERN_CHARACTERS = 10_000;
export const SLOW_PATTERN_FIX = 'Remove any repeat of a repeat, such as (a+)+, and bound the rest, as in .{0,200}.';

const MAX_FAST_STEPS = 20_000_000;
const REPEATED_GROUP_OR_BACKREFERENCE = /\)[*+{]|\\[1-9k]/;
const CHOICES = /[*+|]|(?<!(?<!\\)\()\?|\{(\d+)(,?)(\d*)\}/g;

/**
 * Whether a search is certain to be fast, and so needs no timeout, which costs a thread. It bounds the steps by
 * assuming that every choice is tried at every position. Escaped symbols count as choices too, which only makes it more
 * cautious.
 */
export function isFastPattern(pattern: string, characters: number): boolean {
  if (REPEATED_GROUP_OR_BACKREFERENCE.test(pattern)) return false;
  let [paths, length] = [characters + 1, pattern.length];
  for (const [sign, least = '0', comma, most] of pattern.matchAll(CHOICES)) {
    length += Number(least);
    if (sign === '?' || sign === '|') paths *= 2;
    else if (most) paths *= Math.abs(Number(most) - Number(least)) + 1;
    else if (comma !== '') paths *= characters + 1;
  }
  return paths * length <= MAX_FAST_STEPS;
}
