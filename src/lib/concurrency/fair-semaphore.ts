import { FairQueue } from './fair-queue.js';

/** Bounds how much work runs at once. Waiting flows take turns, so one tenant's backlog does not starve the rest. */
export class FairSemaphore {
  readonly #waiting = new FairQueue<() => void>();

  constructor(private free: number) {}

  async use<T>(work: () => Promise<T>, flow?: string): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((start) => this.#waiting.add(start, flow));
    try {
      return await work();
    } finally {
      const start = this.#waiting.take();
      if (start) start();
      else this.free++;
    }
  }
}
