/** How the built-in engine would judge the objects that Argo CD runs now. */
import type { Application } from '../../api/application.js';
import { apiVersionOf, type Manifest } from '../../api/object.js';
import { PARALLEL } from '../../controller/engine/cluster/live-objects.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { describeHealth } from '../../sync/comparison.js';
import { countsForHealth } from '../../sync/health/availability.js';
import { isCustomGroup, rulingOn } from '../../sync/health/health.js';
import type { UserRules } from '../../sync/health/user-rules.js';
import { groupKindOf, refFrom, type Ref } from '../../sync/identity.js';
import type { OpenCluster } from '../destinations.js';

async function readLive({ api, discovery }: OpenCluster, ref: Ref): Promise<Manifest | undefined> {
  const answer = await discovery.lookup(apiVersionOf(ref), ref.kind);
  if (answer.kind !== 'served') return undefined;
  return api.get<Manifest>(answer.resource, { namespace: ref.namespace || undefined, name: ref.name });
}

/** Kinds that nothing can judge, rules that fail, and custom resources that would hold up an application which is Healthy now. */
export async function healthWarnings(
  rules: UserRules,
  destination: OpenCluster,
  { status }: Application,
): Promise<string[]> {
  const refs = (status?.resources ?? []).filter(({ hook, requiresPruning }) => !hook && !requiresPruning).map(refFrom);
  const doubtful = refs.filter((ref) => isCustomGroup(ref.group) || rules(groupKindOf(ref)).length > 0);
  const warnings = await mapLimit(doubtful, PARALLEL, async (ref) => {
    const live = await readLive(destination, ref);
    if (!live || !countsForHealth(live)) return [];
    const { health, warning } = await rulingOn(live, rules);
    const stricter = health && health.status !== 'Healthy' && status?.health?.status === 'Healthy';
    return (
      warning ??
      (stricter ? `Argo CD finds it Healthy, but for the built-in engine ${describeHealth(ref, health)}` : [])
    );
  });
  return [...new Set(warnings.flat())];
}
