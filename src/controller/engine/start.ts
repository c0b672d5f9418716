import { REFRESH } from '../../api/annotations.js';
import { operationIdOf, type Application } from '../../api/application.js';
import type { Cluster, KnownClusters } from '../../api/cluster.js';
import { controllerOf, keyOf, type Manifest } from '../../api/object.js';
import { withStatusLogins } from '../../api/status-logins.js';
import { ApiError } from '../../kube/api.js';
import { WorkQueue, type Outcome } from '../../kube/queue.js';
import { laneOf } from '../../lib/concurrency/fair-queue.js';
import { messageOf, sameJson } from '../../lib/json.js';
import { runLua } from '../../lib/lua.js';
import { configFrom, type Config } from '../../sync/config.js';
import { expiresAfterSuccess } from '../../sync/health/release.js';
import { userRulesFrom, type UserRules } from '../../sync/health/user-rules.js';
import { isRunning } from '../../sync/operation-state.js';
import { unsupportedClusterSettings } from '../../sync/unsupported-settings.js';
import type { Context, Part } from '../context.js';
import { SHARD_COUNT, shardOf } from '../process/sharding/shards.js';
import type { SettingKind } from '../settings.js';
import { destinationOf, serverOf } from './cluster/access.js';
import { Link } from './cluster/cache.js';
import { Overtaken, TIMINGS, type Pass, type Timings } from './context.js';
import { engineMetrics, type EngineMetrics } from './metrics.js';
import { reconcile } from './reconcile.js';
import { Lanes } from './render/limiter.js';
import { Memory } from './state.js';

const WORKERS_PER_CLUSTER = 32;
/** The watches of destinations are checked against a list once in this many polls. */
const POLLS_PER_VERIFY = 10;
/** Cluster Secrets tend to come in bursts, and each may give any application another owner. */
const RESHARE_DELAY = 50;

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
interface Lane {
  link: Link;
  queue: WorkQueue;
}

/** Sends each Application's passes to its destination's workers. */
class Engine implements Part {
  readonly #memories = new Map<string, Memory>();
  /** By server. */
  readonly #clusters = new Map<string, Lane>();
  /** For applications that have no usable cluster. */
  readonly #homeless: WorkQueue;
  readonly #unlinked = new Set<string>();
  /** Keys with a pass under way, and whether another is due. An application may change queues during one. */
  readonly #busy = new Map<string, { again: boolean }>();
  readonly #closing = new Set<Promise<void>>();
  readonly #lanes = new Lanes();
  readonly #metrics: EngineMetrics;
  readonly #subscriptions: (() => void)[];
  #config: Config;
  #healthRules: UserRules;
  /** The clusters as they were before the latest change to their Secrets. */
  #known: KnownClusters;
  #cancelPoll: () => void;
  #cancelReshare?: () => void;
  #stopped = false;

