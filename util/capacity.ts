/** How much may be under way at once, by count and by size. */
export class Capacity {
  #count: number;
  #size: number;

  constructor(count: number, size: number) {
    this.#count = count;
    this.#size = size;
  }

  /** False when there is no room, and then nothing is taken. */
  tryAcquire(size: number): boolean {
    if (this.#count === 0 || !this.tryGrow(size)) return false;
    this.#count--;
    return true;
  }

  /** More size for one that is under way. */
  tryGrow(size: number): boolean {
    if (size > this.#size) return false;
    this.#size -= size;
    return true;
  }

  release(size: number): void {
    this.#count++;
    this.#size += size;
  }
}
