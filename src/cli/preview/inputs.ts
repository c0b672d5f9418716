import type { ApplicationSet } from '../../api/application-set.js';
import type { Destination } from '../../api/application-spec.js';
import { KnownClusters, type Cluster } from '../../api/cluster.js';
import type { ConfigMap, Secret } from '../../api/object.js';
import type { GeneratorInputs } from '../../generate/inputs.js';
import type { KubeApi } from '../../kube/api.js';
import { systemClock } from '../../kube/clock.js';
import { withoutLogins } from '../../lib/mask.js';
import { normalizeUrl } from '../../source/address.js';
import type { Snapshot, Sources, SourceSettings } from '../../source/sources.js';
import type { InputOptions } from './options.js';

/** What the controller would read in its namespace, from files or from a cluster. */
export interface NamespaceConfig {
  namespace: string;
  /** Undefined when nothing says which clusters exist. */
  secrets?: Secret[];
  configMaps: ConfigMap[];
  /** Undefined when nothing says which projects exist. */
  projects?: Set<string>;
  api: Pick<KubeApi, 'get' | 'list'>;
}

interface OpenSources {
  sources: Sources;
  snapshot: Snapshot;
}

/** With no list of clusters, any destination that is well formed may exist. */
class AnyCluster extends KnownClusters {
  override find({ server = '', name = '' }: Destination): Cluster | { problem: string } {
    return Boolean(server) === Boolean(name) ? super.find({ server, name }) : { name, server, project: '' };
  }
}

/** One side of a preview: the repositories, clusters and hosts that its sets see. What is costly loads when needed. */
export class PreviewInputs {
  readonly clusters: KnownClusters;
  #opened?: Promise<OpenSources>;

  constructor(
    readonly namespaceConfig: NamespaceConfig,
    private readonly options: InputOptions & { fetches?: boolean },
  ) {
    this.clusters = namespaceConfig.secrets ? new KnownClusters(namespaceConfig.secrets) : new AnyCluster([]);
  }

  reaches(repoURL: string): boolean {
    const { repo = [] } = this.options;
    return this.#fetches || repo.some(({ url }) => normalizeUrl(url) === normalizeUrl(repoURL));
  }

  open(): Promise<OpenSources> {
    return (this.#opened ??= this.#open());
  }

  async inputsFor(set: ApplicationSet): Promise<GeneratorInputs> {
    const offline = (): Promise<never> => Promise.reject(new Error('needs the network; add --online'));
    const hosts = this.options.online
      ? await this.#hosts(set)
      : { repositories: offline, pullRequests: offline, plugin: offline, decisions: offline };
    return {
      ...hosts,
      clusters: () => this.clusters,
      projectExists: (name) => this.namespaceConfig.projects?.has(name) ?? true,
      tree: async (repoURL, revision, project) => {
        if (this.reaches(repoURL)) return (await this.open()).snapshot.tree(repoURL, revision, project);
        throw new Error(
          `name a folder that holds this repository with --repo ${withoutLogins(repoURL)}=DIR, or add --online`,
        );
      },
      newFileGlobbing: this.options.enableNewGitFileGlobbing,
      entropy: { now: Date.now, random: Math.random },
    };
  }

  async close(): Promise<void> {
    await (await this.#opened)?.sources.close();
  }

  get #fetches(): boolean {
    return Boolean(this.options.online ?? this.options.fetches);
  }

  get #settings(): SourceSettings {
    const { secrets = [], configMaps } = this.namespaceConfig;
    return { secrets: () => secrets, configMap: (name) => configMaps.find(({ metadata }) => metadata.name === name) };
  }

  async #open(): Promise<OpenSources> {
    const { temporarySources } = await import('../../source/temporary.js');
    const local = Object.fromEntries((this.options.repo ?? []).map(({ url, directory }) => [url, { directory }]));
    const offline = !this.#fetches;
    const sources = await temporarySources({ settings: this.#settings, local, offline, clock: systemClock });
    return { sources, snapshot: sources.snapshot() };
  }

  async #hosts(set: ApplicationSet): Promise<GeneratorInputs> {
    const { createGeneratorInputs } = await import('../../controller/set/generator-inputs/inputs.js');
    const { api, namespace } = this.namespaceConfig;
    const settings = { ...this.#settings, error: undefined, clusters: () => this.clusters, project: () => undefined };
    const context = { api, namespace, settings, clock: systemClock, outbound: { env: process.env } };
    return createGeneratorInputs(context)(set, (await this.open()).snapshot, { fresh: true });
  }
}
