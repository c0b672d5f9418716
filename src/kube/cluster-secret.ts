import { IN_CLUSTER_SERVER } from '../api/application-spec.js';
import type { Cluster } from '../api/cluster.js';
import { secretValue } from '../api/object.js';
import { awsPlugin } from './aws-login.js';
import { configOf, type ClusterConfig } from './cluster-config.js';
import { authorizationOf, type ExecPlugin } from './credentials.js';
import type { Endpoint } from './endpoint.js';
import { decoded } from './kubeconfig.js';
import type { RequestLimits } from './limiter.js';
import { LoginQueue } from './login-queue.js';

/** One for the process, whose memory it protects. */
const logins = new LoginQueue();

function pluginOf({ awsAuthConfig, execProviderConfig }: ClusterConfig, server: string): ExecPlugin | undefined {
  return awsAuthConfig ? awsPlugin(awsAuthConfig, server) : execProviderConfig;
}

/** Whether a cluster's Secret brings a token or password of its own. */
export function hasOwnLogin(cluster: Cluster): boolean {
  const { bearerToken, username } = configOf(cluster);
  return Boolean(bearerToken || username);
}

/**
 * The program that a cluster's login runs, if any, and its substitute. Throws if the Secret's `config` is invalid. A
 * Secret for the controller's own cluster runs none, unless it also brings a token or password.
 */
export function loginProgramsOf(cluster: Cluster): string[] {
  if (cluster.server.replace(/\/+$/, '') === IN_CLUSTER_SERVER && !hasOwnLogin(cluster)) return [];
  const plugin = pluginOf(configOf(cluster), cluster.server);
  return [plugin?.command ?? [], plugin?.substitute?.command ?? []].flat();
}

/** The limits that a cluster's Secret sets. */
export function limitsOf({ secret }: Cluster): RequestLimits {
  const limits: RequestLimits = {};
  for (const [key, least] of [
    ['concurrency', 1],
    ['qps', 0],
  ] as const) {
    const text = secret && secretValue(secret, key)?.trim();
    if (!text) continue;
    if (!/^\d{1,6}$/.test(text) || Number(text) < least)
      throw new Error(`${key} must be a whole number from ${least} to 999999`);
    limits[key] = Number(text);
  }
  return limits;
}

/** Reads the `server` and `config` of one of Argo's cluster Secrets. */
export function endpointOf(cluster: Cluster): Endpoint {
  const config = configOf(cluster);
  const tls = config.tlsClientConfig ?? {};
  const certificate = { cert: decoded(tls.certData), key: decoded(tls.keyData) };
  const plugin = pluginOf(config, cluster.server);
  return {
    server: cluster.server,
    ca: decoded(tls.caData),
    insecure: tls.insecure,
    serverName: tls.serverName,
    proxyUrl: config.proxyUrl,
    disableCompression: config.disableCompression,
    async credential() {
      if (!plugin) return { ...certificate, authorization: authorizationOf({ ...config, token: config.bearerToken }) };
      const issued = await logins.run(plugin);
      return issued.cert ? issued : { ...issued, ...certificate };
    },
  };
}
