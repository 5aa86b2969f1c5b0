const SLOW_DOWN = 1.15;
const SPEED_UP = 0.99;
const FIRST_GAP_MS = 2;
const MEMORY_MS = 60_000;
/** The pace never falls below this many times what the provider has lately taken. */
const HEADROOM = 1.1;
/** How long after its last call a process still counts as one of a provider's callers. */
const CALLING_MS = 3000;

/**
 * Spaces out the calls to one provider. There is no gap until it first throttles. From then on each call it takes
 * narrows the gap a little and each 429 widens it more, which settles just above its limit, whatever kind that is.
 * The gap is the provider's, so processes that call it together each leave that gap times their number.
 */
export class RateLimiter {
  /** The least gap, where the provider has been given a ceiling. */
  minGapMs = 0;
  #gap = 0;
  #callers = 1;
  #heardAt = -Infinity;
  #lastAt = -Infinity;
  #slowedAt = -Infinity;
  /** When the recent calls that were not throttled were sent, oldest first. Each stands for one by every caller. */
  readonly #taken: { at: number; callers: number }[] = [];

  /** Takes the next turn if it has come. Otherwise returns how long to wait before asking again. */
  tryAcquire(now: number): number {
    // After a rest, the limit that an earlier run met says nothing.
    if (now - this.#lastAt > this.#ownGap + MEMORY_MS) {
      this.#taken.length = 0;
      if (now - this.#heardAt > MEMORY_MS) this.#gap = 0;
    }
    const due = this.#lastAt + this.#ownGap;
    if (now < due) return due - now;
    // A timer fires late, and counting from the due time keeps that from adding up.
    this.#lastAt = Math.max(due, now - this.#ownGap);
    this.#gap *= SPEED_UP;
    this.#taken.push({ at: now, callers: this.#callers });
    if (now - (this.#taken[0]?.at ?? now) > 2 * MEMORY_MS)
      this.#taken.splice(
        0,
        this.#taken.findIndex(({ at }) => now - at < MEMORY_MS),
      );
    return 0;
  }

  onThrottled(sentAt: number, now: number): void {
    this.#taken.pop();
    this.#gap /= SPEED_UP;
    // A burst is refused all at once. That is one lesson, and learning it from each call would slow down far too much.
    if (sentAt < this.#slowedAt) return;
    this.#slowedAt = now;
    // Processes with one gap stay in step, so the one that comes last would be refused every time.
    if (this.#callers > 1) this.#lastAt += this.#sharedGap;
    const [oldest] = this.#taken;
    if (oldest === undefined) return;
    const taken = this.#taken.reduce((sum, { callers }) => sum + callers, 0);
    const widest = (now - oldest.at) / taken / HEADROOM;
    this.#gap = Math.min(Math.max(this.#sharedGap * SLOW_DOWN, FIRST_GAP_MS), widest);
  }

  /** What to tell the other processes, while this one is calling. */
  report(now: number): number | undefined {
    return now - this.#lastAt < this.#ownGap + CALLING_MS ? this.#gap : undefined;
  }

  /** Takes in the others' reports. Averaging brings all to one gap, and never to a wider one than any has needed. */
  mergeReports(others: number[], now: number): void {
    const known = [this.report(now) ?? 0, ...others].filter((gap) => gap > 0);
    this.#callers = others.length + 1;
    if (!others.some((gap) => gap > 0)) return;
    this.#gap = known.reduce((sum, gap) => sum + gap) / known.length;
    this.#heardAt = now;
  }

  get #sharedGap(): number {
    return Math.max(this.#gap, this.minGapMs);
  }

  get #ownGap(): number {
    return this.#sharedGap * this.#callers;
  }
}

/** A provider, as config/models.yaml lists it. */
export interface ProviderRateLimit {
  base_url: string;
  requests_per_minute?: number;
}

const paces = new Map<string, RateLimiter>();
let ceilings: ProviderRateLimit[] = [];

/** Replaces the ceilings of this process. They are no part of a release, so one can change while a rollout runs. */
export function setRateLimits(providers: ProviderRateLimit[]): void {
  ceilings = providers;
  for (const [url, pace] of paces) pace.minGapMs = floorAt(url);
}

/** The lowest ceiling holds, since one URL has one pace. */
function floorAt(url: string): number {
  const gaps = ceilings.map(({ base_url, requests_per_minute = Infinity }) =>
    url.startsWith(base_url.replace(/\/*$/, '/')) ? 60_000 / requests_per_minute : 0,
  );
  return Math.max(0, ...gaps);
}

export interface RateReport {
  url: string;
  gapMs: number;
}

/** One round of keeping pace with other processes. `exchange` gives them this one's reports, and returns theirs. */
export async function syncRateLimiters(exchange: (own: RateReport[]) => Promise<RateReport[]>): Promise<void> {
  const others = await exchange(
    [...paces].flatMap(([url, pace]) => {
      const gapMs = pace.report(performance.now());
      return gapMs === undefined ? [] : [{ url, gapMs }];
    }),
  );
  for (const url of new Set([...paces.keys(), ...others.map((other) => other.url)])) {
    const gaps = others.filter((other) => other.url === url).map(({ gapMs }) => gapMs);
    rateLimiterFor(url).mergeReports(gaps, performance.now());
  }
}

/** Models at one URL may share a limit, and calls that are paced apart collide on it. */
export function rateLimiterFor(url: string): RateLimiter {
  const pace = paces.get(url) ?? new RateLimiter();
  pace.minGapMs = floorAt(url);
  paces.set(url, pace);
  return pace;
}
