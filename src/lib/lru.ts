import { LRUCache } from 'lru-cache';

interface LruOptions<T> {
  /** Default: each entry weighs 1. */
  weigh?: (value: T, key: string) => number;
  onEvict?: (key: string) => void;
}

/**
 * A cache within a total weight. It grows as it fills, where the library's `max` would allocate all at once. A value
 * that is over the capacity by itself is kept alone, since whoever asked for it will ask again.
 */
export function createLru<T extends NonNullable<unknown>>(
  capacity: number,
  { weigh = () => 1, onEvict }: LruOptions<T> = {},
): LRUCache<string, T> {
  const maxSize = Math.max(1, Math.floor(capacity));
  return new LRUCache<string, T>({
    maxSize,
    sizeCalculation: (value, key) => Math.min(maxSize, Math.max(1, Math.ceil(weigh(value, key)))),
    disposeAfter: onEvict && ((_value, key, reason) => reason === 'evict' && onEvict(key)),
  });
}
