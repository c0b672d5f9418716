import { keyOf, type Manifest, type Resource } from '../../../api/object.js';
import type { Address, DeleteOptions, KubeApi } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import type { ObjectLocation } from '../../../sync/objects.js';
import type { AppState } from '../state.js';
import type { ClusterCache, KindWatch, WatchReadiness } from './cache.js';

export const PARALLEL = 16;
/** With more unwatched objects of one kind and namespace than this, one list is cheaper than reading each. */
const LIST_FROM = 200;

export function addressOf({ ref }: ObjectLocation): Address {
  return { namespace: ref.namespace || undefined, name: ref.name };
}

/**
 * One application's view of its cluster. It is never older than the engine's own writes. An object that lacks the
 * engine's label is outside the watches, so absence from them proves nothing until `load` has read it.
 */
export class LiveObjects {
  /** The watches that this reconcile has needed. */
  readonly used = new Set<KindWatch>();
  readonly #watches = new Map<Resource, Map<string, KindWatch>>();

  constructor(
    private readonly reconcile: { key: string; flow: string; appState: AppState; requeueAfter(delay: number): void },
    private readonly clusterCache: ClusterCache,
  ) {}

  readiness(location: ObjectLocation): WatchReadiness {
    return this.clusterCache.readiness(this.#watch(location));
  }

  watched(location: ObjectLocation): Manifest | undefined {
    return this.#watch(location).cache.get(keyOf({ metadata: location.ref }));
  }

  get(location: ObjectLocation): Manifest | undefined {
    return this.watched(location) ?? this.reconcile.appState.reads.get(location.id) ?? undefined;
  }

  /** Whether nothing suggests that the watch is behind on this object. */
  isCurrent(location: ObjectLocation): boolean {
    return !this.#watch(location).cache.error && !this.clusterCache.unanswered.has(location.id);
  }

  /** Call before a write, and `observe` with its answer. */
  willWrite({ id }: ObjectLocation): void {
    this.clusterCache.unanswered.add(id);
  }

  /** Makes `get` true for these places. */
  async load(locations: readonly ObjectLocation[]): Promise<void> {
    const { reads } = this.reconcile.appState;
    const groups = new Map<string, ObjectLocation[]>();
    for (const location of locations) {
      const read = reads.get(location.id);
      if (this.watched(location) || read === null || (read && !read.metadata.deletionTimestamp)) continue;
      const name = location.id.slice(0, location.id.lastIndexOf('/'));
      const group = groups.get(name) ?? [];
      groups.set(name, group);
      group.push(location);
    }
    const [many, few] = [true, false].map((big) =>
      [...groups.values()].filter(({ length }) => length > LIST_FROM === big),
    );
    for (const group of many ?? []) await this.#list(group);
    await mapLimit(few?.flat() ?? [], PARALLEL, (location) => this.read(location));
  }

  /** Asks the server. */
  async read(location: ObjectLocation): Promise<Manifest | undefined> {
    const live = await this.#watch(location).cache.refresh(addressOf(location), { flow: this.reconcile.flow });
    this.#note(location, live);
    return live;
  }

  /** Takes in the answer to a write. */
  observe(location: ObjectLocation, object: Manifest): void {
    this.#watch(location).cache.observe(object);
    this.reconcile.appState.reads.delete(location.id);
    this.clusterCache.unanswered.delete(location.id);
  }

  /** Deletes this very object. Returns whether it is gone, rather than held by finalizers. */
  async remove(
    writer: KubeApi,
    location: ObjectLocation,
    live: Manifest,
    options: Partial<DeleteOptions> = {},
  ): Promise<boolean> {
    const request = { uid: live.metadata.uid ?? '', flow: this.reconcile.flow, ...options };
    this.willWrite(location);
    const held = await (writer === this.clusterCache.api
      ? this.#watch(location).cache.delete(live, request)
      : writer.delete(location.resource, addressOf(location), request).then(() => this.read(location)));
    this.#note(location, held);
    this.clusterCache.unanswered.delete(location.id);
    return held === undefined;
  }

  async #list(group: ObjectLocation[]): Promise<void> {
    const [first] = group;
    if (!first) return;
    const { items } = await this.clusterCache.api.list<Manifest>(first.resource, {
      namespace: addressOf(first).namespace,
    });
    const byName = new Map(items.map((item) => [item.metadata.name, item]));
    for (const location of group) this.#note(location, byName.get(location.ref.name));
  }

  #note(location: ObjectLocation, live: Manifest | undefined): void {
    const { reads } = this.reconcile.appState;
    if (this.watched(location)) {
      reads.delete(location.id);
      return;
    }
    reads.set(location.id, live ?? null);
    // No event will say when it has gone.
    if (live?.metadata.deletionTimestamp) this.reconcile.requeueAfter(1000);
  }

  #watch({ resource, ref }: ObjectLocation): KindWatch {
    const byNamespace = this.#watches.get(resource) ?? new Map<string, KindWatch>();
    const known = byNamespace.get(ref.namespace);
    if (known) return known;
    const watch = this.clusterCache.watch(this.reconcile.key, resource, ref.namespace);
    this.#watches.set(resource, byNamespace.set(ref.namespace, watch));
    this.used.add(watch);
    return watch;
  }
}
