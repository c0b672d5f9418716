/** A queue whose flows take turns, so that a long one holds up another by one item. Each flow is oldest first. */
export class FairQueue<T> {
  readonly #flows = new Map<string, { items: T[]; taken: number }>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  add(item: T, flow = ''): void {
    const waiting = this.#flows.get(flow);
    if (waiting) waiting.items.push(item);
    else this.#flows.set(flow, { items: [item], taken: 0 });
    this.#size += 1;
  }

  take(): T | undefined {
    for (const [flow, waiting] of this.#flows) {
      const item = waiting.items[waiting.taken++];
      // Shifting a long array copies all of it each time.
      if (waiting.taken * 2 >= waiting.items.length) {
        waiting.items = waiting.items.slice(waiting.taken);
        waiting.taken = 0;
      }
      this.#flows.delete(flow);
      if (waiting.items.length > 0) this.#flows.set(flow, waiting);
      this.#size -= 1;
      return item;
    }
    return undefined;
  }

  /** Takes items for as long as there are any, those that are added meanwhile included. */
  *drain(): Generator<T> {
    while (this.#size > 0) yield this.take() as T;
  }

  clear(): void {
    this.#flows.clear();
    this.#size = 0;
  }
}
