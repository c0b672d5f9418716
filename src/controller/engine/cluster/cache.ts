import type { ApplicationSet } from '../../../api/application-set.js';
import type { Cluster } from '../../../api/cluster.js';
import { apiVersionOf, secretValue, type Manifest, type Resource } from '../../../api/object.js';
import type { PlannedApplication } from '../../../api/plan.js';
import { hasStatus, type KubeApi } from '../../../kube/api.js';
import { WatchCache, type Index } from '../../../kube/cache.js';
import type { Connection } from '../../../kube/connect.js';
import { Discovery } from '../../../kube/discovery.js';
import { clip } from '../../../lib/json.js';
import { HOOK_FINALIZER } from '../../../sync/hooks.js';
import { CRD_KIND, groupKindOf, idOf, nameOf, refOf, type Ref } from '../../../sync/identity.js';
import { MANAGED, TRACKING_ID } from '../../../sync/tracking.js';
import type { Context } from '../../context.js';
import { OwnershipIndex } from './ownership-index.js';
import { ClusterProbe } from './probe.js';
import { SharedAnswers } from './shared-answers.js';

export interface ClusterCacheOptions {
  context: Context;
  cluster: Cluster;
  grace: number;
  /** Asks for a reconcile of an application. */
  wake: (key: string) => void;
  /** Tells an application that an object changed. `gone` is set when it is known to have been deleted. */
  changed: (key: string, id: string, object: Manifest, gone: boolean) => void;
}

/** The objects of one kind that carry the engine's label, shared by all applications of a cluster. */
export interface KindWatch {
  cache: WatchCache<Manifest>;
  /** Hooks that still hold the finalizer, by the application that made them. */
  held: Index<Manifest>;
  users: Set<string>;
  failingSince?: number;
}

export type WatchReadiness = { kind: 'ready' } | { kind: 'pending' } | { kind: 'unknown'; cause: string };

function holdersOf({ metadata }: Manifest): string[] {
  return metadata.finalizers?.includes(HOOK_FINALIZER)
    ? (metadata.annotations?.[TRACKING_ID]?.split(':', 1) ?? [])
    : [];
}

/** All that the engine holds for one destination cluster. */
export class ClusterCache {
  readonly cluster: Cluster;
  readonly api: KubeApi;
  readonly discovery: Discovery;
  readonly probe: ClusterProbe;
  readonly ownership: OwnershipIndex;
  /** Keys of the applications that use it. */
  readonly users = new Set<string>();
  /** IDs of the objects whose last write got no answer. The watch may have yet to show what it did. */
  readonly unanswered = new Set<string>();
  /** For moves.ts: the newest plans of sets, and the IDs of what applications are going to declare. */
  readonly plans = new SharedAnswers<PlannedApplication[]>(8);
  readonly upcoming = new SharedAnswers<ReadonlySet<string>>(5000);
  /** For succession.ts, by namespace. */
  readonly sets = new SharedAnswers<ApplicationSet[]>(8);
  readonly #options: ClusterCacheOptions;
  readonly #connection: Connection;
  readonly #watches = new Map<string, KindWatch>();
  /** The namespaces to which the cluster's Secret confines us. Empty means all. */
  readonly #namespaces: string[];

  /** Throws if the cluster's Secret cannot be used. */
  constructor(options: ClusterCacheOptions) {
    const { context, cluster, grace, wake } = options;
    this.#options = options;
    this.cluster = cluster;
    this.#connection = context.connectCluster(cluster);
    this.api = this.#connection.api;
    this.discovery = new Discovery({ api: this.api, clock: context.clock });
    this.ownership = new OwnershipIndex(wake);
    this.probe = new ClusterProbe(this.api, context.clock, grace, () => this.users.forEach((key) => wake(key)));
    const listed = (cluster.secret && secretValue(cluster.secret, 'namespaces')) ?? '';
    this.#namespaces = listed.split(',').flatMap((name) => name.trim() || []);
  }

  get watchCount(): number {
    return this.#watches.size;
  }

