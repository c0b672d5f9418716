/**
 * The controller reads with its own rights, on behalf of applications that may have far fewer. What an application may
 * not write, it may not read, compare or claim either: its status would confirm a guess at another tenant's Secret.
 */
import type { KubeObject, Resource } from '../../../api/object.js';
import type { KubeApi } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { refOfId, type Ref } from '../../../sync/identity.js';
import type { Targets } from '../../../sync/objects.js';
import { objectProblem } from '../../../sync/project.js';
import { isOurs } from '../../../sync/removal.js';
import type { ClusterPass } from '../context.js';
import { PARALLEL, type Place } from './live-objects.js';

const REVIEWS: Resource = {
  group: 'authorization.k8s.io',
  version: 'v1',
  kind: 'SelfSubjectAccessReview',
  plural: 'selfsubjectaccessreviews',
  namespaced: false,
};

type Review = KubeObject & { spec: object; status?: { allowed?: boolean } };

/** Why the project or the cluster's Secret puts an object out of bounds, if one does. */
export function prohibition({ project, link }: Pick<ClusterPass, 'project' | 'link'>, ref: Ref): string | undefined {
  return objectProblem(project, link.cluster, ref) ?? link.confinement(ref);
}

/** A test of object IDs, which holds on to as little of the pass as it can. */
export function permissionOf({ project, link, memory }: ClusterPass): (id: string) => boolean {
  return (id) => !memory.denied?.ids.has(id) && prohibition({ project, link }, refOfId(id)) === undefined;
}

/** An object that the application has itself applied stays in its sight when a permission is withdrawn. */
export function mayRead(pass: ClusterPass, place: Place): boolean {
  if (!pass.memory.denied?.ids.has(place.id) && prohibition(pass, place.ref) === undefined) return true;
  const entry = pass.inventory.get(place.id);
  const live = entry?.uid === undefined ? undefined : pass.objects.watched(place);
  return entry !== undefined && live !== undefined && isOurs(entry, live, pass.tracking);
}

/** The IDs of the rendered objects that an account may not write. */
export async function deniedTo(writer: KubeApi, targets: Targets): Promise<Set<string>> {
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
  const denied = await mapLimit([...targets.objects, ...targets.hooks], PARALLEL, async ({ id, ref, resource }) => {
    // A right to a Namespace is checked inside that Namespace.
    const namespace = ref.kind === 'Namespace' ? ref.name : ref.namespace;
    return !resource || (await mayPatch(resource, namespace)) || (await mayPatch(resource, namespace, ref.name))
      ? []
      : [id];
  });
  return new Set(denied.flat());
}

/** Finds the rendered objects that the project's ServiceAccount may not write. It is asked anew at each poll. */
export async function reviewAccount(pass: ClusterPass, targets: Targets): Promise<void> {
  const { writer, link, memory } = pass;
  if (writer === link.api) memory.denied = undefined;
  if (writer === link.api || (memory.denied?.targets === targets && memory.denied.at === memory.tipWantedAt)) return;
  memory.denied = { targets, at: memory.tipWantedAt, ids: await deniedTo(writer, targets) };
}
