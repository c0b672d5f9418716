import type { ApplyOptions } from '../../../sync/apply/plan.js';
import type { ObjectLocation } from '../../../sync/objects.js';
import type { AppReconcile, DiffContext } from '../context.js';
import { isAutoscaled } from './autoscaling.js';
import type { Write } from './write.js';

/** How an application applies one of its objects: with its spec's sync options, unless an operation's are given. */
export function applyOptionsFor(
  { appState, store: { application, inventory } }: AppReconcile,
  id: string,
  syncOptions = application.spec.syncPolicy?.syncOptions,
): ApplyOptions {
  const declared = appState.declared.has(id) ? appState.declared.get(id) : inventory.get(id)?.declared;
  return { syncOptions, annotations: application.metadata.annotations, declared };
}

export function prepareWrite(
  diff: DiffContext,
  location: ObjectLocation,
  { dryRun, syncOptions }: { dryRun: boolean; syncOptions?: string[] },
): Write {
  const { writer, clusterCache, flow, liveObjects, syncObjects } = diff;
  return {
    ...applyOptionsFor(diff, location.id, syncOptions),
    api: writer,
    discovery: clusterCache.discovery,
    location,
    flow,
    dryRun,
    read: () => liveObjects.read(location),
    isAutoscaled: () => isAutoscaled(clusterCache.api, syncObjects, location.ref),
  };
}
