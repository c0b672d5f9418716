/**
 * The controller reads with its own rights, on behalf of applications that may have far fewer. What an application may
 * not write, it may not read, compare or claim either: its status would confirm a guess at another tenant's Secret.
 */
import type { KubeObject, Resource } from '../../../api/object.js';
import type { KubeApi } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { refOfId, type Ref } from '../../../sync/identity.js';
import type { ObjectLocation, SyncObjects } from '../../../sync/objects.js';
import { objectProblem } from '../../../sync/project.js';
import { isOurs } from '../../../sync/removal.js';
import type { ClusterReconcile } from '../context.js';
import { PARALLEL } from './live-objects.js';

const REVIEWS: Resource = {
  group: 'authorization.k8s.io',
  version: 'v1',
  kind: 'SelfSubjectAccessReview',
  plural: 'selfsubjectaccessreviews',
  namespaced: false,
};

type Review = KubeObject & { spec: object; status?: { allowed?: boolean } };

/** Why the project or the cluster's Secret puts an object out of bounds, if one does. */
export function forbiddenReason(
  { project, clusterCache }: Pick<ClusterReconcile, 'project' | 'clusterCache'>,
  ref: Ref,
): string | undefined {
  return objectProblem(project, clusterCache.cluster, ref) ?? clusterCache.confinement(ref);
}

/** A test of object IDs, which holds on to as little of the reconcile as it can. */
export function permissionOf({ project, clusterCache, appState }: ClusterReconcile): (id: string) => boolean {
  return (id) => !appState.denied?.ids.has(id) && forbiddenReason({ project, clusterCache }, refOfId(id)) === undefined;
}

/** An object that the application has itself applied stays in its sight when a permission is withdrawn. */
export function mayRead(reconcile: ClusterReconcile, location: ObjectLocation): boolean {
  if (!reconcile.appState.denied?.ids.has(location.id) && forbiddenReason(reconcile, location.ref) === undefined)
    return true;
  const entry = reconcile.store.inventory.get(location.id);
  const live = entry?.uid === undefined ? undefined : reconcile.liveObjects.watched(location);
  return entry !== undefined && live !== undefined && isOurs(entry, live, reconcile.tracking);
}

/** The IDs of the rendered objects that an account may not write. */
export async function deniedTo(writer: KubeApi, syncObjects: SyncObjects): Promise<Set<string>> {
  const answers = new Map<string, Promise<boolean>>();
  const mayPatch = ({ group, plural }: Resource, namespace: string, name?: string): Promise<boolean> => {
    const spec = { resourceAttributes: { verb: 'patch', group, resource: plural, namespace, name } };
    const review = { apiVersion: `${REVIEWS.group}/v1`, kind: REVIEWS.kind, metadata: { name: '' }, spec };
    const key = JSON.stringify(spec);
    const answer =
      answers.get(key) ?? writer.create<Review>(REVIEWS, review).then(({ status }) => status?.allowed === true);
    answers.set(key, answer);
    return answer;
  };
  const denied = await mapLimit(
    [...syncObjects.objects, ...syncObjects.hooks],
    PARALLEL,
    async ({ id, ref, resource }) => {
      // A right to a Namespace is checked inside that Namespace.
      const namespace = ref.kind === 'Namespace' ? ref.name : ref.namespace;
      return !resource || (await mayPatch(resource, namespace)) || (await mayPatch(resource, namespace, ref.name))
        ? []
        : [id];
    },
  );
  return new Set(denied.flat());
}

/** Finds the rendered objects that the project's ServiceAccount may not write. It is asked anew at each poll. */
export async function reviewAccount(reconcile: ClusterReconcile, syncObjects: SyncObjects): Promise<void> {
  const { writer, clusterCache, appState } = reconcile;
  if (writer === clusterCache.api) appState.denied = undefined;
  if (
    writer === clusterCache.api ||
    (appState.denied?.syncObjects === syncObjects && appState.denied.at === appState.revisionsWantedAt)
  )
    return;
  appState.denied = { syncObjects, at: appState.revisionsWantedAt, ids: await deniedTo(writer, syncObjects) };
}
