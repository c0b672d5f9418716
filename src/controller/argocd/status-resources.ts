import type { ApplicationSetStatus, ApplicationSummary } from '../../api/application-set-status.js';
import { isArgoSet } from '../../api/argo-set.js';
import { compareText } from '../../lib/json.js';
import type { SetReconcile } from '../set/context.js';

/** The Applications that Argo CD's UI draws under one of its own sets: those that status lists. */
export function argoResources(
  { context, set, state }: SetReconcile,
  listed: ApplicationSummary[],
): ApplicationSetStatus['resources'] {
  if (!isArgoSet(set)) return undefined;
  const { group, version, kind } = context.applicationResource;
  return listed
    .flatMap(({ application }) => state.assessmentOf(application)?.live ?? [])
    .map(({ metadata: { name, namespace }, status }) => ({
      ...{ group, version, kind, namespace, name },
      status: status?.sync?.status,
      health: status?.health?.status && { status: status.health.status },
    }))
    .sort((a, b) => compareText(a.name, b.name));
}
