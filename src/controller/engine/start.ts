import { REFRESH } from '../../api/annotations.js';
import { operationIdOf, type Application } from '../../api/application.js';
import type { Cluster, KnownClusters } from '../../api/cluster.js';
import { dependencyKeysOf } from '../../api/dependencies.js';
import { controllerOf, keyOf, type Manifest } from '../../api/object.js';
import { sourcesOf } from '../../api/source.js';
import { ticketOf } from '../../api/ticket.js';
import { ApiError } from '../../kube/api.js';
import { flowOf, WorkQueue, type Outcome } from '../../kube/queue.js';
import type { Index } from '../../kube/store.js';
import { messageOf, sameJson } from '../../lib/json.js';
import { runLua } from '../../lib/lua.js';
import { configFrom, type Config } from '../../sync/config.js';
import { expiresAfterSuccess } from '../../sync/health/release.js';
import { userRulesFrom, type UserRules } from '../../sync/health/user-rules.js';
import { isRunning } from '../../sync/operation-state.js';
import { unsupportedClusterSettings } from '../../sync/unsupported-settings.js';
import type { Context, Runnable } from '../context.js';
import { SHARD_COUNT, shardOf } from '../process/sharding/shards.js';
import type { SettingChange } from '../settings.js';
import { ApplicationStore, ConflictError } from './application-store.js';
import { destinationOf, serverOf } from './cluster/access.js';
import { ClusterCache } from './cluster/cache.js';
import { TIMINGS, type AppReconcile, type Timings } from './context.js';
import { engineMetrics, type EngineMetrics } from './metrics.js';
import { reconcileApplication } from './reconcile.js';
import { RenderLimiter } from './render/limiter.js';
import { AppState } from './state.js';

const WORKERS_PER_CLUSTER = 32;
/** The watches of destinations are checked against a list once in this many polls. */
const POLLS_PER_VERIFY = 10;
/** Cluster Secrets tend to come in bursts, and each may give any application another owner. */
const RESHARD_DELAY = 50;

/** A lost event could fail such an application at its deadline, so its watches are checked at every poll. */
const awaitsCluster = (application: Application | undefined): boolean =>
  isRunning(application?.status?.operationState) || application?.status?.health?.status === 'Progressing';

/** A change to these makes a new connection, with new watches. Argo CD's refresh annotation asks for just that. */
const connectionSettings = ({ secret }: Cluster): unknown => [secret?.data, secret?.metadata.annotations?.[REFRESH]];

/** What the status of a cluster's applications says about its Secrets. */
function remarksOn({ server }: Cluster, known: KnownClusters): unknown {
  const cluster = known.find({ server });
  return 'problem' in cluster ? [] : [known.whySkipped({ server }), unsupportedClusterSettings(cluster)];
}

/** A cluster with workers of its own, so that one which is slow to answer delays no other. */
interface ClusterWorker {
  clusterCache: ClusterCache;
  queue: WorkQueue;
}

/** Sends each Application's reconciles to its destination's workers. */
class Engine implements Runnable {
  readonly #states = new Map<string, AppState>();
  /** By server. */
  readonly #clusters = new Map<string, ClusterWorker>();
  /** For applications that have no usable cluster. */
  readonly #noClusterQueue: WorkQueue;
  readonly #withoutCluster = new Set<string>();
  /** Keys with a reconcile under way, and whether another is due. An application may change queues during one. */
  readonly #busy = new Map<string, { again: boolean }>();
  readonly #closing = new Set<Promise<void>>();
  readonly #renderLimiter = new RenderLimiter();
  readonly #metrics: EngineMetrics;
  readonly #byDependency: Index<Application>;
  readonly #subscriptions: (() => void)[];
  #config: Config;
  #healthRules: UserRules;
  /** The clusters as they were before the latest change to their Secrets. */
  #known: KnownClusters;
  #cancelPoll: () => void;
  #cancelReshard?: () => void;
  #stopped = false;

