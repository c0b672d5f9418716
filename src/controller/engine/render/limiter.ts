import { FairSemaphore } from '../../../lib/concurrency/fair-semaphore.js';

const PER_REPOSITORY = 16;
/** More than one repository's, so that a slow one cannot use up what its set has on that host. */
const PER_SET_AND_HOST = 32;

/** Slots by name, each kept only while it is in use. */
class NamedSemaphores {
  readonly #byName = new Map<string, { slots: FairSemaphore; users: number }>();

  constructor(private readonly size: number) {}

  async use<T>(name: string, sync: () => Promise<T>, flow?: string): Promise<T> {
    const entry = this.#byName.get(name) ?? { slots: new FairSemaphore(this.size), users: 0 };
    this.#byName.set(name, entry);
    entry.users += 1;
    try {
      return await entry.slots.use(sync, flow);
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
export class RenderLimiter {
  readonly #setAtRepository = new NamedSemaphores(PER_REPOSITORY);
  readonly #setAtHost = new NamedSemaphores(PER_SET_AND_HOST);
  readonly #repositories = new NamedSemaphores(PER_REPOSITORY);

  /** The slot that sets share is taken last, so that none holds it while waiting behind its own backlog. */
  run<T>(repoURL: string, flow: string, sync: () => Promise<T>): Promise<T> {
    const atRepository = (): Promise<T> => this.#repositories.use(repoURL, sync, flow);
    const atHost = (): Promise<T> => this.#setAtHost.use(`${flow} ${hostOf(repoURL)}`, atRepository);
    return this.#setAtRepository.use(`${flow} ${repoURL}`, atHost);
  }
}
