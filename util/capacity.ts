/** Limits the work in flight, by count and by total size. */
export class Capacity {
  #count: number;
  #size: number;

  constructor(count: number, size: number) {
    this.#count = count;
    this.#size = size;
  }

  /** Returns false, and takes nothing, when there is no room. */
  tryAcquire(size: number): boolean {
    if (this.#count === 0 || !this.tryGrow(size)) return false;
    this.#count--;
    return true;
  }

  /** Takes more size for work that is already in flight. */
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
