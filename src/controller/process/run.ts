import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { settlesWithin, steadyClock, systemClock } from '../../kube/clock.js';
import { connect, connectCluster, connectEndpoint } from '../../kube/connect.js';
import { Election } from '../../kube/lease.js';
import { requestMetrics } from '../../kube/metrics.js';
import { WriteBarrier } from '../../kube/write-barrier.js';
import type { Context, Engine, Outbound } from '../context.js';
import { startEngine } from '../engine/start.js';
import { startSetController } from '../set/start.js';
import { startWebhook, type Webhook } from '../webhook/webhook.js';
import { abilityAnnotations } from './abilities.js';
import { probeRoutes, serveHttp, type HttpAddress, type Route } from './http.js';
import { requireCrds } from './prerequisites.js';
import { applicationsByShard, catchUp, startShardAudit } from './sharding/balancer.js';
import { LEASE_NAME, SHARING } from './sharding/leases.js';
import { ShardMember } from './sharding/member.js';
import type { MemberListOptions } from './sharding/member-list.js';
import { OwnedShards } from './sharding/owned-shards.js';
import { awaitEveryShard } from './sharding/sole-leader.js';
import { createContext, startRunnables, type Dependencies, type Running } from './start.js';

export interface ControllerOptions {
  kubeconfig?: string;
  context?: string;
  /** Default: that of the kubeconfig's context, or of the Pod. */
  namespace?: string;
  tenantNamespaces?: string[];
  engine: Engine;
  serveArgocdSets?: boolean;
  /** In milliseconds. */
  pollInterval: number;
  httpAddress: HttpAddress;
  leaderElect: boolean;
  /** Run the built-in engine in every replica, each for a share of the clusters. Needs `leaderElect`. */
  shareClusters?: boolean;
  /** For each destination cluster whose Secret does not set its own. */
  clusterConcurrency?: number;
  clusterQps?: number;
  outbound?: Outbound;
  enableNewGitFileGlobbing?: boolean;
  metricLabels?: readonly string[];
  healthScripts?: Context['healthScripts'];
  createSources: Dependencies['createSources'];
}

export { LEASE_NAME };

/** Reconciles get this long to end. One that is cut short is safe, as after a crash, and a standby is waiting. */
const PASSES_GRACE = 1000;
/** With the above, less than the 5 s between losing the lead and the earliest take-over. */
const WRITES_GRACE = 3000;
const CLOSING_GRACE = 3000;

/** Rejects when a Lease is lost. */
async function failWhenLost(lost: Promise<string>, namespace: string, name: string): Promise<never> {
  throw new Error(`lost the Lease ${namespace}/${name}: ${await lost}`);
}

/**
 * One controller process: it serves HTTP at once, and reconciles while it leads. If it shares clusters, only the set
 * controller waits for the lead.
 */
class Replica {
  readonly #context: Context;
  readonly #fence = new WriteBarrier(() => this.#mayWrite());
  /** Absent without leader election. */
  readonly #leases?: MemberListOptions;
  readonly #election?: Election;
  readonly #member?: ShardMember;
  readonly #webhook: Webhook;
  readonly #closers: (() => Promise<void> | void)[] = [];
  readonly #running: Running[] = [];
  #hasLed = false;
  /** Says why the replica is not ready. */
  #unready: () => string | undefined = () => 'starting';

