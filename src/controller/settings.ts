import type { Logger } from 'pino';
import { SECRET_TYPE } from '../api/annotations.js';
import { KnownClusters } from '../api/cluster.js';
import type { ConfigMap, KubeObject, Resource, Secret } from '../api/object.js';
import { PERMIT_ALL, type AppProject, type ProjectSpec } from '../api/project.js';
import { CONFIG_MAPS, PROJECTS, SECRETS } from '../api/resources.js';
import type { KubeApi } from '../kube/api.js';
import { WatchCache } from '../kube/cache.js';
import { compareText } from '../lib/json.js';
import type { Clock } from '../lib/time.js';
import { mayServe } from '../source/credentials.js';
import type { Confinement, SourceSettings } from '../source/sources.js';
import { sourceProblem } from '../sync/project.js';

export type SettingKind = 'cluster' | 'repository' | 'project' | 'config';

export interface SettingChange {
  kind: SettingKind;
  /** Of the Secret, ConfigMap or AppProject. */
  name: string;
  /** Whether it may change how a repository is reached. */
  affects(repoURL: string): boolean;
}

type Listener = (change: SettingChange) => void;

export interface SettingsOptions {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  namespace: string;
  /** Default: Fleetstep's own AppProjects. */
  projectResource?: Resource;
}

const kindOf = (secret: Secret): SettingKind =>
  secret.metadata.labels?.[SECRET_TYPE] === 'cluster' ? 'cluster' : 'repository';

/** What admins keep in the controller's namespace: Argo's Secrets, ConfigMaps and AppProjects. */
export class Settings implements SourceSettings {
  readonly namespace: string;
  readonly #secrets: WatchCache<Secret>;
  readonly #configMaps: WatchCache<ConfigMap>;
  readonly #projects: WatchCache<AppProject>;
  readonly #listeners = new Set<Listener>();
  #version = 0;
  #secretList?: readonly Secret[];
  #clusters?: KnownClusters;
  #projectSpecs?: ReadonlyMap<string, ProjectSpec>;

  constructor({ namespace, projectResource = PROJECTS, ...cache }: SettingsOptions) {
    this.namespace = namespace;
    this.#secrets = new WatchCache({ ...cache, resource: SECRETS, scope: { namespace, labelSelector: SECRET_TYPE } });
    this.#configMaps = new WatchCache({ ...cache, resource: CONFIG_MAPS, scope: { namespace } });
    this.#projects = new WatchCache({ ...cache, resource: projectResource, scope: { namespace } });
    this.#secrets.onChange((key, before, after) => {
      const kinds = new Set([before, after].flatMap((secret) => (secret ? [kindOf(secret)] : [])));
      this.#secretList = undefined;
      if (kinds.has('cluster')) this.#clusters = undefined;
      const affects = (repoURL: string): boolean =>
        [before, after].some((secret) => secret && mayServe(secret, repoURL));
      for (const kind of kinds) this.#announce(kind, key, affects);
    });
    this.#configMaps.onChange((key) => this.#announce('config', key, () => key.includes('/argocd-')));
    this.#projects.onChange((key) => {
      this.#projectSpecs = undefined;
      this.#announce('project', key, () => false);
    });
  }

  /** Resolves when all three kinds have been listed. */
  async start(): Promise<void> {
    await Promise.all(this.#caches.map((cache) => cache.start()));
  }

  stop(): void {
    for (const cache of this.#caches) cache.stop();
  }

  /** Why the settings may be out of date. */
  get error(): Error | undefined {
    return this.#caches.find((cache) => cache.error)?.error;
  }

  secrets(): readonly Secret[] {
    return (this.#secretList ??= this.#secrets.values().sort((a, b) => compareText(a.metadata.name, b.metadata.name)));
  }

  configMap(name: string): ConfigMap | undefined {
    return this.#configMaps.get(`${this.namespace}/${name}`);
  }

  /** The same object is returned until a cluster Secret changes. */
  clusters(): KnownClusters {
    return (this.#clusters ??= new KnownClusters(this.secrets()));
  }

  /** By name. The same object is returned until a project changes. */
  projects(): ReadonlyMap<string, ProjectSpec> {
    return (this.#projectSpecs ??= new Map([
      ['default', PERMIT_ALL],
      ...this.#projects.values().map(({ metadata, spec }): [string, ProjectSpec] => [metadata.name, spec ?? {}]),
    ]));
  }

  project(name: string): ProjectSpec | undefined {
    return this.projects().get(name);
  }

  /** A tenant writes its own submodules, remote bases and chart dependencies, and could name any repository in them. */
  confinement(name: string): Confinement | undefined {
    const spec = this.project(name);
    return spec?.sourceNamespaces?.length ? (url) => sourceProblem({ name, spec }, url) : undefined;
  }

  permits(name: string, url: string): boolean {
    const spec = this.project(name);
    return spec !== undefined && sourceProblem({ name, spec }, url) === undefined;
  }

  /** Returns an unsubscribe function. */
  onChange(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Checks the caches against the server, as a deletion requires. Throws if it cannot. */
  async verify(): Promise<void> {
    await Promise.all(this.#caches.map((cache) => cache.verify()));
  }

  get #caches(): Pick<WatchCache<KubeObject>, 'start' | 'stop' | 'error' | 'verify'>[] {
    return [this.#secrets, this.#configMaps, this.#projects];
  }

  /** Rises with each change of any setting. */
  get version(): number {
    return this.#version;
  }

  #announce(kind: SettingKind, key: string, affects: SettingChange['affects']): void {
    this.#version += 1;
    for (const listener of this.#listeners) listener({ kind, name: key.slice(this.namespace.length + 1), affects });
  }
}
