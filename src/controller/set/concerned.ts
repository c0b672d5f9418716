/** A look at a set's sources costs its Git host requests, so a change of settings brings one only where it may matter. */
import type { Destination } from '../../api/application-spec.js';
import { generatorsOf } from '../../generate/structure.js';
import { oncePer } from '../../lib/memo.js';
import type { Desired } from '../../rollout/desired.js';
import type { SettingChange } from '../settings.js';
import { isTenant } from '../tenancy.js';
import type { SetScope } from './context.js';

const usedBy = oncePer(({ applications }: Desired) => {
  const [projects, destinations] = [new Set<string>(), new Map<string, Destination>()];
  for (const { spec } of applications.values()) {
    projects.add(spec.project || 'default');
    destinations.set(`${spec.destination.server} ${spec.destination.name}`, spec.destination);
  }
  return { projects, destinations: [...destinations.values()] };
});

/** A set whose generation is incomplete looks again soon in any case, so a Secret that mends a submodule reaches it too. */
export function isConcerned({ context, set, state }: SetScope, change: SettingChange): boolean {
  if (change.kind === 'config') return change.name.startsWith('argocd-');
  const desired = state.generated?.desired;
  if (!desired || state.looking) return true;
  if (change.kind === 'repository') return [...state.reads.urls].some((url) => change.affects(url));
  if (desired.problems.length > 0 || isTenant(context, set.metadata.namespace)) return true;
  const { projects, destinations } = usedBy(desired);
  if (change.kind === 'project') return projects.has(change.name);
  return (
    generatorsOf(set).some(({ clusters, clusterDecisionResource }) => clusters ?? clusterDecisionResource) ||
    destinations.some((destination) => 'problem' in context.settings.clusters().find(destination))
  );
}
