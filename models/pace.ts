const SLOW_DOWN = 1.15;
const SPEED_UP = 0.99;
const FIRST_GAP_MS = 2;
const MEMORY_MS = 60_000;
/** The pace never falls below this many times what the provider has lately taken. */
const HEADROOM = 1.1;

/**
 * Spaces out the calls to one provider. There is no gap until it first throttles. From then on each call it takes
 * narrows the gap a little and each 429 widens it more, which settles just above its limit, whatever kind that is.
 */
export class Pace {
  #gap = 0;
  #lastAt = -Infinity;
  #slowedAt = -Infinity;
  /** When the recent calls that were not throttled were sent, oldest first. */
  readonly #taken: number[] = [];

  /** Takes the next turn if it has come. Otherwise returns how long to wait before asking again. */
  claim(now: number): number {
    // After a rest, the limit that an earlier run met says nothing.
    if (now - this.#lastAt > this.#gap + MEMORY_MS) [this.#gap, this.#taken.length] = [0, 0];
    const due = this.#lastAt + this.#gap;
    if (now < due) return due - now;
    // A timer fires late, and counting from the due time keeps that from adding up.
    this.#lastAt = Math.max(due, now - this.#gap);
    this.#gap *= SPEED_UP;
    this.#taken.push(now);
    if (now - (this.#taken[0] ?? now) > 2 * MEMORY_MS)
      this.#taken.splice(
        0,
        this.#taken.findIndex((at) => now - at < MEMORY_MS),
      );
    return 0;
  }

  throttled(sentAt: number, now: number): void {
    this.#taken.pop();
    this.#gap /= SPEED_UP;
    // A burst is refused all at once. That is one lesson, and learning it from each call would slow down far too much.
    if (sentAt < this.#slowedAt) return;
    this.#slowedAt = now;
    const [oldest] = this.#taken;
    if (oldest === undefined) return;
    const widest = (now - oldest) / this.#taken.length / HEADROOM;
    this.#gap = Math.min(Math.max(this.#gap * SLOW_DOWN, FIRST_GAP_MS), widest);
  }
}

const paces = new Map<string, Pace>();

/** Models at one URL may share a limit, and calls that are paced apart collide on it. */
export function paceAt(url: string): Pace {
  const pace = paces.get(url) ?? new Pace();
  paces.set(url, pace);
  return pace;
}
