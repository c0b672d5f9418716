import type { Manifest, Metadata, Resource } from '../../../src/api/object.js';
import {
  ApiError,
  type Address,
  type DeleteOptions,
  type Patch,
  type Scope,
  type WatchEvent,
  type WriteOptions,
} from '../../../src/kube/api.js';
import { scopeTest } from '../../../src/kube/scope.js';
import { compareText, mergePatch } from '../../../src/lib/json.js';
import { timestamp, type Clock } from '../../../src/lib/time.js';
import { KINDS, unserved, type Traits } from './kinds.js';
import { appliedBy, updatedBy } from './ownership.js';
import { interned, invalid, jsonPatched } from './values.js';

export interface Change {
  resource: Resource;
  version: number;
  before?: Manifest;
  after?: Manifest;
}

interface Table extends Traits {
  objects: Map<string, Manifest>;
  log: Change[];
  watchers: Set<(change: Change) => void>;
}

const keyIn = ({ resource }: Table, { namespace, name }: Address) =>
  resource.namespaced ? `${namespace}/${name}` : name;
const conflict = (message: string) => new ApiError(409, 'Conflict', message);
const MODIFIED = 'the object has been modified; please apply your changes to the latest version and try again';
const HELD_BY = { Foreground: 'foregroundDeletion', Orphan: 'orphan' };

function withoutEmpty(metadata: Metadata): Metadata {
  for (const key of ['labels', 'annotations', 'finalizers', 'ownerReferences', 'managedFields']) {
    if (metadata[key] && Object.keys(metadata[key]).length === 0) metadata[key] = undefined;
  }
  return metadata;
}

const specChanged = (a: Manifest, b: Manifest, { status }: Traits) =>
  Object.keys({ ...a, ...b }).some((key) => a[key] !== b[key] && key !== 'metadata' && !(status && key === 'status'));

