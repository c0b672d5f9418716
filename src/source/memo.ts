import type { LRUCache } from 'lru-cache';
import { createLru } from '../lib/lru.js';

/** Each poll uses what the fleet still needs. What has lain unused for this long is of commits gone by. */
const UNUSED_FOR = 10 * 60_000;

/**
 * Computes each key once. Concurrent callers share the work, and failures are not kept. Results are kept within a
 * bound, and new ones displace those that nobody uses, so that memory follows the fleet and not its history.
 */
export class Memo<T> {
  private readonly done: LRUCache<string, { result: Promise<T>; usedAt: number; weight: number }>;
  private readonly running = new Map<string, Promise<T>>();

  constructor(
    capacity: number,
    private readonly weigh: (value: T) => number = () => 1,
  ) {
    this.done = createLru(capacity, { weigh: ({ weight }) => weight });
  }

  get(key: string, compute: () => Promise<T>): Promise<T> {
    const kept = this.done.get(key);
    if (kept) kept.usedAt = performance.now();
    const known = kept?.result ?? this.running.get(key);
    if (known) return known;
    const result = compute();
    this.running.set(key, result);
    result.then(
      (value) => {
        this.running.delete(key);
        const now = performance.now();
        this.done.set(key, { result, usedAt: now, weight: this.weigh(value) });
        const oldest = (): { usedAt: number } | void => this.done.rvalues().next().value;
        while (now - (oldest()?.usedAt ?? now) > UNUSED_FOR) this.done.pop();
      },
      () => this.running.delete(key),
    );
    return result;
  }
}

/** Runs `compute` at the first call, and again only after a failure. */
export function lazy<T>(compute: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () =>
    (result ??= compute().catch((error: unknown) => {
      result = undefined;
      throw error;
    }));
}
