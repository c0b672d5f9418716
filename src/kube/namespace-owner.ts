import type { OwnerReference } from '../api/object.js';
import { NAMESPACES } from '../api/resources.js';
import type { KubeApi } from './api.js';

/** A namespace as an owner. It lets an Application outlive its set, whether or not a controller runs. */
export async function namespaceOwnerRef(api: KubeApi, name: string): Promise<OwnerReference> {
  const uid = (await api.get(NAMESPACES, { name }))?.metadata.uid ?? '';
  return { apiVersion: 'v1', kind: NAMESPACES.kind, name, uid };
}
