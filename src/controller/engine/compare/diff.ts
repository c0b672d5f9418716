import type { Application } from '../../../api/application.js';
import { KnownClusters } from '../../../api/cluster.js';
import { sourcesOf } from '../../../api/source.js';
import type { KubeApi } from '../../../kube/api.js';
import { ChunkStore } from '../../../kube/chunks.js';
import { Discovery } from '../../../kube/discovery.js';
import type { Clock } from '../../../lib/time.js';
import type { Sources, SourceSettings } from '../../../source/sources.js';
import { specProblem } from '../../../sync/conditions.js';
import { configFrom } from '../../../sync/config.js';
import { diffText } from '../../../sync/diff-text.js';
import { decodeInventory, type Inventory } from '../../../sync/inventory.js';
import type { Context } from '../../context.js';
import { predictSync } from './predict.js';

export interface DiffDeps extends Pick<Context, 'api' | 'namespace' | 'connectCluster'> {
  clock: Clock;
  sources: Sources;
  settings: SourceSettings;
  /** Told of what makes the diff less than exact. */
  warn(message: string): void;
}

/** What the built-in engine has applied for an application. `api` is that of the Application's own cluster. */
export async function inventoryOf(api: KubeApi, application: Application): Promise<Inventory> {
  const stored = application.status?.inventory;
  const inventory = stored ? decodeInventory(await new ChunkStore(api).get(application, stored)) : new Map();
  if (inventory) return inventory;
  throw new Error('status.inventory has a format that this Fleetstep cannot read; upgrade Fleetstep');
}

/** What a sync that prunes would change, as one unified diff for each object. It writes nothing. */
export async function diffApplication(options: DiffDeps, application: Application, asked: string[]): Promise<string[]> {
  const { sources, settings, clock } = options;
  const { spec } = application;
  const config = configFrom(settings.configMap('argocd-cm')?.data);
  const cluster = new KnownClusters(settings.secrets()).find(spec.destination);
  if ('problem' in cluster) throw new Error(cluster.problem);
  const problem = specProblem(spec) ?? config.problems[0];
  if (problem !== undefined) throw new Error(problem);
  // Without the sidecar's discovery, its files would be read as plain manifests.
  if (application.status?.sourceType === 'Plugin')
    throw new Error("a plugin renders this application, and plugins run only in the controller's Pod");
  const wanted = sourcesOf(spec).map((source, index) => ({
    ...source,
    targetRevision: asked[index] ?? source.targetRevision,
  }));
  if (asked.length > 0 && asked.length !== wanted.length) {
    throw new Error(`the application has ${wanted.length} sources, so give one revision for each, in order`);
  }

  const connection = options.connectCluster(cluster);
  try {
    const discovery = new Discovery({ api: connection.api, clock });
    const snapshot = sources.snapshot();
    const resolved = await Promise.all(wanted.map((source) => snapshot.resolve(source, spec.project)));
    const inventory = await inventoryOf(options.api, application);
    const revisions = resolved.map(({ revision }) => revision);
    const destination = { ...options, config, cluster, api: connection.api, discovery, inventory };
    const { predictions } = await predictSync(destination, application, revisions);
    return predictions.map(({ before, after }) => diffText(before, after)).filter((text) => text !== '');
  } finally {
    await connection.close();
  }
}
