import { SECRET_TYPE } from '../api/annotations.js';
import type { SecretRef } from '../api/generators.js';
import { secretValue, type ConfigMap, type Secret } from '../api/object.js';
import { CONFIG_MAPS, SECRETS } from '../api/resources.js';
import type { KubeApi } from '../kube/api.js';
import { proxyFor } from '../lib/http/proxy.js';
import { getKey } from '../lib/json.js';
import type { Access } from '../source/hosts/access.js';
import { AllowList } from '../source/hosts/allow-list.js';
import { HostClient } from '../source/hosts/client.js';
import { TokenCache } from '../source/logins/token-cache.js';
import type { Context } from './context.js';
import { isTenant, requireShared } from './tenancy.js';

/** No more than reading takes, so that `preview` can stand in for the controller. */
export interface HostContext extends Pick<Context, 'clock' | 'outbound' | 'namespace' | 'tenantNamespaces'> {
  api: Pick<KubeApi, 'get' | 'list'>;
  settings: Pick<Context['settings'], 'secrets' | 'configMap' | 'clusters' | 'project' | 'error'>;
}

/** Checked here so that no name, however written, can address another namespace. */
export function objectName(kind: string, name: string): string {
  if (!/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name)) throw new Error(`"${name}" is not the name of a ${kind}`);
  return name;
}

/** One key of a Secret, without the line break that editors and `echo` leave after a token. */
export async function readSecretKey(
  api: HostContext['api'],
  namespace: string,
  { secretName, key }: SecretRef,
  requiredType?: string,
): Promise<string> {
  const secret = await api.get<Secret>(SECRETS, { namespace, name: objectName('Secret', secretName) });
  const named = `Secret ${namespace}/${secretName}`;
  if (!secret) throw new Error(`${named} does not exist`);
  if (requiredType && secret.metadata.labels?.[SECRET_TYPE] !== requiredType) {
    throw new Error(`${named} needs the label ${SECRET_TYPE}: ${requiredType}`);
  }
  const value = secretValue(secret, key)?.trim();
  // With an empty token the call would be anonymous, and its answer would lack everything private.
  if (!value) throw new Error(`${named} has ${value === undefined ? 'no' : 'an empty'} key "${key}"`);
  return value;
}

/**
 * Gives each namespace's sets their access. References are read from that namespace and no other. A tenant gets none of
 * the controller's tokens, calls only URLs that an administrator listed, and sends only Secrets that are marked for it.
 */
export function createHostAccess(context: HostContext): (namespace: string) => Access {
  const { api, clock, settings, outbound } = context;
  const env = outbound?.env ?? {};
  const client = new HostClient({ clock, allowList: outbound?.allowList, proxyFor: (url) => proxyFor(url, env) });
  const listedOnly = client.allowList.restricts ? client : new HostClient({ clock, allowList: new AllowList([]) });
  const appTokens = new TokenCache(clock);
  const strict = (namespace: string): boolean => outbound?.tokenRefStrictMode || isTenant(context, namespace);
  return (namespace) => ({
    ...(isTenant(context, namespace) ? { client: listedOnly, env: {} } : { client, env }),
    appTokens,
    secret: (ref) => readSecretKey(api, namespace, ref, strict(namespace) ? 'scm-creds' : undefined),
    async configMapKey({ configMapName, key }) {
      const name = objectName('ConfigMap', configMapName);
      const value = getKey((await api.get<ConfigMap>(CONFIG_MAPS, { namespace, name }))?.data, key);
      if (value === undefined) throw new Error(`there is no ConfigMap ${namespace}/${name} with the key "${key}"`);
      return value;
    },
    repoCreds(name) {
      const secret = settings
        .secrets()
        .find(({ metadata }) => metadata.name === name && metadata.labels?.[SECRET_TYPE] === 'repo-creds');
      if (secret) requireShared(context, namespace, 'Secret', secret);
      return secret;
    },
  });
}