  /** Why the cluster's Secret puts an object out of bounds, if it does. */
  confinement(ref: Ref): string | undefined {
    const { secret, name } = this.cluster;
    if (!secret || this.#namespaces.length === 0 || this.#namespaces.includes(ref.namespace)) return undefined;
    if (ref.namespace !== '') return `cluster "${name}" does not list namespace "${ref.namespace}" in its Secret`;
    if (secretValue(secret, 'clusterResources') === 'true') return undefined;
    return `${nameOf(ref)} is cluster-scoped, and the Secret of cluster "${name}" does not set clusterResources`;
  }

  /** Starts the watch if need be. It runs until its last user leaves. */
  watch(user: string, resource: Resource, objectNamespace: string): KindWatch {
    const namespace = this.#namespaces.length > 0 && resource.namespaced ? objectNamespace : undefined;
    const name = `${apiVersionOf(resource)} ${resource.plural} ${namespace ?? ''}`;
    const watch = this.#watches.get(name) ?? this.#start(resource, namespace);
    this.#watches.set(name, watch);
    watch.users.add(user);
    return watch;
  }

  /** A short break in a watch is not worth a status write, so it counts only after the grace period. */
  readiness({ cache, failingSince }: KindWatch): WatchReadiness {
    const { context, grace } = this.#options;
    if (cache.error && failingSince !== undefined && context.clock.now() - failingSince >= grace) {
      const { kind } = cache.resource;
      return { kind: 'unknown', cause: clip(`cannot watch kind ${kind}: ${cache.error.message}`, 400) };
    }
    return { kind: cache.synced ? 'ready' : 'pending' };
  }

  /** Takes a user off every watch but those given. */
  retain(user: string, kept: ReadonlySet<KindWatch>): void {
    for (const [name, watch] of this.#watches) {
      if (kept.has(watch) || !watch.users.delete(user) || watch.users.size > 0) continue;
      watch.cache.stop();
      this.#watches.delete(name);
    }
  }

  leave(user: string): void {
    this.users.delete(user);
    this.ownership.drop(user);
    this.retain(user, new Set());
  }

  /** Mends what the watches of some users may have missed. One that fails reports that by itself. */
  async verify(concerned: (user: string) => boolean): Promise<void> {
    if (this.probe.state.kind !== 'up') return;
    for (const { cache, users } of this.#watches.values()) {
      if (cache.synced && [...users].some(concerned)) await cache.verify().catch(() => 0);
    }
  }

  stop(): void {
    this.probe.stop();
    for (const { cache } of this.#watches.values()) cache.stop();
  }

  /** Call once no reconcile uses it. */
  async close(): Promise<void> {
    this.stop();
    await this.#connection.close();
  }

  #start(resource: Resource, namespace: string | undefined): KindWatch {
    const { context, grace, wake, changed } = this.#options;
    const { clock } = context;
    const cache = new WatchCache<Manifest>({
      api: this.api,
      clock,
      log: context.log.child({ cluster: this.cluster.name }),
      resource,
      scope: { namespace, labelSelector: `${MANAGED}=true` },
      // Drift is judged from managedFields.
      trim: (object) => object,
    });
    const watch: KindWatch = { cache, held: cache.index(holdersOf), users: new Set() };
    cache.onChange((_key, before, after) => {
      const object = after ?? before;
      if (!object) return;
      if (before && groupKindOf(resource) === CRD_KIND) this.discovery.invalidate();
      const id = idOf(refOf(object));
      const gone = !after && object.metadata.deletionTimestamp !== undefined;
      for (const key of this.ownership.interestedIn(id)) changed(key, id, object, gone);
    });
    const wakeUsers = (): void => watch.users.forEach((key) => wake(key));
    cache.onHealth((error) => {
      if (error && watch.failingSince === undefined) clock.after(grace, () => cache.error && wakeUsers());
      watch.failingSince = error ? (watch.failingSince ?? clock.now()) : undefined;
      if (!error) wakeUsers();
      else if (hasStatus(error, 404)) this.discovery.invalidate();
      else this.probe.check();
    });
    void cache.start();
    return watch;
  }
}
