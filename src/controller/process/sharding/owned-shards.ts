import type { Clock } from '../../../lib/time.js';

/** Reconciles tend to end together, and each change of the owned shards has the engine go through all applications. */
const GATHER = 20;

/**
 * The shards that this replica's engine works on. One that is given up starts no more reconciles, and leaves only when the
 * last has ended: until then a reconcile may still prune, and must know what the cluster's other applications declare.
 */
export class OwnedShards {
  readonly #owned = new Set<number>();
  readonly #leaving = new Set<number>();
  /** Reconciles under way, by shard. */
  readonly #reconciles = new Map<number, number>();
  readonly #listeners = new Set<() => void>();
  #gathering = false;

  constructor(private readonly clock: Clock) {}

  /** Those that are leaving included. */
  get shards(): ReadonlySet<number> {
    return this.#owned;
  }

  /** Call before a reconcile, and call the result after it. Undefined if the reconcile must not run. */
  enter(shard: number): (() => void) | undefined {
    if (!this.#owned.has(shard) || this.#leaving.has(shard)) return undefined;
    this.#count(shard, 1);
    return () => {
      if (this.#count(shard, -1) > 0 || !this.#leaving.has(shard) || this.#gathering) return;
      this.#gathering = true;
      this.clock.after(GATHER, () => {
        this.#gathering = false;
        this.#dropIdle();
      });
    };
  }

  take(shards: number[]): void {
    for (const shard of shards) this.#owned.add(shard);
    this.#announce();
  }

  /** A shard that has begun to leave does so even if it is wanted again. */
  keepOnly(wanted: ReadonlySet<number>): void {
    for (const shard of this.#owned) if (!wanted.has(shard)) this.#leaving.add(shard);
    this.#dropIdle();
  }

  /** Returns an unsubscribe function. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  #count(shard: number, by: number): number {
    const reconciles = (this.#reconciles.get(shard) ?? 0) + by;
    this.#reconciles.set(shard, reconciles);
    return reconciles;
  }

  #dropIdle(): void {
    const idle = [...this.#leaving].filter((shard) => !this.#reconciles.get(shard));
    for (const shard of idle) {
      this.#leaving.delete(shard);
      this.#owned.delete(shard);
    }
    if (idle.length > 0) this.#announce();
  }

  #announce(): void {
    for (const listener of this.#listeners) listener();
  }
}
