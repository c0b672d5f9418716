import { keyOf, type Manifest, type Resource } from '../../../api/object.js';
import type { Address, DeleteOptions, KubeApi } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import type { Ref } from '../../../sync/identity.js';
import type { Pass } from '../context.js';
import type { KindWatch, Link, Readiness } from './cache.js';

export const PARALLEL = 16;
/** With more unwatched objects of one kind and namespace than this, one list is cheaper than reading each. */
const LIST_FROM = 200;

/** Where an object is, or would be. */
export interface Place {
  id: string;
  ref: Ref;
  resource: Resource;
}

export function addressOf({ ref }: Place): Address {
  return { namespace: ref.namespace || undefined, name: ref.name };
}

/**
 * One application's view of its cluster. It is never older than the engine's own writes. An object that lacks the
 * engine's label is outside the watches, so absence from them proves nothing until `load` has read it.
 */
export class LiveObjects {
  /** The watches that this pass has needed. */
  readonly used = new Set<KindWatch>();
  readonly #watches = new Map<Resource, Map<string, KindWatch>>();

  constructor(
    private readonly pass: Pass,
    private readonly link: Link,
  ) {}

  readiness(place: Place): Readiness {
    return this.link.readiness(this.#watch(place));
  }

  watched(place: Place): Manifest | undefined {
    return this.#watch(place).cache.get(keyOf({ metadata: place.ref }));
  }

  get(place: Place): Manifest | undefined {
    return this.watched(place) ?? this.pass.memory.reads.get(place.id) ?? undefined;
  }

  /** Makes `get` true for these places. */
  async load(places: readonly Place[]): Promise<void> {
    const { reads } = this.pass.memory;
    const groups = new Map<string, Place[]>();
    for (const place of places) {
      const read = reads.get(place.id);
      if (this.watched(place) || read === null || (read && !read.metadata.deletionTimestamp)) continue;
      const name = place.id.slice(0, place.id.lastIndexOf('/'));
      const group = groups.get(name) ?? [];
      groups.set(name, group);
      group.push(place);
    }
    const [many, few] = [true, false].map((big) =>
      [...groups.values()].filter(({ length }) => length > LIST_FROM === big),
    );
    for (const group of many ?? []) await this.#list(group);
    await mapLimit(few?.flat() ?? [], PARALLEL, (place) => this.read(place));
  }

  /** Asks the server. */
  async read(place: Place): Promise<Manifest | undefined> {
    const live = await this.#watch(place).cache.refresh(addressOf(place), { lane: this.pass.lane });
    this.#note(place, live);
    return live;
  }

  /** Takes in the answer to a write. */
  observe(place: Place, object: Manifest): void {
    this.#watch(place).cache.observe(object);
    this.pass.memory.reads.delete(place.id);
  }

  /** Deletes this very object. Returns whether it is gone, rather than held by finalizers. */
  async remove(writer: KubeApi, place: Place, live: Manifest, options: Partial<DeleteOptions> = {}): Promise<boolean> {
    const { lane } = this.pass;
    if (writer !== this.link.api) {
      await writer.delete(place.resource, addressOf(place), { uid: live.metadata.uid ?? '', lane, ...options });
      return (await this.read(place)) === undefined;
    }
    const held = await this.#watch(place).cache.delete(live, { lane, ...options });
    this.#note(place, held);
    return held === undefined;
  }

  async #list(group: Place[]): Promise<void> {
    const [first] = group;
    if (!first) return;
    const { items } = await this.link.api.list<Manifest>(first.resource, { namespace: addressOf(first).namespace });
    const byName = new Map(items.map((item) => [item.metadata.name, item]));
    for (const place of group) this.#note(place, byName.get(place.ref.name));
  }

  #note(place: Place, live: Manifest | undefined): void {
    const { reads } = this.pass.memory;
    if (this.watched(place)) {
      reads.delete(place.id);
      return;
    }
    reads.set(place.id, live ?? null);
    // No event will say when it has gone.
    if (live?.metadata.deletionTimestamp) this.pass.later(1000);
  }

  #watch({ resource, ref }: Place): KindWatch {
    const byNamespace = this.#watches.get(resource) ?? new Map<string, KindWatch>();
    const known = byNamespace.get(ref.namespace);
    if (known) return known;
    const watch = this.link.watch(this.pass.key, resource, ref.namespace);
    this.#watches.set(resource, byNamespace.set(ref.namespace, watch));
    this.used.add(watch);
    return watch;
  }
}