  constructor(
    private readonly context: Context,
    private readonly timings: Timings,
  ) {
    const { applications, settings, registry, ownedShards } = context;
    this.#config = configFrom(settings.configMap('argocd-cm')?.data);
    this.#healthRules = this.#readHealthRules();
    this.#known = settings.clusters();
    this.#noClusterQueue = this.#queue();
    this.#byDependency = applications.index(dependencyKeysOf);
    this.#metrics = engineMetrics(registry, {
      applications: () => [...this.#states.keys()].flatMap((key) => applications.get(key) ?? []),
      shards: () => ownedShards?.shards.size ?? SHARD_COUNT,
      clusters: () => [...this.#clusters.values()].map(({ clusterCache }) => clusterCache),
    });
    this.#subscriptions = [
      applications.onChange((key, before) => this.#applicationChanged(key, before)),
      settings.onChange((change) => this.#settingChanged(change)),
    ];
    if (ownedShards) this.#subscriptions.push(ownedShards.onChange(() => this.#reshard()));
    for (const application of applications.values()) this.#wake(keyOf(application));
    this.#cancelPoll = this.#pollLater(1);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelPoll();
    this.#cancelReshard?.();
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    for (const flow of this.#clusters.values()) this.#retire(flow);
    await Promise.all([this.#noClusterQueue.stop(), ...this.#closing]);
  }

  #readHealthRules(): UserRules {
    return userRulesFrom(this.#config.data, { scripts: this.context.healthScripts ?? [], run: runLua });
  }

  #queue(): WorkQueue {
    const { clock, log, registry, applications } = this.context;
    return new WorkQueue({
      name: 'engine',
      clock,
      log,
      registry,
      concurrency: WORKERS_PER_CLUSTER,
      reconcile: (key) => this.#reconcile(key),
      flowOf: (key) => flowOf(applications.get(key)),
    });
  }

  #queueOf(key: string): WorkQueue {
    const clusterCache = this.#states.get(key)?.clusterCache;
    return (clusterCache && this.#clusters.get(clusterCache.cluster.server)?.queue) ?? this.#noClusterQueue;
  }

  #wake(key: string): void {
    if (this.#stopped) return;
    const reconcile = this.#busy.get(key);
    if (reconcile) reconcile.again = true;
    else if (this.#route(key)) this.#queueOf(key).add(key);
  }

  /** Those that wait for an Application hear of it too: dependants that are to be synced, and dependencies that are to be deleted. */
  #applicationChanged(key: string, before: Application | undefined): void {
    this.#wake(key);
    const waiting = this.#byDependency
      .get(key)
      .filter((one) => one.status?.sync?.status === 'OutOfSync' && !ticketOf(one));
    const leaving = (before ? dependencyKeysOf(before) : []).filter(
      (one) => this.context.applications.get(one)?.metadata.deletionTimestamp,
    );
    for (const other of [...waiting.map(keyOf), ...leaving]) this.#wake(other);
  }

  /** An application whose cluster belongs to another replica is as good as absent. */
  #own(key: string): Application | undefined {
    const { applications, settings, ownedShards } = this.context;
    const application = applications.get(key);
    if (!application || !ownedShards) return application;
    return ownedShards.shards.has(shardOf(serverOf(application, settings.clusters()))) ? application : undefined;
  }

  /** Takes up the applications that have become this replica's, and forgets those that no longer are. */
  #reshard(): void {
    for (const key of this.context.applications.values().map(keyOf))
      if (this.#states.has(key) !== (this.#own(key) !== undefined)) this.#wake(key);
  }

  /** Keeps the cluster that a reconcile will write to with this replica until the result is called. */
  #pinShard(application: Application, { clusterCache }: AppState): (() => void) | undefined {
    const { settings, ownedShards } = this.context;
    if (!ownedShards) return () => undefined;
    return ownedShards.enter(shardOf(clusterCache?.cluster.server ?? serverOf(application, settings.clusters())));
  }

  /** Updates an application's state and cluster, and says whether it is this replica's. Never called during its reconcile. */
  #route(key: string): boolean {
    const { clock } = this.context;
    const application = this.#own(key);
    let appState = this.#states.get(key);
    if (appState && (!application || appState.uid !== application.metadata.uid)) {
      this.#leave(key, appState);
      this.#states.delete(key);
      appState = undefined;
    }
    this.#withoutCluster.delete(key);
    if (!application) return false;
    appState ??= new AppState(application.metadata.uid, clock.now());
    this.#states.set(key, appState);
    const clusterCache = this.#clusterFor(application, appState);
    if (!clusterCache) this.#withoutCluster.add(key);
    if (clusterCache === appState.clusterCache) return true;
    this.#leave(key, appState);
    appState.moveTo(clusterCache, clock.now());
    clusterCache?.users.add(key);
    clusterCache?.ownership.expect(key, clock.now());
    return true;
  }