/** An API server in memory. Its answers are shared with its store, so nobody may change them. It has no schemas. */
export class Server {
  /** Told of every change, before any watcher is. */
  readonly observers: ((change: Change) => void)[] = [];
  readonly #tables = new Map<string, Table>(
    KINDS.map((traits) => [traits.resource.kind, { ...traits, objects: new Map(), log: [], watchers: new Set() }]),
  );
  #version = 1;
  #compactedAt = 0;

  constructor(private readonly clock: Pick<Clock, 'now'>) {}

  get<T = Manifest>(resource: Resource, address: Address) {
    const table = this.#table(resource);
    return table.objects.get(keyIn(table, address)) as T | undefined;
  }

  all<T = Manifest>(resource: Resource) {
    return [...this.#table(resource).objects.values()] as T[];
  }

  list(resource: Resource, scope: Scope = {}) {
    const all = this.all(resource);
    const found = all.length > 0 ? all.filter(scopeTest(scope)) : all;
    found.sort((a, b) => compareText(a.metadata.name, b.metadata.name));
    const items = scope.metadataOnly
      ? found.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata }))
      : found;
    return { items, resourceVersion: String(this.#version) };
  }

  /** Replays what came after the version, and then follows. Returns a function that ends the watch. */
  watch(resource: Resource, scope: Scope & { resourceVersion: string }, tell: (event: WatchEvent<Manifest>) => void) {
    const { log, watchers } = this.#table(resource);
    const from = Number(scope.resourceVersion);
    if (from < this.#compactedAt) throw new ApiError(410, 'Expired', 'too old resource version');
    const inScope = scopeTest(scope);
    const watcher = ({ before, after, version }: Change) => {
      const was = before && inScope(before);
      if (after && inScope(after)) tell({ type: was ? 'MODIFIED' : 'ADDED', object: after });
      else if (was)
        tell({
          type: 'DELETED',
          object: { ...before, metadata: { ...before.metadata, resourceVersion: String(version) } },
        });
    };
    for (const change of log) if (change.version > from) watcher(change);
    watchers.add(watcher);
    return () => void watchers.delete(watcher);
  }

  /** No watch can resume from before this moment. */
  compact() {
    this.#compactedAt = this.#version;
  }

  create(resource: Resource, object: Manifest, options: WriteOptions = {}) {
    const table = this.#table(resource);
    if (this.get(resource, object.metadata)) {
      throw new ApiError(409, 'AlreadyExists', `${resource.plural} "${object.metadata.name}" already exists`);
    }
    return this.#insert(table, this.#updated(table, undefined, object, options), options);
  }

  update(resource: Resource, object: Manifest, options: WriteOptions = {}) {
    const table = this.#table(resource);
    const live = this.#existing(resource, object.metadata);
    const { uid, resourceVersion } = object.metadata;
    if (uid && uid !== live.metadata.uid) throw conflict('Precondition failed: UID in precondition');
    if (!resourceVersion && resource.group.includes('.'))
      throw invalid('resourceVersion must be specified for an update');
    return this.#replace(table, live, this.#updated(table, live, object, options), options);
  }

  patch(resource: Resource, address: Address, patch: Patch, options: WriteOptions = {}) {
    const table = this.#table(resource);
    const live = this.#existing(resource, address);
    const patched = 'merge' in patch ? (mergePatch(live, patch.merge) as Manifest) : jsonPatched(live, patch.json);
    return this.#replace(table, live, this.#updated(table, live, patched, options), options);
  }

  apply(resource: Resource, manifest: Manifest, options: WriteOptions = {}) {
    const table = this.#table(resource);
    if (!table.managed) throw new TypeError(`the simulated server cannot apply a ${resource.kind}`);
    const live = this.get(resource, manifest.metadata);
    if (!live && manifest.metadata.uid) throw conflict('uid mismatch: no existing object was found');
    const applied = appliedBy(options.fieldManager ?? 'fleetstep', live, manifest);
    return live ? this.#replace(table, live, applied, options) : this.#insert(table, applied, options);
  }

  delete(resource: Resource, address: Address, { uid, resourceVersion, propagation, dryRun }: DeleteOptions) {
    if (!uid) throw new ApiError(400, 'BadRequest', `will not delete ${resource.kind} ${address.name} without its UID`);
    const table = this.#table(resource);
    const live = this.get(resource, address);
    if (live?.metadata.uid !== uid) return undefined;
    const { metadata } = live;
    if (resourceVersion && resourceVersion !== metadata.resourceVersion) throw conflict(MODIFIED);
    const wanted = HELD_BY[propagation ?? ''];
    const finalizers = (metadata.finalizers ?? []).filter(
      (name) => name === wanted || !Object.values(HELD_BY).includes(name),
    );
    if (wanted && !finalizers.includes(wanted)) finalizers.push(wanted);
    if (finalizers.length === 0) return dryRun ? undefined : void this.#commit(table, live, undefined);
    const marked = !metadata.deletionTimestamp && {
      deletionTimestamp: timestamp(this.clock.now()),
      deletionGracePeriodSeconds: 0,
      generation: metadata.generation && metadata.generation + 1,
    };
    const held = interned({ ...live, metadata: { ...metadata, ...marked, finalizers } }, live);
    return dryRun || held === live ? held : this.#commit(table, live, held);
  }

  /** Loses an object, finalizers or not, as a cluster does that is rebuilt. */
  lose(resource: Resource, object: Manifest) {
    this.#commit(this.#table(resource), object, undefined);
  }

  #table({ group, kind }: Resource) {
    const table = this.#tables.get(kind);
    if (table?.resource.group !== group) throw unserved();
    return table;
  }

  #existing(resource: Resource, address: Address) {
    const live = this.get(resource, address);
    if (!live) throw new ApiError(404, 'NotFound', `${resource.plural} "${address.name}" not found`);
    return live;
  }

  #updated({ managed }: Table, live: Manifest | undefined, object: Manifest, options: WriteOptions) {
    return managed && !options.subresource ? updatedBy(options.fieldManager ?? 'fleetstep', live, object) : object;
  }

  #insert(table: Table, object: Manifest, { dryRun }: WriteOptions) {
    const metadata = withoutEmpty({
      ...object.metadata,
      namespace: table.resource.namespaced ? object.metadata.namespace : undefined,
      resourceVersion: undefined,
      uid: `uid-${this.#version + 1}`,
      creationTimestamp: timestamp(this.clock.now()),
      generation: table.generation ? 1 : undefined,
    });
    const created = interned({ ...object, metadata, status: table.status ? undefined : object.status }, undefined);
    return dryRun ? created : this.#commit(table, undefined, created)!;
  }

  #replace(table: Table, live: Manifest, sent: Manifest, { subresource, dryRun }: WriteOptions) {
    const { namespace, uid, resourceVersion, creationTimestamp, generation, deletionTimestamp, finalizers } =
      live.metadata;
    if ((sent.metadata.resourceVersion ?? resourceVersion) !== resourceVersion) throw conflict(MODIFIED);
    if (!subresource && (sent.metadata.uid ?? uid) !== uid) throw invalid('metadata.uid: field is immutable');
    const deletionGracePeriodSeconds = deletionTimestamp && 0;
    const fixed = {
      namespace,
      uid,
      resourceVersion,
      creationTimestamp,
      generation,
      deletionTimestamp,
      deletionGracePeriodSeconds,
    };
    const wanted = subresource
      ? { ...live, status: sent.status }
      : {
          ...sent,
          metadata: withoutEmpty({ ...sent.metadata, ...fixed }),
          status: (table.status ? live : sent).status,
        };
    let next: Manifest = interned(wanted, live);
    if (next === live) return live;
    if (deletionTimestamp && next.metadata.finalizers?.some((name) => !finalizers?.includes(name))) {
      throw invalid('metadata.finalizers: no new finalizers can be added if the object is being deleted');
    }
    if (live.kind === 'Job' && next.spec!['template'] !== live.spec!['template'])
      throw invalid('spec.template: field is immutable');
    if (generation && specChanged(live, next, table))
      next = { ...next, metadata: { ...next.metadata, generation: generation + 1 } };
    if (dryRun) return next;
    return this.#commit(table, live, deletionTimestamp && !next.metadata.finalizers ? undefined : next) ?? next;
  }

  #commit(table: Table, before: Manifest | undefined, next: Manifest | undefined) {
    const version = (this.#version += 1);
    const after = next && { ...next, metadata: { ...next.metadata, resourceVersion: String(version) } };
    if (after) table.objects.set(keyIn(table, after.metadata), after);
    else table.objects.delete(keyIn(table, before!.metadata));
    const change = { resource: table.resource, version, before, after };
    table.log.push(change);
    for (const observer of this.observers) observer(change);
    for (const watcher of table.watchers) watcher(change);
    return after;
  }
}
