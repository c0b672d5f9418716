import type { ApplicationSet } from '../api/application-set.js';
import { fromServer, isArgoSet } from '../api/argo-set.js';
import { keyOf, type Resource } from '../api/object.js';
import { APPLICATION_SETS, ARGO_APPLICATION_SETS } from '../api/resources.js';
import { hasStatus, type KubeApi } from '../kube/api.js';
import { withoutManagedFields } from '../kube/cache.js';
import { compareText } from '../lib/json.js';

export const asListed = (set: ApplicationSet): ApplicationSet => fromServer(withoutManagedFields(set));

/** Argo CD's sets count only once Fleetstep has given them a status. */
export function servedSets(sets: ApplicationSet[]): ApplicationSet[] {
  return sets.filter((set) => !isArgoSet(set) || set.status).sort((a, b) => compareText(keyOf(a), keyOf(b)));
}

/** The sets of one namespace or of all, and the kinds of set that could be listed. */
export async function listSets(
  api: KubeApi,
  namespace?: string,
  labelSelector?: string,
): Promise<{ sets: ApplicationSet[]; resources: Resource[] }> {
  const [own, argo] = await Promise.all([
    api.list<ApplicationSet>(APPLICATION_SETS, { namespace, labelSelector }).catch((error: unknown) => {
      throw hasStatus(error, 404)
        ? new Error('Fleetstep is not installed in this cluster: it has no ApplicationSet CRD')
        : error;
    }),
    api.list<ApplicationSet>(ARGO_APPLICATION_SETS, { namespace, labelSelector }).catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
    }),
  ]);
  return {
    sets: servedSets([...own.items, ...(argo?.items ?? [])].map(asListed)),
    resources: argo ? [APPLICATION_SETS, ARGO_APPLICATION_SETS] : [APPLICATION_SETS],
  };
}