  #clusterFor(application: Application, appState: AppState): ClusterCache | undefined {
    const cluster = this.context.settings.clusters().find(destinationOf(application));
    appState.noCluster = 'problem' in cluster ? { problem: cluster.problem, unknown: true } : undefined;
    if ('problem' in cluster) return undefined;
    try {
      return (this.#clusters.get(cluster.server) ?? this.#connect(cluster)).clusterCache;
    } catch (error) {
      appState.noCluster = { problem: `cluster "${cluster.name}" cannot be used: ${messageOf(error)}`, unknown: false };
      return undefined;
    }
  }

  #connect(cluster: Cluster): ClusterWorker {
    const wake = (key: string): void => this.#wake(key);
    const changed = (key: string, id: string, object: Manifest, gone: boolean): void => {
      const { reads, succeeded } = this.#states.get(key) ?? {};
      if (expiresAfterSuccess(object)) succeeded?.set(id, object.metadata.uid);
      if (gone) reads?.set(id, null);
      else reads?.delete(id);
      wake(key);
    };
    const clusterCache = new ClusterCache({ context: this.context, cluster, grace: this.timings.grace, wake, changed });
    const flow = { clusterCache, queue: this.#queue() };
    this.#clusters.set(cluster.server, flow);
    return flow;
  }

