import { isMapped, type SyncObjects } from '../../../sync/objects.js';
import { unstableObjects, withLiveValues } from '../../../sync/unstable/steady.js';
import { mayRead } from '../cluster/permissions.js';
import type { ClusterReconcile } from '../context.js';

/** A render with the live values of what it makes up. `applied` says that it is no new release, and restarts no pod. */
export async function withStableValues(
  reconcile: ClusterReconcile,
  syncObjects: SyncObjects,
  applied: boolean,
): Promise<SyncObjects> {
  const locations = unstableObjects(syncObjects)
    .filter(isMapped)
    .filter((object) => mayRead(reconcile, object));
  await reconcile.liveObjects.load(locations);
  const live = new Map(locations.map((location) => [location.id, reconcile.liveObjects.get(location)]));
  return withLiveValues(syncObjects, ({ id }) => live.get(id), { restarts: !applied });
}
