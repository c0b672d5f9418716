import type { ApplicationSet } from '../api/application-set.js';
import { fromServer, isArgoSet } from '../api/argo-set.js';
import { keyOf, type Resource } from '../api/object.js';
import { APPLICATION_SETS, ARGO_APPLICATION_SETS } from '../api/resources.js';
import { verdictOf } from '../commands/wait.js';
import { hasStatus, type KubeApi } from '../kube/api.js';
import { withoutManagedFields } from '../kube/cache.js';
import { compareText } from '../lib/json.js';
import { ageOf, describePins } from './status-view.js';
import { columns } from './text.js';

export const asListed = (set: ApplicationSet): ApplicationSet => fromServer(withoutManagedFields(set));

/** Argo CD's sets count only once Fleetstep has given them a status. */
export function servedSets(sets: ApplicationSet[]): ApplicationSet[] {
  return sets.filter((set) => !isArgoSet(set) || set.status).sort((a, b) => compareText(keyOf(a), keyOf(b)));
}

/** The sets of one namespace or of all, and the kinds of set that could be listed. */
export async function listSets(
  api: KubeApi,
  namespace?: string,
): Promise<{ sets: ApplicationSet[]; resources: Resource[] }> {
  const [own, argo] = await Promise.all([
    api.list<ApplicationSet>(APPLICATION_SETS, { namespace }).catch((error: unknown) => {
      throw hasStatus(error, 404)
        ? new Error('Fleetstep is not installed in this cluster: it has no ApplicationSet CRD')
        : error;
    }),
    api.list<ApplicationSet>(ARGO_APPLICATION_SETS, { namespace }).catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
    }),
  ]);
  return {
    sets: servedSets([...own.items, ...(argo?.items ?? [])].map(asListed)),
    resources: argo ? [APPLICATION_SETS, ARGO_APPLICATION_SETS] : [APPLICATION_SETS],
  };
}

export function setTable(sets: ApplicationSet[], view: { wide: boolean; namespaces: boolean; now: number }): string {
  const header = ['NAMESPACE', 'NAME', 'STATE', 'REASON', 'ROLLOUT', 'STEP', 'HEALTHY', 'AGE', 'REVISION', 'MESSAGE'];
  const shown = <T>(row: T[]): T[] => row.slice(view.namespaces ? 0 : 1, view.wide ? undefined : -2);
  const rows = sets.map((set) => {
    const { metadata, status = {} } = set;
    const { state, reason, message } = verdictOf(set);
    return [
      metadata.namespace,
      metadata.name,
      state,
      reason,
      status.rollout,
      status.steps?.find(({ phase }) => phase !== 'Passed')?.name,
      `${status.healthy ?? 0}/${status.applications ?? 0}`,
      ageOf(metadata.creationTimestamp, view.now),
      describePins(status.sources),
      message,
    ];
  });
  return columns(shown(header), rows.map(shown));
}
