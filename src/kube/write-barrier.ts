import { ApiError } from './api.js';

/** Every write of a replica, to any cluster, goes through here. So one that has stopped leading writes nothing. */
export class WriteBarrier {
  readonly #underWay = new Set<Promise<void>>();
  #closed = false;

  constructor(private readonly leading: () => boolean) {}

  /** Throws unless a write may leave now. Call the result when its answer has come. */
  enter(): () => void {
    if (this.#closed || !this.leading()) throw new ApiError(0, 'NotLeader', 'this replica is not the leader');
    let settle: () => void;
    const write = new Promise<void>((resolve) => (settle = resolve));
    this.#underWay.add(write);
    return () => {
      this.#underWay.delete(write);
      settle();
    };
  }

  /** Lets no more through. Resolves when the writes under way have been answered. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#underWay);
  }
}
