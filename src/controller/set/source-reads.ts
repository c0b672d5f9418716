/** Which repositories a set reads, and whether one of them keeps it waiting. */
import { sourcesOf } from '../../api/source.js';
import { createLru } from '../../lib/lru.js';
import { withoutLogins } from '../../lib/mask.js';
import { memoized, oncePer } from '../../lib/memo.js';
import { timestamp, type Clock } from '../../lib/time.js';
import type { Snapshot, Sources } from '../../source/sources.js';

/** A host that is merely busy answers somebody in this time. */
const HOST_SILENCE = 10_000;
/** However much its host answers others. */
const LONGEST_WAIT = 60_000;
const CHECK_EVERY = 2000;

const hostOf = memoized(5000, (repoURL) => /^(?:[\w+]+:\/\/)?(?:[^/@]*@)?([^/:]*(?::\d+)?)/.exec(repoURL)?.[1] ?? '');

/** When each host last answered any set of a controller. */
const answersOn = oncePer<Clock, ReturnType<typeof createLru<number>>>(() => createLru<number>(5000));

export class SourceReads {
  /** The URLs that the last look asked for. */
  readonly urls = new Set<string>();
  /** By URL: how many reads are under way, and when one last ended. */
  readonly #pending = new Map<string, { count: number; since: number }>();
  #silent?: { repoURL: string; since: number };
  #checking = false;

  /** `changed` is called when `silence` has. */
  constructor(
    private readonly clock: Clock,
    private readonly changed: () => void,
  ) {}

  /** Says which repository does not answer, if one does not. */
  get silence(): string | undefined {
    return (
      this.#silent && `${withoutLogins(this.#silent.repoURL)} has not answered since ${timestamp(this.#silent.since)}`
    );
  }

  through(sources: Sources): Sources {
    return {
      ...sources,
      snapshot: (options) => this.#snapshot(sources.snapshot(options)),
      inputs: (application, revisions) =>
        this.#note(sourcesOf(application.spec)[0]?.repoURL ?? '', sources.inputs(application, revisions)),
      changesBetween: (source, ...rest) => this.#note(source.repoURL, sources.changesBetween(source, ...rest)),
    };
  }

  #snapshot(snapshot: Snapshot): Snapshot {
    return {
      resolve: (source, project) => this.#note(source.repoURL, snapshot.resolve(source, project)),
      tree: (repoURL, ...rest) => this.#note(repoURL, snapshot.tree(repoURL, ...rest)),
      holds: (source, ...rest) => this.#note(source.repoURL, snapshot.holds(source, ...rest)),
    };
  }

  async #note<T>(repoURL: string, read: Promise<T>): Promise<T> {
    const pending = this.#pending.get(repoURL) ?? { count: 0, since: this.clock.now() };
    this.#pending.set(repoURL, pending);
    this.urls.add(repoURL);
    pending.count += 1;
    this.#checkLater();
    try {
      const answer = await read;
      answersOn(this.clock).set(hostOf(repoURL), (pending.since = this.clock.now()));
      return answer;
    } finally {
      if ((pending.count -= 1) === 0) this.#pending.delete(repoURL);
    }
  }

  /** Call it when a look has ended. Its result says the rest. */
  settle(): void {
    if (!this.#pending.has(this.#silent?.repoURL ?? '')) this.#silent = undefined;
  }

  #checkLater(): void {
    if (this.#checking) return;
    this.#checking = true;
    this.clock.after(CHECK_EVERY, () => {
      this.#checking = false;
      if (this.#pending.size > 0) this.#checkLater();
      if (!this.#silent && (this.#silent = this.#findSilent())) this.changed();
    });
  }

  #findSilent(): { repoURL: string; since: number } | undefined {
    const now = this.clock.now();
    for (const [repoURL, { since }] of this.#pending) {
      const heardAt = Math.max(since, answersOn(this.clock).get(hostOf(repoURL)) ?? since);
      if (now - heardAt >= HOST_SILENCE || now - since >= LONGEST_WAIT) return { repoURL, since };
    }
    return undefined;
  }
}
