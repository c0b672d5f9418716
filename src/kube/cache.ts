import type { Logger } from 'pino';
import { FIELD_MANAGER, keyOf, type KubeObject, type Resource } from '../api/object.js';
import { mapLimit } from '../lib/concurrency/map-limit.js';
import { forEachInTurns, giveWay } from '../lib/concurrency/turns.js';
import { messageOf } from '../lib/json.js';
import type { Clock } from '../lib/time.js';
import {
  hasStatus,
  type Address,
  type DeleteOptions,
  type KubeApi,
  type Patch,
  type RequestOptions,
  type Scope,
  type WriteOptions,
} from './api.js';
import { runReflector, type ReflectorOptions } from './reflector.js';
import { scopeTest } from './scope.js';
import { sameVersion, Store, type Change, type Index, type InFlightRequest } from './store.js';

export type { Index } from './store.js';

export interface WatchCacheOptions<T> {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  resource: Resource;
  scope?: Scope;
  /** Narrows the scope where the server cannot. It must judge by name and namespace alone, which never change. */
  admits?: (object: KubeObject) => boolean;
  /** What to keep of each object. Default: all but `managedFields`. It must keep name, UID and resourceVersion. */
  trim?: (object: T) => T;
}

export function withoutManagedFields<T extends KubeObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata;
  return managedFields ? { ...object, metadata } : object;
}

/**
 * Where we are an object's only field manager, its next update clears `managedFields`, as one empty entry asks. The
 * server then tracks none until somebody applies the object, which makes each write cheaper.
 */
export function resetManagedFields<T extends KubeObject>(object: T): T {
  const { managedFields = [] } = object.metadata;
  const ours = managedFields.length > 0 && managedFields.every(({ manager }) => manager === FIELD_MANAGER);
  return ours ? { ...object, metadata: { ...object.metadata, managedFields: [{}] } } : withoutManagedFields(object);
}

/** The server answers the write that lifts the last finalizer with the object that it has just deleted. */
function isFinalized({ metadata }: KubeObject): boolean {
  const due = 'deletionGracePeriodSeconds' in metadata && metadata.deletionGracePeriodSeconds === 0;
  return due && !metadata.finalizers?.length;
}

const addressOf = ({ metadata: { namespace, name } }: KubeObject): Address => ({ namespace, name });

/**
 * The objects of one kind, kept current by a watch. Its own writes show at once, and an object never goes back to an
 * older version. Objects are shared between readers, so never change one.
 */
export class WatchCache<T extends KubeObject> {
  readonly resource: Resource;
  readonly #options: WatchCacheOptions<T>;
  readonly #trim: (object: T) => T;
  readonly #admits: (object: KubeObject) => boolean;
  readonly #inScope: (object: T) => boolean;
  readonly #store = new Store<T>((changes) => this.#announce(changes));
  readonly #listeners = new Set<(...change: Change<T>) => void>();
  readonly #healthListeners = new Set<(error: Error | undefined) => void>();
  #following?: ReflectorOptions;
  #synced = false;
  #error?: Error;

  constructor(options: WatchCacheOptions<T>) {
    this.resource = options.resource;
    this.#options = options;
    this.#trim = options.trim ?? withoutManagedFields;
    this.#admits = options.admits ?? (() => true);
    const selected = scopeTest(options.scope ?? {});
    this.#inScope = (object) => selected(object) && this.#admits(object);
  }

