import type { ApplyOptions } from '../../../sync/apply/plan.js';
import type { Targets } from '../../../sync/objects.js';
import type { Place } from '../cluster/live-objects.js';
import type { ClusterPass, Pass } from '../context.js';
import { isAutoscaled } from './autoscaling.js';
import type { Write } from './write.js';

/** How an application applies one of its objects: with its spec's sync options, unless an operation's are given. */
export function applyOptionsFor(
  { application, memory, inventory }: Pass,
  id: string,
  syncOptions = application.spec.syncPolicy?.syncOptions,
): ApplyOptions {
  const declared = memory.declared.has(id) ? memory.declared.get(id) : inventory.get(id)?.declared;
  return { syncOptions, annotations: application.metadata.annotations, declared };
}

export function prepareWrite(
  pass: ClusterPass,
  place: Place,
  { targets, syncOptions, dryRun }: { targets: Targets | undefined; syncOptions?: string[]; dryRun?: boolean },
): Write {
  const { writer, link, lane, objects } = pass;
  return {
    ...applyOptionsFor(pass, place.id, syncOptions),
    api: writer,
    discovery: link.discovery,
    place,
    lane,
    dryRun,
    read: () => objects.read(place),
    isAutoscaled: () => isAutoscaled(link.api, targets, place.ref),
  };
}