  constructor(
    private readonly context: Context,
    private readonly timings: Timings,
  ) {
    const { applications, settings, registry, holding } = context;
    this.#config = configFrom(settings.configMap('argocd-cm')?.data);
    this.#healthRules = this.#readHealthRules();
    this.#known = settings.clusters();
    this.#homeless = this.#queue();
    this.#metrics = engineMetrics(registry, {
      applications: () => [...this.#memories.keys()].flatMap((key) => applications.get(key) ?? []),
      shards: () => holding?.shards.size ?? SHARD_COUNT,
      links: () => [...this.#clusters.values()].map(({ link }) => link),
    });
    this.#subscriptions = [
      applications.onChange((key) => this.#wake(key)),
      settings.onChange((kind, name) => this.#settingChanged(kind, name)),
    ];
    if (holding) this.#subscriptions.push(holding.onChange(() => this.#reshare()));
    for (const application of applications.values()) this.#wake(keyOf(application));
    this.#cancelPoll = this.#pollLater(1);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelPoll();
    this.#cancelReshare?.();
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    for (const lane of this.#clusters.values()) this.#retire(lane);
    await Promise.all([this.#homeless.stop(), ...this.#closing]);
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
      reconcile: (key) => this.#pass(key),
      laneOf: (key) => laneOf(applications.get(key)),
    });
  }

  #queueOf(key: string): WorkQueue {
    const link = this.#memories.get(key)?.link;
    return (link && this.#clusters.get(link.cluster.server)?.queue) ?? this.#homeless;
  }

  #wake(key: string): void {
    if (this.#stopped) return;
    const pass = this.#busy.get(key);
    if (pass) pass.again = true;
    else if (this.#route(key)) this.#queueOf(key).add(key);
  }

  /** An application whose cluster belongs to another replica is as good as absent. */
  #own(key: string): Application | undefined {
    const { applications, settings, holding } = this.context;
    const application = applications.get(key);
    if (!application || !holding) return application;
    return holding.shards.has(shardOf(serverOf(application, settings.clusters()))) ? application : undefined;
  }

  /** Takes up the applications that have become this replica's, and forgets those that no longer are. */
  #reshare(): void {
    for (const key of this.context.applications.values().map(keyOf))
      if (this.#memories.has(key) !== (this.#own(key) !== undefined)) this.#wake(key);
  }

  /** Keeps the cluster that a pass will write to with this replica until the result is called. */
  #hold(application: Application, { link }: Memory): (() => void) | undefined {
    const { settings, holding } = this.context;
    if (!holding) return () => undefined;
    return holding.enter(shardOf(link?.cluster.server ?? serverOf(application, settings.clusters())));
  }

  /** Updates an application's memory and link, and says whether it is this replica's. Never called during its pass. */
  #route(key: string): boolean {
    const { clock } = this.context;
    const application = this.#own(key);
    let memory = this.#memories.get(key);
    if (memory && (!application || memory.uid !== application.metadata.uid)) {
      this.#leave(key, memory);
      this.#memories.delete(key);
      memory = undefined;
    }
    this.#unlinked.delete(key);
    if (!application) return false;
    memory ??= new Memory(application.metadata.uid, clock.now());
    this.#memories.set(key, memory);
    const link = this.#linkFor(application, memory);
    if (!link) this.#unlinked.add(key);
    if (link === memory.link) return true;
    this.#leave(key, memory);
    memory.moveTo(link, clock.now());
    link?.users.add(key);
    link?.claims.expect(key, clock.now());
    return true;
  }

  #linkFor(application: Application, memory: Memory): Link | undefined {
    const cluster = this.context.settings.clusters().find(destinationOf(application));
    memory.unlinked = 'problem' in cluster ? { problem: cluster.problem, unknown: true } : undefined;
    if ('problem' in cluster) return undefined;
    try {
      return (this.#clusters.get(cluster.server) ?? this.#connect(cluster)).link;
    } catch (error) {
      memory.unlinked = { problem: `cluster "${cluster.name}" cannot be used: ${messageOf(error)}`, unknown: false };
      return undefined;
    }
  }

  #connect(cluster: Cluster): Lane {
    const wake = (key: string): void => this.#wake(key);
    const changed = (key: string, id: string, object: Manifest, gone: boolean): void => {
      const { reads, succeeded } = this.#memories.get(key) ?? {};
      if (expiresAfterSuccess(object)) succeeded?.set(id, object.metadata.uid);
      if (gone) reads?.set(id, null);
      else reads?.delete(id);
      wake(key);
    };
    const link = new Link({ context: this.context, cluster, grace: this.timings.grace, wake, changed });
    const lane = { link, queue: this.#queue() };
    this.#clusters.set(cluster.server, lane);
    return lane;
  }

