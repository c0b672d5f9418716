import { ApiError } from '../../kube/api.js';
import { clip, messageOf } from '../../lib/json.js';
import type { Clock } from '../../lib/time.js';
import { SourceError } from '../../source/sources.js';

export type Failure = { kind: 'failed'; message: string; passing: boolean };
export type Result<T> = { kind: 'pending' } | { kind: 'ready'; value: T } | Failure;

/** What a job needs of the pass that looks at it. */
export interface Caller {
  clock: Clock;
  wake(): void;
  later(delay: number): void;
}

/** Work that may be slow, such as a fetch or a render. It runs beside the passes, which only look at its result. */
export class Job<T> {
  #result: Result<T> = { kind: 'pending' };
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

  look(caller: Caller, work: () => Promise<T>): Result<T> {
    const wait = this.#dueAt - caller.clock.now();
    if (!this.#running && wait <= 0) void this.#run(caller, work);
    else if (!this.#running && wait < Infinity) caller.later(wait);
    return this.#result;
  }

  async #run(caller: Caller, work: () => Promise<T>): Promise<void> {
    this.#running = true;
    this.#dueAt = Infinity;
    try {
      this.#result = { kind: 'ready', value: await work() };
      this.#failures = 0;
    } catch (error) {
      this.#fail(error, caller.clock.now());
    }
    this.#running = false;
    caller.wake();
  }

  #fail(error: unknown, now: number): void {
    const passing = (error instanceof SourceError || error instanceof ApiError) && error.passing;
    if (this.#failures === 0) this.#failingSince = now;
    this.#failures += 1;
    if (passing) this.#dueAt = Math.min(this.#dueAt, now + Math.min(250 * 2 ** this.#failures, 30_000));
    if (passing && this.#result.kind === 'ready' && now - this.#failingSince < this.tolerance) return;
    this.#result = { kind: 'failed', message: clip(messageOf(error)), passing };
  }
}
