import type { Manifest, Resource } from '../../../api/object.js';
import { hasStatus, type KubeApi } from '../../../kube/api.js';
import { valueAt } from '../../../lib/field-paths.js';
import type { Ref } from '../../../sync/identity.js';
import type { SyncObjects } from '../../../sync/objects.js';

const AUTOSCALERS: Resource = {
  group: 'autoscaling',
  version: 'v2',
  kind: 'HorizontalPodAutoscaler',
  plural: 'horizontalpodautoscalers',
  namespaced: true,
};

/** KEDA's ScaledObject has the same field as a HorizontalPodAutoscaler, and takes a Deployment for granted. */
function scales(autoscaler: Manifest, { kind, name, namespace }: Ref): boolean {
  const named = (key: string): unknown => valueAt(autoscaler, ['spec', 'scaleTargetRef', key]);
  return (
    autoscaler.metadata.namespace === namespace && named('name') === name && (named('kind') ?? 'Deployment') === kind
  );
}

/** Whether an autoscaler of the render or of the cluster is in charge of a workload's size. Unseen, one may be. */
export async function isAutoscaled(
  api: KubeApi,
  syncObjects: SyncObjects | undefined,
  workload: Ref,
): Promise<boolean> {
  if (syncObjects?.objects.some(({ manifest }) => scales(manifest, workload))) return true;
  try {
    const { items } = await api.list<Manifest>(AUTOSCALERS, { namespace: workload.namespace });
    return items.some((autoscaler) => scales(autoscaler, workload));
  } catch (error) {
    if (hasStatus(error, 403, 404)) return error.status === 403;
    throw error;
  }
}
