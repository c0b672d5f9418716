import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Application } from '../api/application.js';
import type { Cluster } from '../api/cluster.js';
import type { Resource } from '../api/object.js';
import { APPLICATION_SETS, ARGO_APPLICATION_SETS } from '../api/resources.js';
import type { KubeApi } from '../kube/api.js';
import type { WatchCache } from '../kube/cache.js';
import type { ChunkStore } from '../kube/chunks.js';
import type { Connection } from '../kube/connect.js';
import type { EventRecorder } from '../kube/events.js';
import type { Environment } from '../lib/http/proxy.js';
import type { Clock } from '../lib/time.js';
import type { AllowList } from '../source/hosts/allow-list.js';
import type { Sources } from '../source/sources.js';
import type { Customization } from '../sync/customizations.js';
import type { OwnedShards } from './process/sharding/owned-shards.js';
import type { Settings } from './settings.js';

export interface Outbound {
  allowList?: AllowList;
  /** Where the controller's own tokens and proxy settings are found. */
  env?: Environment;
  /** A set may refer only to Secrets that are labelled as meant for it. */
  tokenRefStrictMode?: boolean;
}

export type Engine = 'builtin' | 'argocd';

/** All that a reconciler may touch of the world. Its caches have been listed by the time that a runnable starts. */
export interface Context {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  /** The controller's namespace. */
  namespace: string;
  /** Globs of the other namespaces whose sets and Applications it serves. */
  tenantNamespaces?: readonly string[];
  engine: Engine;
  /** Reconcile the ApplicationSets of argoproj.io too. */
  serveArgocdSets?: boolean;
  /** In milliseconds. */
  pollInterval: number;
  sources: Sources;
  chunks: ChunkStore;
  events: EventRecorder;
  registry: Registry;
  settings: Settings;
  /** The Applications of the engine's API group. */
  applications: WatchCache<Application>;
  applicationResource: Resource;
  /** Rules for the calls that generators and checks make. Default: no limits, and no tokens of the controller's own. */
  outbound?: Outbound;
  /** How git generators read a `files` pattern. Default: as a Git pathspec. */
  newFileGlobbing?: boolean;
  /** Keys of the sets' labels that `argocd_appset_labels` carries. */
  metricLabels?: readonly string[];
  /** The scripts of `--health-scripts`. */
  healthScripts?: readonly Customization[];
  /** The shards whose clusters the built-in engine works on. Default: it works on every cluster. */
  ownedShards?: OwnedShards;
  /** Throws if the cluster's Secret cannot be used. For the controller's own cluster it may give `api`. */
  connectCluster(cluster: Cluster): Connection;
}

/** A part of the controller that has been started. */
export interface Runnable {
  stop(): Promise<void>;
}

export function setResourcesOf({ serveArgocdSets }: Pick<Context, 'serveArgocdSets'>): Resource[] {
  return serveArgocdSets ? [APPLICATION_SETS, ARGO_APPLICATION_SETS] : [APPLICATION_SETS];
}
