/** Finds what stands above an Application in an app of apps. A parent that waited for one of these would wait for itself. */
import { keyOfInstance } from '../../../api/instance.js';
import { controllerOf, type KubeObject } from '../../../api/object.js';
import { APPLICATION_SETS } from '../../../api/resources.js';
import { ownerOf } from '../../../sync/tracking.js';
import type { ClusterReconcile } from '../context.js';

/** The set that generates an object, and the Application that applies it. */
async function parentsOf({ context, tracking }: ClusterReconcile, object: KubeObject): Promise<KubeObject[]> {
  const owner = controllerOf(object);
  const address = { namespace: object.metadata.namespace, name: owner?.name ?? '' };
  const set = owner?.kind === APPLICATION_SETS.kind ? await context.api.get(APPLICATION_SETS, address) : undefined;
  const applier = ownerOf(object, tracking);
  const application =
    applier === undefined ? undefined : context.applications.get(keyOfInstance(applier, context.namespace));
  return [set ?? [], application ?? []].flat();
}

/** The UIDs of the reconcile's Application and of all above it. */
export async function ancestorsOf(reconcile: ClusterReconcile): Promise<Set<string | undefined>> {
  // A Map's iterator also visits the entries that are added on the way, each once.
  const found = new Map<string | undefined, KubeObject>([
    [reconcile.store.application.metadata.uid, reconcile.store.application],
  ]);
  for (const object of found.values()) {
    for (const parent of await parentsOf(reconcile, object)) found.set(parent.metadata.uid, parent);
  }
  return new Set(found.keys());
}
