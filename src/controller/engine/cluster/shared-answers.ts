import type { LRUCache } from 'lru-cache';
import { createLru } from '../../../lib/lru.js';

/** Lets the reconciles of many applications share one slow answer. A failure is not kept. */
export class SharedAnswers<T> {
  readonly #answers: LRUCache<string, { askedAt: number; answer: Promise<T> }>;

  constructor(limit: number) {
    this.#answers = createLru(limit);
  }

  /** An answer that was asked for at or after `since`. */
  get(key: string, { since, now }: { since: number; now: number }, ask: () => Promise<T>): Promise<T> {
    const known = this.#answers.get(key);
    if (known && known.askedAt >= since) return known.answer;
    const answer = ask();
    this.#answers.set(key, { askedAt: now, answer });
    answer.catch(() => this.#answers.peek(key)?.answer === answer && this.#answers.delete(key));
    return answer;
  }
}
