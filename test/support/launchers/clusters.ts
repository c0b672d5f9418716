import { SECRET_TYPE } from '../../../src/api/annotations.js';
import type { Secret } from '../../../src/api/object.js';
import { PODS } from '../../../src/api/resources.js';
import { hasStatus, type KubeApi, type Scope } from '../../../src/kube/api.js';
import { base64, type Access } from '../../../src/sandbox/access.js';
import { POD_BEHAVIOR, type Pod, type PodBehavior } from '../../../src/sandbox/pod-status.js';

/** Argo's cluster Secret for an API server. */
export function clusterSecret(
  { server, ca, token }: Access,
  { name, namespace, labels }: { name: string; namespace: string; labels?: Record<string, string> },
): Secret {
  const tlsClientConfig = ca === undefined ? { insecure: true } : { caData: base64(ca) };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: `cluster-${name}`, namespace, labels: { ...labels, [SECRET_TYPE]: 'cluster' } },
    stringData: { name, server, config: JSON.stringify({ bearerToken: token, tlsClientConfig }) },
  };
}

/** Changes how the pods that now exist behave: `ok` releases held ones. Returns their names. */
export async function setPodBehavior(api: KubeApi, scope: Scope, behavior: PodBehavior): Promise<string[]> {
  const merge = { metadata: { annotations: { [POD_BEHAVIOR]: behavior } } };
  const { items } = await api.list<Pod>(PODS, scope);
  for (const { metadata } of items) {
    await api.patch(PODS, metadata, { merge }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
  return items.map(({ metadata }) => metadata.name);
}
