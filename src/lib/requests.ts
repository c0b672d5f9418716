/** What the two servers, for webhooks and for the dashboard, both need to turn a request down. */
import { createHash, timingSafeEqual } from 'node:crypto';

/** A request that is not served, with the HTTP status that says why. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const sha256 = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Comparing digests takes the same time whatever the two texts and their lengths. */
export const matchesSecret = (given: string, secret: string): boolean => timingSafeEqual(sha256(given), sha256(secret));
