import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { controllerOf, type KubeObject } from '../api/object.js';
import { FairQueue } from '../lib/concurrency/fair-queue.js';
import { messageOf } from '../lib/json.js';
import type { Clock } from '../lib/time.js';
import { hasStatus } from './api.js';
import { backoff, settlesWithin } from './clock.js';
import { queueMetrics, type QueueMetrics } from './metrics.js';

export type Outcome = { kind: 'done' } | { kind: 'again'; after: number } | { kind: 'retry'; error: unknown };

export interface WorkQueueOptions {
  /** A metric label, so one of a fixed few. */
  name: string;
  clock: Clock;
  log: Logger;
  registry?: Registry;
  concurrency: number;
  /** A reconcile that has taken this many milliseconds is waiting for others, and no longer counts towards `concurrency`. */
  patience?: number;
  /** A throw is a retry. */
  reconcile: (key: string) => Promise<Outcome>;
  /** Keys of different flows take turns. Default: there is one flow. */
  flowOf?: (key: string) => string;
}

/** Reconciles that need no I/O never leave the microtask queue. After this long they give way to the Lease and the probes. */
const LONGEST_BURST = 50;

/** Runs one reconcile at a time per key, each flow's oldest first. A key that is added while it waits runs once; while it runs, once more. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #metrics?: QueueMetrics;
  /** Keys, with when each was added. */
  readonly #waiting = new Map<string, number>();
  readonly #order = new FairQueue<string>();
  readonly #running = new Map<string, { again: boolean }>();
  readonly #timers = new Map<string, { due: number; cancel: () => void }>();
  readonly #failures = new Map<string, number>();
  readonly #workers = new Set<Promise<void>>();
  #busy = 0;
  #stopped = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    this.#metrics = options.registry && queueMetrics(options.registry);
    this.#deepen(0);
  }

  /** Whether no key waits or runs. Keys that are due later do not count. */
  get idle(): boolean {
    return this.#waiting.size === 0 && this.#running.size === 0;
  }

  add(key: string): void {
    if (this.#stopped || this.#waiting.has(key)) return;
    const running = this.#running.get(key);
    if (running) {
      running.again = true;
      return;
    }
    this.#waiting.set(key, this.#options.clock.now());
    this.#order.add(key, this.#options.flowOf?.(key));
    this.#deepen(1);
    if (this.#busy >= this.#options.concurrency) return;
    this.#busy += 1;
    const worker = this.#work().finally(() => this.#workers.delete(worker));
    this.#workers.add(worker);
  }

  /** A key has one timer: the earliest. */
  addAfter(key: string, delay: number): void {
    const { clock } = this.#options;
    const due = clock.now() + delay;
    const pending = this.#timers.get(key);
    if (this.#stopped || (pending && pending.due <= due)) return;
    pending?.cancel();
    const cancel = clock.after(Math.max(0, delay), () => {
      this.#timers.delete(key);
      this.add(key);
    });
    this.#timers.set(key, { due, cancel });
  }

  /** Drops what waits, and resolves when the reconciles under way have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#deepen(-this.#waiting.size);
    this.#waiting.clear();
    this.#order.clear();
    for (const { cancel } of this.#timers.values()) cancel();
    this.#timers.clear();
    await Promise.all(this.#workers);
  }

  async #work(): Promise<void> {
    const { clock, name } = this.#options;
    // The caller of add() finishes first, so that the keys of one batch of changes merge.
    await Promise.resolve();
    let burst = clock.now();
    for (const key of this.#order.drain()) {
      const added = this.#waiting.get(key) ?? clock.now();
      this.#waiting.delete(key);
      this.#deepen(-1);
      this.#metrics?.wait.observe({ queue: name }, (clock.now() - added) / 1000);
      await this.#start(key);
      if (this.#waiting.size > 0 && clock.now() - burst > LONGEST_BURST) {
        await new Promise<void>((resolve) => clock.after(0, resolve));
        burst = clock.now();
      }
    }
    this.#busy -= 1;
  }

  #start(key: string): Promise<unknown> {
    const { clock, patience } = this.#options;
    if (patience === undefined) return this.#runOnce(key);
    const run = this.#runOnce(key).finally(() => this.#workers.delete(run));
    this.#workers.add(run);
    return settlesWithin(clock, patience, run);
  }

  async #runOnce(key: string): Promise<void> {
    const { clock, name } = this.#options;
    const running = { again: false };
    this.#running.set(key, running);
    const started = clock.now();
    const outcome = await this.#reconcile(key);
    this.#running.delete(key);
    this.#metrics?.work.observe({ queue: name }, (clock.now() - started) / 1000);
    this.#metrics?.outcomes.inc({ queue: name, outcome: outcome.kind });
    if (outcome.kind === 'retry') this.#retry(key, outcome.error);
    else this.#failures.delete(key);
    if (outcome.kind === 'again') this.addAfter(key, outcome.after);
    if (running.again) this.add(key);
  }

  async #reconcile(key: string): Promise<Outcome> {
    try {
      return await this.#options.reconcile(key);
    } catch (error) {
      return { kind: 'retry', error };
    }
  }

  #retry(key: string, error: unknown): void {
    const failures = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, failures);
    const routine = this.#stopped || (hasStatus(error, 404, 409) && failures < 5);
    const { log, name } = this.#options;
    log[routine ? 'debug' : 'warn']({ queue: name, key, failures, error: messageOf(error) }, 'pass failed; will retry');
    if (error instanceof TypeError || error instanceof RangeError) log.error({ key, stack: error.stack }, 'bug');
    this.addAfter(key, backoff(failures));
  }

  #deepen(by: number): void {
    this.#metrics?.depth.inc({ queue: this.#options.name }, by);
  }
}

/** An Application's flow in fair queues: that of its set. Those without an owner share their namespace's. */
export function flowOf(object: KubeObject | undefined): string {
  return (object && (controllerOf(object)?.uid ?? object.metadata.namespace)) ?? '';
}