  #leave(key: string, { clusterCache }: AppState): void {
    clusterCache?.leave(key);
    const flow = clusterCache && this.#clusters.get(clusterCache.cluster.server);
    if (flow && flow.clusterCache === clusterCache && clusterCache.users.size === 0) this.#retire(flow);
  }

  #retire({ clusterCache, queue }: ClusterWorker): void {
    this.#clusters.delete(clusterCache.cluster.server);
    clusterCache.stop();
    const closing: Promise<void> = queue
      .stop()
      .then(() => clusterCache.close())
      .catch(() => undefined)
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }

  #settingChanged(change: SettingChange): void {
    const { kind, name } = change;
    const { settings, clock } = this.context;
    const data = settings.configMap('argocd-cm')?.data;
    if (kind === 'cluster') {
      this.#clustersChanged();
    } else if (kind === 'project') {
      this.#recheck(({ spec }) => (spec.project || 'default') === name);
    } else if (!sameJson(data, this.#config.data)) {
      this.#config = configFrom(data);
      this.#healthRules = this.#readHealthRules();
      for (const appState of this.#states.values()) appState.invalidateSources(clock.now());
      this.#recheck(() => true);
    } else {
      // Credentials, certificates or known hosts may have mended a source. What a render fetches has URLs of its own.
      const mayMend = kind === 'repository' || name.startsWith('argocd-');
      this.#recheck(
        ({ spec }, { polled, hasFailedRender }) =>
          polled &&
          ((mayMend && hasFailedRender) || sourcesOf(spec ?? {}).some(({ repoURL }) => change.affects(repoURL))),
      );
    }
  }

  #clustersChanged(): void {
    const known = this.context.settings.clusters();
    const outdated = [...this.#clusters.values()].filter(({ clusterCache: { cluster } }) => {
      const present = known.find({ server: cluster.server });
      return 'problem' in present || !sameJson(connectionSettings(present), connectionSettings(cluster));
    });
    const remarked = [...this.#clusters.values()].filter(
      ({ clusterCache: { cluster } }) => !sameJson(remarksOn(cluster, known), remarksOn(cluster, this.#known)),
    );
    this.#known = known;
    const users = [...outdated, ...remarked].flatMap(({ clusterCache }) => [...clusterCache.users]);
    const concerned = [...this.#withoutCluster, ...users];
    for (const flow of outdated) this.#retire(flow);
    for (const key of concerned) this.#wake(key);
    if (!this.context.ownedShards) return;
    this.#cancelReshard ??= this.context.clock.after(RESHARD_DELAY, () => {
      this.#cancelReshard = undefined;
      this.#reshard();
    });
  }

  #recheck(concerned: (application: Application, appState: AppState) => boolean): void {
    const now = this.context.clock.now();
    for (const [key, appState] of [...this.#states]) {
      const application = this.context.applications.get(key);
      if (!application || !concerned(application, appState)) continue;
      appState.recheck(now);
      this.#wake(key);
    }
  }

  /** All applications are polled at one moment, so that they share one look-up for each repository and ref. */
  #pollLater(round: number): () => void {
    return this.context.clock.after(this.context.pollInterval, () => {
      this.#cancelPoll = this.#pollLater(round + 1);
      this.#recheck((_application, { polled }) => polled);
      const concerned = (key: string): boolean =>
        round % POLLS_PER_VERIFY === 0 || awaitsCluster(this.context.applications.get(key));
      for (const { clusterCache } of this.#clusters.values()) void clusterCache.verify(concerned);
    });
  }

  #reconcileFor(key: string, application: Application, appState: AppState): AppReconcile {
    const { context, timings } = this;
    const state = application.status?.operationState;
    const operationId = operationIdOf(isRunning(state) ? state.operation : application.operation);
    const set = controllerOf(application)?.name;
    const log = context.log.child({ set, application: application.metadata.name, operationId });
    const flow = flowOf(application);
    const { applications, chunks, events } = context;
    return {
      context,
      clock: context.clock,
      timings,
      renderLimiter: this.#renderLimiter,
      metrics: this.#metrics,
      log,
      config: this.#config,
      healthRules: this.#healthRules,
      key,
      flow,
      appState,
      store: new ApplicationStore(application, appState, { applications, chunks, events, log, flow }),
      dependants: () => this.#byDependency.get(key),
      requeue: () => this.#wake(key),
      requeueAfter: (delay) => this.#queueOf(key).addAfter(key, delay),
    };
  }

  async #reconcile(key: string): Promise<Outcome> {
    const [application, appState] = [this.context.applications.get(key), this.#states.get(key)];
    const running = this.#busy.get(key);
    if (running) running.again = true;
    if (running || !application || !appState) return { kind: 'done' };
    const unpin = this.#pinShard(application, appState);
    if (!unpin) return { kind: 'done' };
    const state = { again: false };
    this.#busy.set(key, state);
    try {
      await reconcileApplication(this.#reconcileFor(key, application, appState));
      return { kind: 'done' };
    } catch (error) {
      if (error instanceof ConflictError) return { kind: 'again', after: 100 };
      if (error instanceof ApiError && error.transient) appState.clusterCache?.probe.check();
      appState.clusterCache?.ownership.markReported(key);
      return { kind: 'retry', error };
    } finally {
      this.#busy.delete(key);
      unpin();
      if (state.again) this.#wake(key);
    }
  }
}

/** Starts the built-in engine, which carries out the operations of Applications and keeps their status. */
export function startEngine(context: Context, timings: Partial<Timings> = {}): Promise<Runnable> {
  return Promise.resolve(new Engine(context, { ...TIMINGS, ...timings }));
}
