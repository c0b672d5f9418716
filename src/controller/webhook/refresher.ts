import { REFRESH, SET_REFRESH } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { fromServer } from '../../api/argo-set.js';
import { keyOf, type KubeObject, type Resource } from '../../api/object.js';
import { hasStatus } from '../../kube/api.js';
import { WatchCache, withoutManagedFields, type Index } from '../../kube/cache.js';
import { flowOf, WorkQueue, type Outcome } from '../../kube/queue.js';
import { messageOf } from '../../lib/json.js';
import { instant } from '../../lib/time.js';
import { setResourcesOf, type Context } from '../context.js';
import { servedScope } from '../tenancy.js';
import type { PullRequestChange, Push } from './events.js';
import {
  concernsSet,
  movedBy,
  topicsOfEvent,
  topicsOfSet,
  topicsOfSources,
  watchedByApplication,
  watchedBySet,
} from './match.js';

const PARALLEL_WRITES = 8;
const MAX_WAITING_EVENTS = 1000;

/** A cache whose objects can be found by the topics of an event. */
class ByTopic<T extends KubeObject> {
  readonly #index: Index<T>;

  constructor(
    readonly cache: WatchCache<T>,
    topicsOf: (object: T) => string[],
  ) {
    this.#index = cache.index((object) => {
      try {
        return topicsOf(object);
      } catch {
        // Specs reach a cache unchecked. A malformed one is reported by its reconciler, and concerns no event.
        return [];
      }
    });
  }

  find(topics: string[]): T[] {
    return [...new Set(topics.flatMap((topic) => this.#index.get(topic)))];
  }
}

const topicsOfApplication = (application: Application): string[] => topicsOfSources(watchedByApplication(application));

/**
 * Turns events into refresh annotations, which reach the leader from any replica and survive its restart.
 * It watches nothing until the first event, so an install without webhooks pays nothing for it.
 */
export class Refresher {
  readonly #context: Context;
  readonly #setQueue: WorkQueue;
  readonly #applicationQueue: WorkQueue;
  /** One for each API group that is served. */
  #sets?: ByTopic<ApplicationSet>[];
  #applications?: ByTopic<Application>;
  /** A standby's own view of the Applications. The leader has the context's. */
  #standbyCache?: WatchCache<Application>;
  #waiting = 0;
  #writes = 0;
  #stopped = false;

  constructor(context: Context) {
    const { clock, log, registry } = context;
    const queue = { clock, log, registry, concurrency: PARALLEL_WRITES };
    this.#context = context;
    this.#setQueue = new WorkQueue({ ...queue, name: 'webhook-sets', reconcile: (key) => this.#refreshSet(key) });
    this.#applicationQueue = new WorkQueue({
      ...queue,
      name: 'webhook-applications',
      reconcile: (key) => this.#refreshApplication(key),
      flowOf: (key) => flowOf(this.#applications?.cache.get(key)),
    });
  }

  /** False if the event cannot be taken now. */
  take(event: Push | PullRequestChange): boolean {
    if (this.#stopped || this.#waiting >= MAX_WAITING_EVENTS) return false;
    this.#waiting++;
    this.#refresh(event)
      .catch((error: unknown) => this.#context.log.error({ error: messageOf(error) }, 'a webhook refreshed nothing'))
      .finally(() => this.#waiting--);
    return true;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    for (const { cache } of this.#sets ?? []) cache.stop();
    this.#standbyCache?.stop();
    await Promise.all([this.#setQueue.stop(), this.#applicationQueue.stop()]);
  }

  async #refresh(event: Push | PullRequestChange): Promise<void> {
    const topics = topicsOfEvent(event);
    const [allSets, allApplications] = await Promise.all([this.#listedSets(), this.#listedApplications()]);
    const sets = allSets.flatMap((group) => group.find(topics)).filter((set) => concernsSet(event, set));
    const applications = allApplications
      .find(topics)
      .filter((application) => event.kind === 'push' && movedBy(event, watchedByApplication(application)).length > 0);
    if (event.kind === 'push') {
      const watched = [...sets.flatMap(watchedBySet), ...applications.flatMap(watchedByApplication)];
      const urls = new Set([...event.urls, ...movedBy(event, watched).map(({ repoURL }) => repoURL)]);
      for (const url of urls) this.#context.sources.invalidate(url);
    }
    for (const set of sets) this.#setQueue.add(keyOf(set));
    for (const application of applications) this.#applicationQueue.add(keyOf(application));
    this.#context.log.info({ event: event.kind, sets: sets.length, applications: applications.length }, 'webhook');
  }

  #watch<T extends KubeObject>(resource: Resource, trim: (object: T) => T): WatchCache<T> {
    const { api, clock, log } = this.#context;
    const served = servedScope(this.#context);
    return new WatchCache<T>({ api, clock, log, resource, ...served, trim: (it) => trim(withoutManagedFields(it)) });
  }

  async #listedSets(): Promise<ByTopic<ApplicationSet>[]> {
    const trim = (set: ApplicationSet): ApplicationSet => ({
      ...set,
      status: { sources: fromServer(set).status?.sources },
    });
    this.#sets ??= setResourcesOf(this.#context).map(
      (resource) => new ByTopic(this.#watch(resource, trim), topicsOfSet),
    );
    await Promise.all(this.#sets.map(({ cache }) => cache.start()));
    return this.#sets;
  }

  async #listedApplications(): Promise<ByTopic<Application>> {
    const { applications, applicationResource } = this.#context;
    if (!applications.synced) {
      this.#standbyCache ??= this.#watch<Application>(applicationResource, (it) => ({ ...it, status: undefined }));
      await this.#standbyCache.start();
    }
    if (applications.synced) this.#standbyCache?.stop();
    const cache = applications.synced ? applications : (this.#standbyCache ?? applications);
    if (this.#applications?.cache !== cache) this.#applications = new ByTopic(cache, topicsOfApplication);
    return this.#applications;
  }

  /** Each value is new, so that a reconcile that began before this event cannot take the annotation for its own. */
  async #refreshSet(key: string): Promise<Outcome> {
    const value = `${instant(this.#context.clock.now())}-${++this.#writes}`;
    for (const { cache } of this.#sets ?? [])
      await this.#annotate(cache.resource, cache.get(key), { [SET_REFRESH]: value });
    return { kind: 'done' };
  }

  async #refreshApplication(key: string): Promise<Outcome> {
    const application = this.#applications?.cache.get(key);
    if (application?.metadata.annotations?.[REFRESH] === 'hard') return { kind: 'done' };
    return this.#annotate(this.#context.applicationResource, application, { [REFRESH]: 'normal' });
  }

  async #annotate(resource: Resource, object: KubeObject | undefined, annotations: object): Promise<Outcome> {
    try {
      if (object) await this.#context.api.patch(resource, object.metadata, { merge: { metadata: { annotations } } });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
    return { kind: 'done' };
  }
}
