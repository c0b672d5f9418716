import type { IncomingMessage } from 'node:http';
import { Refusal } from '../../lib/requests.js';
import type { Clock } from '../../lib/time.js';

const MIB = 1024 * 1024;
/** The most that GitHub sends. */
export const MAX_BODY_BYTES = 25 * MIB;
const MAX_BYTES_IN_PROGRESS = 64 * MIB;
export const BURST = 200;
const PER_SECOND = 50;
const READ_TIMEOUT = 10_000;

const tooLarge = (): Refusal => new Refusal(413, `the body is larger than ${MAX_BODY_BYTES / MIB} MiB`);

/** The endpoint faces the internet, so it bounds what callers can cost before it knows who they are. */
export class RateLimit {
  readonly #clock: Clock;
  #tokens = BURST;
  #filledAt: number;
  #bytesInProgress = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#filledAt = clock.now();
  }

  /** Reads the body and hands it on. Its bytes count against the budget until `use` is done with them. */
  async withBody<T>(request: IncomingMessage, use: (body: Buffer) => Promise<T>): Promise<T> {
    this.#takeToken();
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge();
    const chunks: Buffer[] = [];
    let size = 0;
    const cancel = this.#clock.after(READ_TIMEOUT, () => request.complete || request.destroy());
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        size += chunk.length;
        this.#bytesInProgress += chunk.length;
        if (size > MAX_BODY_BYTES) throw tooLarge();
        if (this.#bytesInProgress > MAX_BYTES_IN_PROGRESS) throw new Refusal(503, 'too many large deliveries at once');
        chunks.push(chunk);
      }
      return await use(Buffer.concat(chunks.splice(0)));
    } finally {
      cancel();
      this.#bytesInProgress -= size;
    }
  }

  #takeToken(): void {
    const now = this.#clock.now();
    this.#tokens = Math.min(BURST, this.#tokens + (Math.max(0, now - this.#filledAt) * PER_SECOND) / 1000);
    this.#filledAt = now;
    if (this.#tokens < 1) throw new Refusal(429, `more than ${PER_SECOND} deliveries a second`);
    this.#tokens--;
  }
}
