import { setMaxListeners } from 'node:events';
import { pause } from '../../kube/clock.js';
import type { Clock } from '../../lib/time.js';

export const BACKLOG = 1000;
/** The waits between attempts. */
const RETRY_DELAYS = [1000, 5000, 30_000];

/** A failure that another attempt may not meet. */
export class TransientError extends Error {
  constructor(
    message: string,
    /** Milliseconds for which the receiver asked to be left alone. */
    readonly wait = 0,
  ) {
    super(message);
  }
}

export interface Delivery {
  send(): Promise<void>;
  giveUp(error: unknown): void;
}

/**
 * Delivers in the background, in order within each queue. Queues run side by side, and a full outbox takes its room from
 * the longest queue, so a dead receiver delays and loses only its own messages.
 */
export class Outbox {
  readonly #queues = new Map<string, Delivery[]>();
  readonly #draining = new Set<Promise<void>>();
  readonly #stopping = new AbortController();
  #size = 0;

  constructor(private readonly clock: Clock) {
    // Each queue may be waiting on the signal.
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Deliveries that wait, apart from those under way. */
  get size(): number {
    return this.#size;
  }

  /** Never blocks or throws. */
  add(key: string, delivery: Delivery): void {
    if (this.#size >= BACKLOG) this.#makeRoom();
    this.#size += 1;
    const queue = this.#queues.get(key);
    if (queue) {
      queue.push(delivery);
      return;
    }
    const draining = this.#drain(key, [delivery]).finally(() => this.#draining.delete(draining));
    this.#draining.add(draining);
  }

  /** From now on nothing waits for another attempt. Resolves when the outbox is empty. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#draining);
  }

  #makeRoom(): void {
    const longest = [...this.#queues.values()].reduce((a, b) => (b.length > a.length ? b : a));
    this.#size -= 1;
    longest.shift()?.giveUp(new Error(`it was dropped, because ${BACKLOG} messages were waiting`));
  }

  async #drain(key: string, queue: Delivery[]): Promise<void> {
    this.#queues.set(key, queue);
    for (let delivery = queue.shift(); delivery; delivery = queue.shift()) {
      this.#size -= 1;
      await this.#deliver(delivery);
    }
    this.#queues.delete(key);
  }

  async #deliver(delivery: Delivery): Promise<void> {
    const { signal } = this.#stopping;
    for (let attempt = 0; ; attempt++) {
      try {
        return await delivery.send();
      } catch (error) {
        const delay = RETRY_DELAYS[attempt];
        if (!(error instanceof TransientError) || delay === undefined || signal.aborted) return delivery.giveUp(error);
        await pause(this.clock, Math.max(delay, error.wait), signal);
      }
    }
  }
}