  constructor(
    private readonly options: ControllerOptions,
    private readonly log: Logger,
  ) {
    const { kubeconfig, context, engine, pollInterval } = options;
    const registry = new Registry();
    const requests = requestMetrics(registry);
    const barrier = this.#fence;
    const home = connect({ kubeconfig, context, barrier, observe: requests.local });
    const namespace = options.namespace ?? home.namespace;
    const limits = { concurrency: options.clusterConcurrency, qps: options.clusterQps };
    const ownedShards = options.shareClusters ? new OwnedShards(systemClock) : undefined;
    this.#context = createContext({
      api: home.api,
      clock: systemClock,
      log,
      namespace,
      tenantNamespaces: options.tenantNamespaces,
      engine,
      serveArgocdSets: options.serveArgocdSets,
      pollInterval,
      registry,
      outbound: options.outbound,
      newFileGlobbing: options.enableNewGitFileGlobbing,
      metricLabels: options.metricLabels,
      healthScripts: options.healthScripts,
      ownedShards,
      connectCluster: (cluster) => connectCluster(cluster, { ...limits, home, barrier, observe: requests.remote }),
      createSources: options.createSources,
    });
    this.#closers.push(home.close, () => this.#context.sources.close());
    // Outside the fence: a standby takes webhooks too, and a refresh annotation is safe from any replica.
    const unfenced = connectEndpoint(home.endpoint, { observe: requests.local });
    this.#webhook = startWebhook({ ...this.#context, api: unfenced.api });
    this.#closers.push(() => this.#webhook.stop().finally(unfenced.close));
    if (options.leaderElect) {
      const { api, close } = connectEndpoint(home.endpoint, { timeout: 3000, observe: requests.local });
      const identity = `${hostname()}_${randomBytes(4).toString('hex')}${ownedShards ? SHARING : ''}`;
      this.#leases = { api, clock: steadyClock, log, namespace, identity };
      const annotations = abilityAnnotations(this.#context);
      this.#election = new Election({ ...this.#leases, name: LEASE_NAME, annotations });
      this.#member =
        ownedShards &&
        new ShardMember({
          ...this.#leases,
          ownedShards,
          weigh: () => applicationsByShard(this.#context),
          catchUp: () => catchUp(this.#context),
        });
      this.#closers.push(close);
    }
  }

  /** Rejects if the replica cannot start or loses a Lease. */
  async run(signal: AbortSignal): Promise<void> {
    const { log, options } = this;
    const { namespace, engine, registry } = this.#context;
    collectDefaultMetrics({ register: registry });
    const help = '1 while this replica leads.';
    const leader = new Gauge({ name: 'fleetstep_leader', help, registers: [registry] });
    const server = await serveHttp(options.httpAddress, this.#routes(), log);
    this.#closers.push(() => server.close());
    log.info({ namespace, engine, httpAddress: server.address }, 'starting');

    await requireCrds({ ...this.#context, signal, onWait: (cause) => (this.#unready = () => cause) });
    const lease = await this.#share();
    const leading = this.#lead(signal, leader);
    await (lease ? Promise.race([leading, failWhenLost(lease.lost, namespace, lease.name)]) : leading);
  }

  async stop(): Promise<void> {
    this.#unready = () => 'stopping';
    await settlesWithin(systemClock, PASSES_GRACE, Promise.all(this.#running.map((running) => running.stop())));
    // A write that may still land must not meet a new owner, so then the Leases are left to expire.
    const quiet = await settlesWithin(systemClock, WRITES_GRACE, this.#fence.close());
    const held = [this.#election, this.#member].flatMap((holder) => holder ?? []);
    if (quiet) await settlesWithin(systemClock, CLOSING_GRACE, Promise.all(held.map((holder) => holder.resign())));
    for (const holder of held) holder.stop();
    await settlesWithin(systemClock, CLOSING_GRACE, Promise.allSettled(this.#closers.map(async (close) => close())));
  }

  /** Losing either Lease ends the process, so one fence serves both. */
  #mayWrite(): boolean {
    const leading = this.#election?.leading ?? true;
    return this.#member ? this.#member.holdsLease && (leading || !this.#hasLed) : leading;
  }

  #start(parts?: Parameters<typeof startRunnables>[1]): Promise<void> {
    const { settings, applications } = this.#context;
    this.#unready = () => (settings.error ?? applications.error)?.message ?? 'listing';
    const running = startRunnables(this.#context, parts);
    this.#running.push(running);
    return running.started;
  }

  /** The caches are listed before a member Lease is taken, so that no cluster is assigned to a replica that cannot serve it yet. */
  async #share(): ReturnType<ShardMember['join']> {
    const { ownedShards } = this.#context;
    if (!ownedShards || !this.#member) return undefined;
    await this.#start([startEngine, (context) => startShardAudit(context, ownedShards, () => this.#hasLed)]);
    this.#unready = () => 'waiting for a Lease of its own';
    const lease = await this.#member.join();
    if (lease) this.log.info({ lease: lease.name }, 'sharing clusters');
    return lease;
  }

  async #lead(signal: AbortSignal, leader: Gauge): Promise<void> {
    const election = this.#election;
    this.#unready = () => (election?.rival ? undefined : 'waiting for the Lease');
    await election?.acquire();
    if (signal.aborted) return;

    this.#hasLed = true;
    leader.set(1);
    const lost = failWhenLost(election?.lost ?? new Promise(() => undefined), this.#context.namespace, LEASE_NAME);
    if (this.#leases && !this.#member) {
      this.#unready = () => 'waiting for replicas that share clusters to hand them over';
      await Promise.race([awaitEveryShard(this.#leases, signal), lost]);
      if (signal.aborted) return;
    }
    await Promise.race([this.#start(this.#member && [startSetController]), lost]);
    this.#unready = () => undefined;
    if (!signal.aborted) this.log.info('leading');
    await lost;
  }

  /** Served by every replica, whether it leads or not. */
  #routes(): Record<string, Route> {
    return {
      ...probeRoutes(this.#context.registry, () => this.#unready()),
      '/api/webhook': (request, response) => this.#webhook.handle(request, response),
    };
  }
}

/** Runs until the signal aborts. Throws, after stopping, if it cannot start or loses a Lease. */
export async function runController(options: ControllerOptions, log: Logger, signal: AbortSignal): Promise<void> {
  const replica = new Replica(options, log);
  try {
    if (!signal.aborted) await Promise.race([replica.run(signal), once(signal, 'abort')]);
  } finally {
    log.info('stopping');
    await replica.stop();
  }
}
