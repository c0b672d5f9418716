import type { Logger } from 'pino';
import type { Application } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import { fromServer } from '../api/argo-set.js';
import { controllerOf, type KubeObject, type Resource } from '../api/object.js';
import {
  APPLICATION_SETS,
  APPLICATIONS,
  ARGO_APPLICATION_SETS,
  ARGO_APPLICATIONS,
  ROLLOUTS,
  STRATEGIES,
} from '../api/resources.js';
import type { Rollout } from '../api/rollout.js';
import type { RolloutStrategy } from '../api/rollout-strategy.js';
import { hasStatus, type KubeApi } from '../kube/api.js';
import { WatchCache, withoutManagedFields, type Index } from '../kube/cache.js';
import type { Clock } from '../lib/time.js';
import { seeApplication, type SeenApplication } from './seen-application.js';

export interface WatchOptions {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  /** Absent means every namespace. */
  namespace?: string;
}

/** The key of the set that an object belongs to. */
export function setKeyOf(object: KubeObject): string | undefined {
  const owner = controllerOf(object);
  return owner?.kind === APPLICATION_SETS.kind ? `${object.metadata.namespace}/${owner.name}` : undefined;
}

/** One kind, in each API group that may hold it. Where two have the same name the first wins, as in the commands. */
export class KindWatch<T extends KubeObject> {
  readonly #caches: WatchCache<T>[];
  readonly #bySet: Index<T>[];

  constructor({ namespace, ...world }: WatchOptions, resources: Resource[], trim?: (object: T) => T) {
    this.#caches = resources.map((resource) => new WatchCache<T>({ ...world, resource, scope: { namespace }, trim }));
    this.#bySet = this.#caches.map((cache) => cache.index((object) => [setKeyOf(object) ?? '']));
  }

  /** Resolves once each group has been listed, or has failed to be. */
  async start(): Promise<void> {
    const heard = (cache: WatchCache<T>): Promise<unknown> =>
      new Promise((resolve) => {
        cache.onHealth(resolve);
        void cache.start();
      });
    await Promise.all(this.#caches.map(heard));
  }

  stop(): void {
    for (const cache of this.#caches) cache.stop();
  }

  get(key: string): T | undefined {
    return this.#caches.map((cache) => cache.get(key)).find(Boolean);
  }

  ofSet(key: string): T[] {
    return this.#bySet.flatMap((index) => index.get(key));
  }

  onChange(listener: (key: string, before: T | undefined, after: T | undefined) => void): void {
    for (const cache of this.#caches) cache.onChange(listener);
  }

  onHealth(listener: () => void): void {
    for (const cache of this.#caches) cache.onHealth(listener);
  }

  /** A group that is not installed, or not this person's to read, is no problem as long as the other one is there. */
  get problem(): string | undefined {
    const listed = this.#caches.some((cache) => cache.synced);
    const failing = this.#caches.find(
      ({ error, synced }) => error && (synced || !listed || !hasStatus(error, 403, 404)),
    );
    if (!failing?.error) return undefined;
    const { plural, group } = failing.resource;
    const cause = hasStatus(failing.error, 404) ? "Fleetstep's CRDs are not installed" : failing.error.message;
    return `cannot watch ${plural}.${group}: ${cause}`;
  }
}

export interface Watches {
  sets: KindWatch<ApplicationSet>;
  rollouts: KindWatch<Rollout>;
  strategies: KindWatch<RolloutStrategy>;
  applications: KindWatch<SeenApplication>;
}

export function createWatches(world: WatchOptions): Watches {
  return {
    sets: new KindWatch(world, [APPLICATION_SETS, ARGO_APPLICATION_SETS], (set) =>
      fromServer(withoutManagedFields(set)),
    ),
    rollouts: new KindWatch(world, [ROLLOUTS]),
    strategies: new KindWatch(world, [STRATEGIES]),
    applications: new KindWatch(world, [APPLICATIONS, ARGO_APPLICATIONS], (object: KubeObject) =>
      seeApplication(object as Application),
    ),
  };
}
