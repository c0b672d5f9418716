import type { Targets } from '../../../sync/objects.js';
import { unstableTargets, withLiveValues } from '../../../sync/unstable/steady.js';
import { mayRead } from '../cluster/permissions.js';
import { isPlaced } from '../compare/drift.js';
import type { ClusterPass } from '../context.js';

/** A render with the live values of what it makes up. `applied` says that it is no new release, and restarts no pod. */
export async function steadyTargets(pass: ClusterPass, targets: Targets, applied: boolean): Promise<Targets> {
  const places = unstableTargets(targets)
    .filter(isPlaced)
    .filter((target) => mayRead(pass, target));
  await pass.objects.load(places);
  const live = new Map(places.map((place) => [place.id, pass.objects.get(place)]));
  return withLiveValues(targets, ({ id }) => live.get(id), { restarts: !applied });
}
