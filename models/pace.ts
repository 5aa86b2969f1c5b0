const SLOW_DOWN = 1.15;
const SPEED_UP = 0.99;
const FIRST_GAP_MS = 2;
const MEMORY_MS = 60_000;
/** The pace never falls below this many times what the provider has lately taken. */
const HEADROOM = 1.1;

/**
 * Spaces out the calls to one provider. There is no gap until it first throttles. From then on each call narrows the gap
 * a little and each 429 widens it more, which settles just above the provider's limit, whatever kind of limit that is.
 */
export class Pace {
  #gap = 0;
  #lastAt = -Infinity;
  /** When the recent calls that were not throttled were sent, oldest first. */
  readonly #taken: number[] = [];

  /** Takes the next turn if it has come. Otherwise returns how long to wait before asking again. */
  claim(now: number): number {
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

  throttled(now: number): void {
    this.#taken.pop();
    const [oldest] = this.#taken;
    if (oldest === undefined) return;
    const widest = (now - oldest) / this.#taken.length / HEADROOM;
    this.#gap = Math.min(Math.max(this.#gap * SLOW_DOWN, FIRST_GAP_MS), widest);
  }
}
