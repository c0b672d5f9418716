import { LRUCache } from 'lru-cache';
import type { ScmBranch, ScmRepository } from '../../../generate/inputs.js';
import type { Clock } from '../../../lib/time.js';

const MAX_ROWS = 500_000;
/** Long enough that one broken repository does not have a whole organisation scanned again at every retry. */
const EXPIRES_SOON = 5 * 60_000;

/** Lists that hosted services gave, each kept for a time. A failure is never kept, and drops what was. */
export class ProviderCache<T> {
  readonly #clock: Clock;
  readonly #answers = new LRUCache<string, { until: number; rows: T[] }>({
    maxSize: MAX_ROWS,
    sizeCalculation: ({ rows }) => rows.length + 1,
  });

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** `keepFor` is in milliseconds. */
  async get(
    key: string,
    { keepFor, fresh }: { keepFor: number; fresh: boolean },
    ask: () => Promise<T[]>,
  ): Promise<T[]> {
    const askedAt = this.#clock.now();
    const kept = this.#answers.get(key);
    if (kept && !fresh && askedAt < kept.until) return kept.rows;
    this.#answers.delete(key);
    const rows = await ask();
    this.#answers.set(key, { until: askedAt + keepFor, rows });
    return rows;
  }

  /** Has an answer asked for again soon. */
  expireSoon(key: string): void {
    const kept = this.#answers.peek(key);
    if (kept) kept.until = Math.min(kept.until, this.#clock.now() + EXPIRES_SOON);
  }
}

/**
 * A repository that keeps its host's answers, but not its failures. A failure may mean that the listing itself is out of
 * date, or that its token has expired, so the caller is told.
 */
export function askedOnce(repository: ScmRepository, onFailure: () => void): ScmRepository {
  const once = <T>(): ((key: string, ask: () => Promise<T>) => Promise<T>) => {
    const answers = new Map<string, Promise<T>>();
    return (key, ask) => {
      const known = answers.get(key);
      if (known) return known;
      const answer = ask();
      answers.set(key, answer);
      answer.catch(() => {
        answers.delete(key);
        onFailure();
      });
      return answer;
    };
  };
  const [labels, branches, paths] = [once<string[]>(), once<ScmBranch[]>(), once<boolean>()];
  return {
    ...repository,
    labels: () => labels('', () => repository.labels()),
    branches: () => branches('', () => repository.branches()),
    hasPath: (branch, path) => paths(`${branch.name}:${path}`, () => repository.hasPath(branch, path)),
  };
}
