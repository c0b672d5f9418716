import { FairQueue } from '../lib/concurrency/fair-queue.js';
import type { Clock } from '../lib/time.js';
import { ApiError } from './api.js';
import { Ramp } from './ramp.js';

export interface RequestLimits {
  /** Requests under way at once, watches aside. Default: 32. */
  concurrency?: number;
  /** Requests a second, after a burst of as many. Default: 0, which is no limit. */
  qps?: number;
  /** Work up to `concurrency` only while requests keep waiting: see `Ramp`. */
  ramp?: boolean;
}

export interface LimitedRequest<T> {
  send(): Promise<T>;
  /** The milliseconds for which a result asks all requests to wait, if it is a sign of overload. */
  pushback?(result: T): number | undefined;
  /** Waiting flows take turns. */
  flow?: string;
  /** Of its body. */
  bytes?: number;
}

const DEFAULT_CONCURRENCY = 32;
/** A request counts once more for each so many bytes that the server has to parse, merge and validate. */
const BYTES_PER_SLOT = 64 * 1024;
/** However long a server asks for, one request then finds out whether it still means it. */
const LONGEST_HOLD = 10_000;

/**
 * Bounds the requests to one server. When the server pushes back or lets a request time out, the bound on concurrency
 * halves; it then creeps up again.
 */
export class Limiter {
  readonly #waiting = new FairQueue<{ weight: number; resolve: () => void; reject: (error: Error) => void }>();
  readonly #ceiling: number;
  readonly #qps: number;
  readonly #ramp?: Ramp;
  #limit: number;
  #active = 0;
  /** The weights of the requests under way. */
  #load = 0;
  /** Requests that were sent together are refused together, and that is one signal, not many. */
  #era = 0;
  #heldUntil = -Infinity;
  /** When the requests sent so far would all have left, at an even rate. */
  #paidUntil = -Infinity;
  #cancelTimer?: () => void;

  constructor(
    { concurrency = DEFAULT_CONCURRENCY, qps = 0, ramp }: RequestLimits,
    private readonly clock: Clock,
  ) {
    this.#limit = this.#ceiling = concurrency;
    this.#qps = qps;
    this.#ramp = ramp ? new Ramp() : undefined;
  }

  async run<T>(request: LimitedRequest<T>): Promise<T> {
    const weight = 1 + Math.floor((request.bytes ?? 0) / BYTES_PER_SLOT);
    await new Promise<void>((resolve, reject) => {
      this.#waiting.add({ weight, resolve, reject }, request.flow);
      this.#admit();
    });
    const era = this.#era;
    try {
      const result = await request.send();
      const hold = request.pushback?.(result);
      if (hold === undefined) this.#limit = Math.min(this.#ceiling, this.#limit + 1 / this.#limit);
      else this.#backOff(hold, era);
      return result;
    } catch (error) {
      if (error instanceof ApiError && ['Timeout', 'Silence'].includes(error.reason)) this.#backOff(0, era);
      throw error;
    } finally {
      this.#active -= 1;
      this.#load -= weight;
      this.#admit();
    }
  }

  /** Fails all that wait, rather than let each wait for its own time-out. */
  rejectWaiting(error: Error): void {
    for (const { reject } of this.#waiting.drain()) reject(error);
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }

  #backOff(hold: number, era: number): void {
    this.#heldUntil = Math.max(this.#heldUntil, this.clock.now() + Math.min(hold, LONGEST_HOLD));
    if (era !== this.#era) return;
    this.#limit = Math.max(1, this.#limit / 2);
    this.#era += 1;
  }

  #admit(): void {
    const spacing = this.#qps > 0 ? 1000 / this.#qps : 0;
    const burst = spacing > 0 ? Math.max(0, 1000 - spacing) : 0;
    while (this.#waiting.size > 0 && this.#load < Math.floor(this.#limit)) {
      const now = this.clock.now();
      const turn = Math.max(this.#heldUntil, this.#paidUntil - burst) - now;
      const wait = turn > 0 ? turn : (this.#ramp?.wait(this.#active, this.#waiting.size, now) ?? 0);
      if (wait > 0) return this.#admitAfter(wait);
      if (spacing > 0) this.#paidUntil = Math.max(this.#paidUntil, now) + spacing;
      this.#active += 1;
      const next = this.#waiting.take();
      this.#load += next?.weight ?? 0;
      next?.resolve();
    }
  }

  #admitAfter(wait: number): void {
    this.#cancelTimer ??= this.clock.after(wait, () => {
      this.#cancelTimer = undefined;
      this.#admit();
    });
  }
}
