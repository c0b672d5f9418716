import { IN_CLUSTER_SERVER } from '../api/application-spec.js';
import type { Cluster } from '../api/cluster.js';
import { messageOf } from '../lib/json.js';
import type { KubeApi } from './api.js';
import { Client } from './client.js';
import { endpointOf, hasOwnLogin, limitsOf } from './cluster-secret.js';
import type { Endpoint } from './endpoint.js';
import { loadAccess, type KubeconfigOptions } from './kubeconfig.js';
import { Transport, type TransportOptions } from './transport.js';

export interface Connection {
  api: KubeApi;
  close(this: void): Promise<void>;
}

export interface HomeConnection extends Connection {
  /** The namespace of the kubeconfig's context, or of the Pod. */
  namespace: string;
  endpoint: Endpoint;
}

/** Nothing is sent until the first request. */
export function connectEndpoint(endpoint: Endpoint, options?: TransportOptions): Connection {
  const transport = new Transport(endpoint, options);
  return { api: new Client(transport), close: () => transport.close() };
}

/** Connects to the cluster of the kubeconfig, or to the one that this Pod runs in. */
export function connect(options: KubeconfigOptions & TransportOptions = {}): HomeConnection {
  const access = loadAccess(options);
  return { ...access, ...connectEndpoint(access.endpoint, options) };
}

/**
 * Connects to a cluster as its Secret describes. `home` stands for `https://kubernetes.default.svc`; as in Argo, a
 * Secret for that server may replace the controller's login, and nothing else. The Secret's limits win over those of the
 * options. They never apply to `home` itself, which carries the controller's own state.
 */
export function connectCluster(
  cluster: Cluster,
  { home, ...defaults }: TransportOptions & { home?: HomeConnection } = {},
): Connection {
  try {
    const options = { ...defaults, ...limitsOf(cluster) };
    if (!home || cluster.server.replace(/\/+$/, '') !== IN_CLUSTER_SERVER) {
      return connectEndpoint(endpointOf(cluster), { ...options, ramp: true });
    }
    if (!hasOwnLogin(cluster)) {
      const limited = options.concurrency !== undefined || Boolean(options.qps);
      return limited ? connectEndpoint(home.endpoint, options) : { api: home.api, close: () => Promise.resolve() };
    }
    return connectEndpoint(
      { ...home.endpoint, headers: undefined, credential: endpointOf(cluster).credential },
      options,
    );
  } catch (error) {
    throw new Error(`cluster Secret ${cluster.secret?.metadata.name ?? cluster.name}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}
