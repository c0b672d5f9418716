import { ApiError } from '../../kube/api.js';
import { clip, messageOf } from '../../lib/json.js';
import type { Clock } from '../../lib/time.js';
import { SourceError } from '../../source/sources.js';

export type TaskFailure = { kind: 'failed'; message: string; transient: boolean };
export type TaskResult<T> = { kind: 'pending' } | { kind: 'ready'; value: T } | TaskFailure;

/** What a task needs of the reconcile that polls it. */
export interface Caller {
  clock: Clock;
  requeue(): void;
  requeueAfter(delay: number): void;
}

/** Work that may be slow, such as a fetch or a render. It runs beside the reconciles, which only poll for its result. */
export class BackgroundTask<T> {
  #result: TaskResult<T> = { kind: 'pending' };
  #running = false;
  #dueAt = -Infinity;
  #failures = 0;
  #failingSince = 0;

  /** For `tolerance` milliseconds of an outage, the last good result stands. */
  constructor(
    readonly key: string,
    private readonly tolerance = 0,
  ) {}

  get failed(): boolean {
    return this.#result.kind === 'failed';
  }

  /** Has the work done again. Meanwhile the last result stands. */
  expire(): void {
    this.#dueAt = -Infinity;
  }

  poll(caller: Caller, sync: () => Promise<T>): TaskResult<T> {
    const wait = this.#dueAt - caller.clock.now();
    if (!this.#running && wait <= 0) void this.#run(caller, sync);
    else if (!this.#running && wait < Infinity) caller.requeueAfter(wait);
    return this.#result;
  }

  async #run(caller: Caller, sync: () => Promise<T>): Promise<void> {
    this.#running = true;
    this.#dueAt = Infinity;
    try {
      this.#result = { kind: 'ready', value: await sync() };
      this.#failures = 0;
    } catch (error) {
      this.#fail(error, caller.clock.now());
    }
    this.#running = false;
    caller.requeue();
  }

  #fail(error: unknown, now: number): void {
    const transient = (error instanceof SourceError || error instanceof ApiError) && error.transient;
    if (this.#failures === 0) this.#failingSince = now;
    this.#failures += 1;
    if (transient) this.#dueAt = Math.min(this.#dueAt, now + Math.min(250 * 2 ** this.#failures, 30_000));
    if (transient && this.#result.kind === 'ready' && now - this.#failingSince < this.tolerance) return;
    this.#result = { kind: 'failed', message: clip(messageOf(error)), transient };
  }
}
