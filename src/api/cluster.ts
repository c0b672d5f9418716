import { compareText } from '../lib/json.js';
import { SECRET_TYPE, SKIP_RECONCILE } from './annotations.js';
import { IN_CLUSTER_NAME, IN_CLUSTER_SERVER, type Destination } from './application-spec.js';
import { secretValue, type KubeObject, type Secret } from './object.js';

export interface Cluster {
  name: string;
  server: string;
  project: string;
  /** Absent for the controller's own cluster, unless a Secret describes that too. */
  secret?: Secret;
}

const trimmed = (server: string): string => server.replace(/\/+$/, '');

/** Argo CD reads the annotation as Go does a boolean. */
export function skipsReconcile({ metadata }: Pick<KubeObject, 'metadata'>): boolean {
  return /^(true|t|1)$/i.test(metadata.annotations?.[SKIP_RECONCILE]?.trim() ?? '');
}

/** The clusters that Argo's cluster Secrets describe, and the controller's own. */
export class KnownClusters {
  readonly all: readonly Cluster[];
  readonly #byName = new Map<string, Cluster[]>();
  readonly #byServer = new Map<string, Cluster>();
  /** By server: the name of a Secret that has skip-reconcile. */
  readonly #skipped = new Map<string, string>();

  constructor(secrets: Iterable<Secret>) {
    const all: Cluster[] = [...secrets]
      .filter((secret) => secret.metadata.labels?.[SECRET_TYPE] === 'cluster')
      .sort((a, b) => compareText(a.metadata.name, b.metadata.name))
      .map((secret) => ({
        name: secretValue(secret, 'name') ?? '',
        server: secretValue(secret, 'server') ?? '',
        project: secretValue(secret, 'project') ?? '',
        secret,
      }));
    if (!all.some(({ server }) => trimmed(server) === IN_CLUSTER_SERVER)) {
      all.push({ name: IN_CLUSTER_NAME, server: IN_CLUSTER_SERVER, project: '' });
    }
    for (const cluster of all) {
      this.#byName.set(cluster.name, [...(this.#byName.get(cluster.name) ?? []), cluster]);
      if (!this.#byServer.has(trimmed(cluster.server))) this.#byServer.set(trimmed(cluster.server), cluster);
      if (cluster.secret && skipsReconcile(cluster.secret))
        this.#skipped.set(trimmed(cluster.server), cluster.secret.metadata.name);
    }
    this.all = all;
  }

  /** Why nothing may be written to a destination's cluster, under whichever name it is reached. */
  whySkipped(destination: Destination): string | undefined {
    if (this.#skipped.size === 0) return undefined;
    const cluster = this.find(destination);
    const secret = 'problem' in cluster ? undefined : this.#skipped.get(trimmed(cluster.server));
    return secret && `nothing is written to its cluster while Secret ${secret} has the annotation ${SKIP_RECONCILE}`;
  }

  /** What is the same for all destinations on one cluster, whether they go by its name or by its server. */
  identify(destination: Destination): string {
    const cluster = this.find(destination);
    return trimmed(('problem' in cluster ? (destination.server ?? destination.name) : cluster.server) ?? '');
  }

  /** The one cluster that a destination means, or why there is none. */
  find({ server, name }: Destination): Cluster | { problem: string } {
    if (server && name) return { problem: `destination has both server "${server}" and name "${name}"; keep one` };
    if (server) {
      return (
        this.#byServer.get(trimmed(server)) ?? {
          problem: `unknown cluster "${server}": no cluster Secret has this server`,
        }
      );
    }
    if (!name) return { problem: 'destination has neither server nor name' };
    const [first, ...others] = this.#byName.get(name) ?? [];
    if (!first) return { problem: `unknown cluster "${name}": no cluster Secret has this name` };
    if (others.some((other) => other.server !== first.server)) {
      return { problem: `${others.length + 1} clusters are named "${name}"; use destination.server` };
    }
    return first;
  }
}