  /** Resolves at the first list, or at `stop()`. It never gives up: see `error` for why it waits. */
  start(): Promise<void> {
    this.#following ??= runReflector({
      clock: this.#options.clock,
      list: (signal) => this.#list(signal),
      watch: (signal, heard) => this.#watch(signal, heard),
      report: (error) => this.#report(error),
    });
    return this.#following.listed;
  }

  stop(): void {
    this.#following?.stop();
  }

  /** Whether it has been listed. */
  get synced(): boolean {
    return this.#synced;
  }

  /** Why it cannot list or watch now. While this is set, the objects may be out of date. */
  get error(): Error | undefined {
    return this.#error;
  }

  get size(): number {
    return this.#store.objects.size;
  }

  get(key: string): T | undefined {
    return this.#store.objects.get(key);
  }

  values(): T[] {
    return [...this.#store.objects.values()];
  }

  index(valuesOf: (object: T) => string[]): Index<T> {
    return this.#store.index(valuesOf);
  }

  /** Called for each change, those of the first list and of own writes included. Returns an unsubscribe function. */
  onChange(listener: (key: string, before: T | undefined, after: T | undefined) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Called at the first list and whenever `error` changes. Returns an unsubscribe function. */
  onHealth(listener: (error: Error | undefined) => void): () => void {
    this.#healthListeners.add(listener);
    return () => void this.#healthListeners.delete(listener);
  }

  create(object: T, options?: WriteOptions): Promise<T> {
    return this.#write(object, options, () => this.#options.api.create(this.resource, object, options));
  }

  update(object: T, options?: WriteOptions): Promise<T> {
    return this.#write(object, options, () => this.#options.api.update(this.resource, object, options));
  }

  /** Unguarded, unless the patch itself holds `metadata.resourceVersion`. */
  patch(object: T, patch: Patch, options?: WriteOptions): Promise<T> {
    const send = (): Promise<T> => this.#options.api.patch<T>(this.resource, addressOf(object), patch, options);
    return this.#write(object, options, send);
  }

  /** Deletes by the object's UID. Returns the object while finalizers still hold it. */
  async delete(object: T, options: Partial<DeleteOptions> = {}): Promise<T | undefined> {
    const uid = object.metadata.uid ?? '';
    const send = (): Promise<T | undefined> =>
      this.#options.api.delete<T>(this.resource, addressOf(object), { uid, ...options });
    const held = await this.#write(object, options, send);
    if (!held && !options.dryRun) this.#store.gone(object);
    return held;
  }

  /** Takes in an object that came from the server some other way, unless a newer version is known. */
  observe(object: T): void {
    this.#take(object);
  }

  /** Reads the object from the server, and takes in the answer. */
  refresh(address: Address, options?: RequestOptions): Promise<T | undefined> {
    const key = keyOf({ metadata: address });
    return this.#during(key, async (inFlight) => {
      const known = this.get(key);
      const live = await this.#options.api.get<T>(this.resource, address, options);
      if (live) return this.#take(live, inFlight);
      if (known) this.#store.gone(known);
      return undefined;
    });
  }

  /** Compares the cache with a metadata-only list and mends what the watch missed. Returns how many objects differed. */
  async verify(): Promise<number> {
    const { api, scope } = this.#options;
    const suspects = await this.#during(undefined, async (inFlight) => {
      const items = (await api.list(this.resource, { ...scope, metadataOnly: true })).items.filter(this.#admits);
      const unlisted = new Map(this.#store.objects);
      const differing: KubeObject[] = [];
      await forEachInTurns(items, (item) => {
        const key = keyOf(item);
        unlisted.delete(key);
        if (!sameVersion(item, this.get(key))) differing.push(item);
      });
      return [...unlisted.values(), ...differing].filter((object) => !inFlight.overtaken(keyOf(object)));
    });
    if (suspects.length === 0) return 0;
    await mapLimit(suspects, 8, (object) => this.refresh(addressOf(object)));
    this.#following?.reconnect();
    return suspects.length;
  }

  async #during<R>(key: string | undefined, request: (inFlight: InFlightRequest) => Promise<R>): Promise<R> {
    const inFlight = this.#store.begin(key);
    try {
      return await request(inFlight);
    } finally {
      inFlight.end();
    }
  }

  #write<R extends T | undefined>(
    object: T,
    options: { dryRun?: boolean } | undefined,
    send: () => Promise<R>,
  ): Promise<R | T> {
    if (options?.dryRun) return send();
    return this.#during(keyOf(object), async (inFlight) => {
      const known = this.get(keyOf(object));
      try {
        const reply = await send();
        // A generated name was not the key that the flight followed.
        return reply ? this.#take(reply, object.metadata.name ? inFlight : undefined) : reply;
      } catch (error) {
        if (hasStatus(error, 404) && known) this.#store.gone(known);
        // The caller needs the conflict, not the failure of this read; the watch will bring the object anyway.
        if (hasStatus(error, 409)) await this.refresh(addressOf(object)).catch(() => undefined);
        throw error;
      }
    });
  }

  #take(reply: T, inFlight?: InFlightRequest): T {
    const object = this.#trim(reply);
    if (isFinalized(reply)) this.#store.gone(object);
    else if (this.#inScope(reply)) this.#store.answered(object, inFlight);
    else this.#store.left(object);
    return object;
  }

  #list(signal: AbortSignal): Promise<void> {
    return this.#during(undefined, async (inFlight) => {
      const { items, resourceVersion } = await this.#options.api.list<T>(this.resource, this.#options.scope);
      const listed = new Map<string, T>();
      await forEachInTurns(items.filter(this.#admits), (item) =>
        listed.set(keyOf(item), this.#store.reuse(this.#trim(item))),
      );
      if (signal.aborted) return;
      const changes = this.#store.replace(listed, resourceVersion, inFlight);
      const first = !this.#synced;
      this.#synced = true;
      this.#announce(changes);
      if (first && !this.#error) this.#announceHealth();
      await giveWay();
    });
  }

  async #watch(signal: AbortSignal, heard: () => void): Promise<void> {
    const { api, scope } = this.#options;
    for await (const event of api.watch<T>(
      this.resource,
      { ...scope, resourceVersion: this.#store.position },
      signal,
    )) {
      if (signal.aborted) return;
      if (event.type === 'BOOKMARK') this.#store.position = event.resourceVersion;
      else if (this.#admits(event.object)) this.#store.watched(event.type, this.#trim(event.object));
      else this.#store.position = event.object.metadata.resourceVersion ?? this.#store.position;
      heard();
    }
  }

  #report(error: Error | undefined): void {
    if (error?.message === this.#error?.message) return;
    this.#error = error;
    const { kind } = this.resource;
    if (error) this.#options.log.warn({ kind, error: error.message }, 'cannot watch');
    else this.#options.log.info({ kind }, 'watching again');
    this.#announceHealth();
  }

  #announce(changes: Change<T>[]): void {
    for (const change of changes) for (const listener of this.#listeners) this.#call(() => listener(...change));
  }

  #announceHealth(): void {
    for (const listener of this.#healthListeners) this.#call(() => listener(this.#error));
  }

  /** One object that a listener chokes on must not end the watch for all. */
  #call(listener: () => void): void {
    try {
      listener();
    } catch (error) {
      this.#options.log.error({ kind: this.resource.kind, error: messageOf(error) }, 'a cache listener failed');
    }
  }
}
