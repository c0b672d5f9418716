import { SECRET_TYPE } from '../api/annotations.js';
import type { ConfigMap, KubeObject, Resource, Secret } from '../api/object.js';
import { CONFIG_MAPS, SECRETS } from '../api/resources.js';
import { diffApplication } from '../controller/engine/compare/diff.js';
import { hasStatus, type KubeApi } from '../kube/api.js';
import { systemClock } from '../kube/clock.js';
import { connectCluster, type HomeConnection } from '../kube/connect.js';
import type { SourceSettings } from '../source/sources.js';
import { temporarySources } from '../source/temporary.js';
import { CommandClient } from './client.js';

type Warn = (message: string) => void;

/** Without the right to read them, public repositories and the local cluster can still be compared. */
async function readSettings(api: KubeApi, namespace: string, warn: Warn): Promise<SourceSettings> {
  const list = async <T extends KubeObject>(resource: Resource, labelSelector?: string): Promise<T[]> => {
    try {
      return (await api.list<T>(resource, { namespace, labelSelector })).items;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      warn(`going on without the ${resource.kind}s of namespace ${namespace}, which you may not list`);
      return [];
    }
  };
  const [secrets, configMaps] = await Promise.all([list<Secret>(SECRETS, SECRET_TYPE), list<ConfigMap>(CONFIG_MAPS)]);
  return { secrets: () => secrets, configMap: (name) => configMaps.find(({ metadata }) => metadata.name === name) };
}

export interface DiffRequest {
  namespace: string;
  name: string;
  revisions: string[];
  /** Where clusters and credentials are, if the application is a tenant's. */
  controllerNamespace?: string;
}

/** Fetches and renders an application's sources on this machine, and compares them with its destination. */
export async function diffNow(home: HomeConnection, request: DiffRequest, warn: Warn): Promise<string[]> {
  const { namespace, name, revisions, controllerNamespace = namespace } = request;
  const { object } = await new CommandClient(home.api, namespace, systemClock).application(name);
  const settings = await readSettings(home.api, controllerNamespace, warn);
  const sources = await temporarySources({ settings, clock: systemClock });
  const world = { api: home.api, namespace: controllerNamespace, clock: systemClock, sources, settings, warn };
  return diffApplication(
    { ...world, connectCluster: (cluster) => connectCluster(cluster, { home }) },
    object,
    revisions,
  ).finally(() => sources.close());
}