  #leave(key: string, { link }: Memory): void {
    link?.leave(key);
    const lane = link && this.#clusters.get(link.cluster.server);
    if (lane && lane.link === link && link.users.size === 0) this.#retire(lane);
  }

  #retire({ link, queue }: Lane): void {
    this.#clusters.delete(link.cluster.server);
    link.stop();
    const closing: Promise<void> = queue
      .stop()
      .then(() => link.close())
      .catch(() => undefined)
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }

  #settingChanged(kind: SettingKind, name: string): void {
    const { settings, clock } = this.context;
    const data = settings.configMap('argocd-cm')?.data;
    if (kind === 'cluster') {
      this.#clustersChanged();
    } else if (kind === 'project') {
      this.#recheck(({ spec }) => (spec.project || 'default') === name);
    } else if (!sameJson(data, this.#config.data)) {
      this.#config = configFrom(data);
      this.#healthRules = this.#readHealthRules();
      for (const memory of this.#memories.values()) memory.distrustSources(clock.now());
      this.#recheck(() => true);
    } else if (kind === 'repository' || name.startsWith('argocd-')) {
      // Credentials, certificates or known hosts may have mended a source.
      this.#recheck((_application, { polled }) => polled);
    }
  }

  #clustersChanged(): void {
    const known = this.context.settings.clusters();
    const outdated = [...this.#clusters.values()].filter(({ link: { cluster } }) => {
      const present = known.find({ server: cluster.server });
      return 'problem' in present || !sameJson(connectionSettings(present), connectionSettings(cluster));
    });
    const remarked = [...this.#clusters.values()].filter(
      ({ link: { cluster } }) => !sameJson(remarksOn(cluster, known), remarksOn(cluster, this.#known)),
    );
    this.#known = known;
    const concerned = [...this.#unlinked, ...[...outdated, ...remarked].flatMap(({ link }) => [...link.users])];
    for (const lane of outdated) this.#retire(lane);
    for (const key of concerned) this.#wake(key);
    if (!this.context.holding) return;
    this.#cancelReshare ??= this.context.clock.after(RESHARE_DELAY, () => {
      this.#cancelReshare = undefined;
      this.#reshare();
    });
  }

  #recheck(concerned: (application: Application, memory: Memory) => boolean): void {
    const now = this.context.clock.now();
    for (const [key, memory] of [...this.#memories]) {
      const application = this.context.applications.get(key);
      if (!application || !concerned(application, memory)) continue;
      memory.recheck(now);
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
      for (const { link } of this.#clusters.values()) void link.verify(concerned);
    });
  }

  #passFor(key: string, application: Application, memory: Memory): Pass {
    const { context, timings } = this;
    const state = application.status?.operationState;
    const operationId = operationIdOf(isRunning(state) ? state.operation : application.operation);
    return {
      context,
      clock: context.clock,
      timings,
      lanes: this.#lanes,
      metrics: this.#metrics,
      log: context.log.child({
        set: controllerOf(application)?.name,
        application: application.metadata.name,
        operationId,
      }),
      config: this.#config,
      healthRules: this.#healthRules,
      key,
      lane: laneOf(application),
      memory,
      application: withStatusLogins(application),
      inventory: new Map(),
      wake: () => this.#wake(key),
      later: (delay) => this.#queueOf(key).addAfter(key, delay),
    };
  }

  async #pass(key: string): Promise<Outcome> {
    const [application, memory] = [this.context.applications.get(key), this.#memories.get(key)];
    const running = this.#busy.get(key);
    if (running) running.again = true;
    if (running || !application || !memory) return { kind: 'done' };
    const letGo = this.#hold(application, memory);
    if (!letGo) return { kind: 'done' };
    const state = { again: false };
    this.#busy.set(key, state);
    try {
      await reconcile(this.#passFor(key, application, memory));
      return { kind: 'done' };
    } catch (error) {
      if (error instanceof Overtaken) return { kind: 'again', after: 100 };
      if (error instanceof ApiError && error.passing) memory.link?.reach.doubt();
      memory.link?.claims.heard(key);
      return { kind: 'retry', error };
    } finally {
      this.#busy.delete(key);
      letGo();
      if (state.again) this.#wake(key);
    }
  }
}

/** Starts the built-in engine, which carries out the operations of Applications and keeps their status. */
export function startEngine(context: Context, timings: Partial<Timings> = {}): Promise<Part> {
  return Promise.resolve(new Engine(context, { ...TIMINGS, ...timings }));
}
