import { Slots } from '../../../lib/concurrency/fair-semaphore.js';

const PER_REPOSITORY = 16;
/** More than one repository's, so that a slow one cannot use up what its set has on that host. */
const PER_SET_AND_HOST = 32;

/** Slots by name, each kept only while it is in use. */
class NamedSlots {
  readonly #byName = new Map<string, { slots: Slots; users: number }>();

  constructor(private readonly size: number) {}

  async use<T>(name: string, work: () => Promise<T>, lane?: string): Promise<T> {
    const entry = this.#byName.get(name) ?? { slots: new Slots(this.size), users: 0 };
    this.#byName.set(name, entry);
    entry.users += 1;
    try {
      return await entry.slots.use(work, lane);
    } finally {
      if ((entry.users -= 1) === 0) this.#byName.delete(name);
    }
  }
}

const hostOf = (repoURL: string): string => /^(?:[\w+]+:\/\/)?(?:[^/@]*@)?([^/:]*)/.exec(repoURL)?.[1] ?? '';

/**
 * Bounds the fetches and renders under way. A slow repository delays only its own applications, sets take turns at a
 * repository, and a set of thousands of repositories cannot fill the queues for Git and the tools.
 */
export class Lanes {
  readonly #setAtRepository = new NamedSlots(PER_REPOSITORY);
  readonly #setAtHost = new NamedSlots(PER_SET_AND_HOST);
  readonly #repositories = new NamedSlots(PER_REPOSITORY);

  /** The slot that sets share is taken last, so that none holds it while waiting behind its own backlog. */
  run<T>(repoURL: string, lane: string, work: () => Promise<T>): Promise<T> {
    const atRepository = (): Promise<T> => this.#repositories.use(repoURL, work, lane);
    const atHost = (): Promise<T> => this.#setAtHost.use(`${lane} ${hostOf(repoURL)}`, atRepository);
    return this.#setAtRepository.use(`${lane} ${repoURL}`, atHost);
  }
}
