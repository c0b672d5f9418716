import type { Destination } from '../api/application-spec.js';
import type { Cluster, KnownClusters } from '../api/cluster.js';
import { systemClock } from '../kube/clock.js';
import { loginProgramsOf } from '../kube/cluster-secret.js';
import { connectCluster, type Connection, type HomeConnection } from '../kube/connect.js';
import { Discovery } from '../kube/discovery.js';

export interface OpenCluster extends Connection {
  cluster: Cluster;
  discovery: Discovery;
}

export interface LoginOptions {
  runLogins?: boolean;
}

const CLUSTER_TIMEOUT = 10_000;

/** The clusters of a fleet, reached from this machine with their Secrets. Each is tried once. */
export class Destinations {
  readonly #opened = new Map<Cluster, Promise<OpenCluster>>();
  readonly #connections: Connection[] = [];

  constructor(
    private readonly home: HomeConnection,
    private readonly known: KnownClusters,
    private readonly options: LoginOptions,
  ) {}

  /** A Secret's login program is written for the controller's image, and must not run on a person's machine unasked. */
  mayOpen(cluster: Cluster): boolean {
    return this.options.runLogins === true || loginProgramsOf(cluster).length === 0;
  }

  find(destination: Destination): Cluster {
    const cluster = this.known.find(destination);
    if ('problem' in cluster) throw new Error(cluster.problem);
    return cluster;
  }

  /** Rejects unless the cluster answers and accepts the login. */
  open(cluster: Cluster): Promise<OpenCluster> {
    const opened = this.#opened.get(cluster) ?? this.#connect(cluster);
    this.#opened.set(cluster, opened);
    return opened;
  }

  async close(): Promise<void> {
    await Promise.all(this.#connections.map(({ close }) => close()));
  }

  async #connect(cluster: Cluster): Promise<OpenCluster> {
    const connection = connectCluster(cluster, { home: this.home, timeout: CLUSTER_TIMEOUT });
    this.#connections.push(connection);
    if (!this.mayOpen(cluster)) throw new Error('its login runs a program, which only --run-logins lets run here');
    // Anyone may read the version, so only discovery shows that the login works.
    await connection.api.read('/api');
    return { ...connection, cluster, discovery: new Discovery({ api: connection.api, clock: systemClock }) };
  }
}
