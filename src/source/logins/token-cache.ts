import { digestOf } from '../../lib/json.js';
import { createLru } from '../../lib/lru.js';
import type { Clock } from '../../lib/time.js';

export interface Grant {
  token: string;
  /** Milliseconds for which its issuer says that it holds. Counting on our own clock keeps the issuer's out of it. */
  lifetime: number;
}

/** A fetch may take five minutes, and its token must last that long. */
const MARGIN = 10 * 60_000;

/** Short-lived tokens, each reused while it lasts. `identity` is whatever tells one login from another. */
export class TokenCache {
  private readonly tokens = createLru<{ token: Promise<string>; until: number }>(1000);

  constructor(private readonly clock: Clock) {}

  get(identity: unknown, request: (now: number) => Promise<Grant>): Promise<string> {
    const [key, now] = [digestOf(identity), this.clock.now()];
    const known = this.tokens.get(key);
    if (known && now < known.until) return known.token;
    const grant = request(now);
    const entry = { token: grant.then(({ token }) => token), until: Infinity };
    this.tokens.set(key, entry);
    grant.then(
      ({ lifetime }) => (entry.until = now + Math.max(lifetime - MARGIN, lifetime / 2)),
      () => (entry.until = now),
    );
    return entry.token;
  }

  /** Drops a token that a server no longer accepts. */
  forget(identity: unknown): void {
    this.tokens.delete(digestOf(identity));
  }
}
