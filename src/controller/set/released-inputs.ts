/** Reads newcomers' sources at released revisions. It does so in the background, as no reconcile may wait for a source. */
import type { GeneratedApplication } from '../../api/application.js';
import { FairSemaphore } from '../../lib/concurrency/fair-semaphore.js';
import type { Desired } from '../../rollout/desired.js';
import type { Inputs } from '../../source/sources.js';

const PARALLEL_READS = 16;

/** A plan cannot be made until some reads have ended. Their end wakes the set. */
export class InputsPending extends Error {}

/** The answers for one generation. */
export class ReleasedInputs {
  readonly #answers = new Map<string, Inputs | 'unreadable' | 'pending'>();
  readonly #slots = new FairSemaphore(PARALLEL_READS);
  #pending = 0;

  constructor(
    readonly desired: Desired,
    private readonly read: (application: GeneratedApplication, revisions: string[]) => Promise<Inputs>,
    private readonly finished: () => void,
  ) {}

  get isReading(): boolean {
    return this.#pending > 0;
  }

  get(application: GeneratedApplication, revisions: string[]): Inputs | 'unreadable' | 'pending' {
    const key = [application.metadata.name, ...revisions].join(' ');
    const known = this.#answers.get(key);
    if (known) return known;
    this.#answers.set(key, 'pending');
    this.#pending += 1;
    void this.#slots
      .use(() => this.read(application, revisions))
      .catch(() => 'unreadable' as const)
      .then((answer) => {
        this.#answers.set(key, answer);
        if ((this.#pending -= 1) === 0) this.finished();
      });
    return 'pending';
  }
}
