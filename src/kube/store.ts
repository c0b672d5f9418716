import { keyOf, type KubeObject } from '../api/object.js';
import { sameJson } from '../lib/json.js';

export interface Index<T> {
  get(value: string): T[];
}

export type Change<T> = [key: string, before: T | undefined, after: T | undefined];

/** A request under way. It learns which keys changed meanwhile, because its answer may be older than they are. */
export interface InFlightRequest {
  overtaken(key: string): boolean;
  end(): void;
}

/** An object that left before the watch said so. The watch's late events must not bring it back. */
interface Tombstone {
  version: string;
  /** Absent if it only left the scope, and so may return. */
  uid?: string;
}

const EVERY_KEY = '*';

const versionOf = (object: KubeObject): string => object.metadata.resourceVersion ?? '';

/** The resource versions of one kind are decimal numbers that rise with each write. */
function isLater(a: string, b: string): boolean {
  return a.length === b.length ? a > b : a.length > b.length;
}

/** The objects of a watch cache. It merges lists, events and replies, in any order, without going back in time. */
export class Store<T extends KubeObject> {
  /** The version that the watch has reached. */
  position = '';
  readonly objects = new Map<string, T>();
  readonly #tombstones = new Map<string, Tombstone>();
  readonly #requests = new Map<string, Set<Set<string>>>();
  readonly #indexes: { valuesOf: (object: T) => string[]; buckets: Map<string, Map<string, T>> }[] = [];

  constructor(private readonly announce: (changes: Change<T>[]) => void) {}

  index(valuesOf: (object: T) => string[]): Index<T> {
    const buckets = new Map<string, Map<string, T>>();
    this.#indexes.push({ valuesOf, buckets });
    for (const [key, object] of this.objects) file(buckets, valuesOf(object), key, object);
    return { get: (value) => [...(buckets.get(value)?.values() ?? [])] };
  }

  /** Call before a request for one key or, with none, for all. */
  begin(key = EVERY_KEY): InFlightRequest {
    const changed = new Set<string>();
    const requests = this.#requests.get(key) ?? new Set();
    this.#requests.set(key, requests.add(changed));
    return {
      overtaken: (other) => changed.has(other) || changed.has(EVERY_KEY),
      end: () => {
        requests.delete(changed);
        if (requests.size === 0) this.#requests.delete(key);
      },
    };
  }

  /** The known object in place of an equal one, which makes it cheap to compare later. */
  reuse(object: T): T {
    const known = this.objects.get(keyOf(object));
    return known && sameVersion(known, object) && sameJson(known, object) ? known : object;
  }

  /** A list is the truth, even after a restore has set versions back, except for keys that changed while it ran. */
  replace(listed: ReadonlyMap<string, T>, version: string, inFlight: InFlightRequest): Change<T>[] {
    const changes: Change<T>[] = [];
    const unlisted = [...this.objects.keys(), ...this.#tombstones.keys()].filter((key) => !listed.has(key));
    for (const key of [...unlisted, ...listed.keys()]) {
      const item = listed.get(key);
      if (inFlight.overtaken(key) && this.#knowsBetter(key, item, version)) continue;
      this.#tombstones.delete(key);
      changes.push(...this.#set(key, item));
    }
    this.position = version;
    for (const requests of this.#requests.values()) for (const changed of requests) changed.add(EVERY_KEY);
    return changes;
  }

  watched(type: 'ADDED' | 'MODIFIED' | 'DELETED', object: T): void {
    const key = keyOf(object);
    const version = versionOf(object);
    this.position = version;
    this.#touch(key);
    if (type !== 'DELETED') {
      if (this.#isNews(object)) this.#put(object);
      return;
    }
    const known = this.objects.get(key);
    if (!isLater(this.#tombstones.get(key)?.version ?? '', version)) this.#tombstones.delete(key);
    if (known && !isLater(versionOf(known), version)) this.announce(this.#set(key, undefined));
  }

  /** Takes an object from outside the watch. Without a flight, nothing is known of when it was read. */
  answered(object: T, inFlight?: InFlightRequest): void {
    const key = keyOf(object);
    const fresh = inFlight !== undefined && !inFlight.overtaken(key);
    const deletedSince = !this.objects.has(key) && !isLater(versionOf(object), this.position);
    if (fresh || (!deletedSince && this.#isNews(object))) this.#put(object);
    else if (sameVersion(this.objects.get(key), object)) this.announce(this.#set(key, object));
  }

  /** This very object no longer exists. */
  gone(object: T): void {
    const key = keyOf(object);
    const known = this.objects.get(key);
    if (known && known.metadata.uid !== object.metadata.uid && isLater(versionOf(known), versionOf(object))) return;
    if (known || this.#isAhead(object)) this.#bury(key, { version: versionOf(object), uid: object.metadata.uid });
  }

  /** At this version the object was outside the scope. */
  left(object: T): void {
    const key = keyOf(object);
    const known = this.objects.get(key);
    if (known && !isLater(versionOf(known), versionOf(object))) this.#bury(key, { version: versionOf(object) });
  }

  #isAhead(object: T): boolean {
    return isLater(versionOf(object), this.position) && this.#isNews(object);
  }

  #isNews(object: T): boolean {
    const key = keyOf(object);
    const known = this.objects.get(key);
    if (known) return isLater(versionOf(object), versionOf(known));
    const tombstone = this.#tombstones.get(key);
    return !tombstone || (tombstone.uid !== object.metadata.uid && isLater(versionOf(object), tombstone.version));
  }

  #knowsBetter(key: string, listed: T | undefined, listVersion: string): boolean {
    if (listed) return !this.#isNews(listed);
    const known = this.objects.get(key);
    return !known || isLater(versionOf(known), listVersion);
  }

  #put(object: T): void {
    const key = keyOf(object);
    this.#tombstones.delete(key);
    this.#touch(key);
    this.announce(this.#set(key, object));
  }

  #bury(key: string, tombstone: Tombstone): void {
    this.#tombstones.set(key, tombstone);
    this.#touch(key);
    this.announce(this.#set(key, undefined));
  }

  #touch(key: string): void {
    for (const changed of this.#requests.get(key) ?? []) changed.add(key);
    for (const changed of this.#requests.get(EVERY_KEY) ?? []) changed.add(key);
  }

  #set(key: string, after: T | undefined): Change<T>[] {
    const before = this.objects.get(key);
    // One version can read in two ways: a watch that began under a CRD's former schema leaves the new fields out.
    if (sameVersion(before, after) && sameJson(before, after)) return [];
    if (after) this.objects.set(key, after);
    else this.objects.delete(key);
    for (const { valuesOf, buckets } of this.#indexes) {
      if (before) unfile(buckets, valuesOf(before), key);
      if (after) file(buckets, valuesOf(after), key, after);
    }
    return [[key, before, after]];
  }
}

export function sameVersion(a: KubeObject | undefined, b: KubeObject | undefined): boolean {
  if (!a || !b) return a === b;
  return a.metadata.uid === b.metadata.uid && versionOf(a) === versionOf(b);
}

function file<T>(buckets: Map<string, Map<string, T>>, values: string[], key: string, object: T): void {
  for (const value of values) buckets.set(value, (buckets.get(value) ?? new Map<string, T>()).set(key, object));
}

function unfile<T>(buckets: Map<string, Map<string, T>>, values: string[], key: string): void {
  for (const value of values) {
    const bucket = buckets.get(value);
    if (bucket?.delete(key) && bucket.size === 0) buckets.delete(value);
  }
}
