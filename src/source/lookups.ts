import type { LRUCache } from 'lru-cache';
import { createLru } from '../lib/lru.js';
import type { Clock } from '../lib/time.js';
import { normalizeUrl } from './address.js';
import type { Access } from './credentials.js';

/** Asks a repository a question at most once in a snapshot. */
export type Lookup = <T>(access: Access, question: string, ask: () => Promise<T>) => Promise<T>;

interface Answer {
  value: Promise<unknown>;
  askedAt: number;
  /** Orders look-ups and snapshots, which may fall in the same millisecond. */
  sequence: number;
  failed: boolean;
}

/** Long enough to spare a host that is down one request per application, short enough to see it return. */
const SHARE_FAILURES_FOR = 1000;

/** The look-ups that snapshots share with each other. */
export class Lookups {
  private readonly repositories = createLru<LRUCache<string, Answer>>(2000);
  private sequence = 0;

  constructor(private readonly clock: Clock) {}

  open(maxAge: number): Lookup {
    const opened = this.sequence++;
    const kept = new Map<string, Promise<unknown>>();
    const usable = ({ sequence, askedAt, failed }: Answer): boolean =>
      (sequence > opened && !failed) ||
      this.clock.now() - askedAt < (failed ? Math.min(maxAge, SHARE_FAILURES_FOR) : maxAge);
    return <T>(access: Access, question: string, ask: () => Promise<T>): Promise<T> => {
      const key = `${access.version} ${question}`;
      const value = kept.get(key) ?? this.share(access, key, usable, ask);
      kept.set(key, value);
      return value as Promise<T>;
    };
  }

  invalidate(url: string): void {
    this.repositories.delete(placeOf(url));
  }

  private share(
    access: Access,
    key: string,
    usable: (answer: Answer) => boolean,
    ask: () => Promise<unknown>,
  ): Promise<unknown> {
    const place = placeOf(access.address.url);
    const answers = this.repositories.get(place) ?? createLru<Answer>(1000);
    this.repositories.set(place, answers);
    const known = answers.get(key);
    if (known && usable(known)) return known.value;
    const answer = { value: ask(), askedAt: this.clock.now(), sequence: this.sequence++, failed: false };
    answer.value.catch(() => (answer.failed = true));
    answers.set(key, answer);
    return answer.value;
  }
}

/** Host and path only: news of a push names one URL, while applications may reach the repository by another. */
function placeOf(url: string): string {
  return normalizeUrl(url).replace(/^(?:\w+:\/\/)?(?:[^/]*@)?([^/:]*)(?::\d+)?/, '$1');
}
