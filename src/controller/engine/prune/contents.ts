/** Deleting a Namespace or a CRD deletes all that is in it or of it, so the server is first asked what that is. */
import type { KubeObject, Manifest, Resource } from '../../../api/object.js';
import { hasStatus } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { valueAt } from '../../../lib/field-paths.js';
import { cascadeOf } from '../../../sync/finalizers.js';
import {
  CLAIM_KIND,
  CRD_KIND,
  groupKindOf,
  idOf,
  nameOf,
  NAMESPACE_KIND,
  refOf,
  type Ref,
} from '../../../sync/identity.js';
import { deletionOf, deletionOptions, objectionOf } from '../../../sync/removal.js';
import { keyOfInstance, ownerOf } from '../../../sync/tracking.js';
import type { ClusterReconcile } from '../context.js';
import type { LiveLeftover } from './candidates.js';

/** Why a Namespace or a CRD must stay. One that is `transient` is another application's, which is about to delete it. */
export interface Objection {
  why: string;
  transient?: boolean;
}

export const hasContents = (ref: Ref): boolean => [NAMESPACE_KIND, CRD_KIND].includes(groupKindOf(ref));

async function kindDefinedBy({ clusterCache }: ClusterReconcile, crd: Manifest): Promise<Resource[]> {
  const at = (...path: string[]): unknown => valueAt(crd, ['spec', ...path]);
  const versions = at('versions');
  for (const version of Array.isArray(versions) ? versions : []) {
    const apiVersion = `${String(at('group'))}/${String(valueAt(version, ['name']))}`;
    const answer = await clusterCache.discovery.lookup(apiVersion, String(at('names', 'kind')));
    if (answer.kind === 'served') return [answer.resource];
  }
  return [];
}

/** Undefined if volume claims may not be listed. Of other kinds, an application can have only those that may be. */
async function contentsOf(reconcile: ClusterReconcile, { ref, live }: LiveLeftover): Promise<KubeObject[] | undefined> {
  const { api, discovery } = reconcile.clusterCache;
  const namespace = groupKindOf(ref) === NAMESPACE_KIND ? ref.name : undefined;
  const kinds = namespace === undefined ? await kindDefinedBy(reconcile, live) : await discovery.namespacedKinds();
  const lists = await mapLimit(
    kinds.filter(({ kind }) => kind !== 'Event'),
    8,
    async (resource) => {
      try {
        return (await api.list(resource, { namespace, metadataOnly: true })).items;
      } catch (error) {
        if (!hasStatus(error, 403, 404, 405)) throw error;
        return groupKindOf(resource) === CLAIM_KIND ? undefined : [];
      }
    },
  );
  return lists.includes(undefined) ? undefined : lists.flatMap((items) => items ?? []);
}

/** Whether an ID is that of an object in a Namespace, or of a CRD's kind. */
function wouldHold({ ref, live }: LiveLeftover): (id: string) => boolean {
  const at = (...path: string[]): string => String(valueAt(live, ['spec', ...path]));
  const [inNamespace, ofKind] = [`:${ref.name}/`, `${at('group')}/${at('names', 'kind')}:`];
  return groupKindOf(ref) === NAMESPACE_KIND ? (id) => id.includes(inNamespace) : (id) => id.startsWith(ofKind);
}

function isAboutToGo({ context }: ClusterReconcile, object: KubeObject, owner: string): boolean {
  const application = context.applications.get(keyOfInstance(owner, context.namespace));
  if (!application?.metadata.deletionTimestamp || cascadeOf(application) === undefined) return false;
  return deletionOf(object, deletionOptions(application, application.spec.syncPolicy?.syncOptions)).kind === 'remove';
}

/** `staying` holds the IDs of the application's own objects that are not being removed. */
export async function objectionTo(
  reconcile: ClusterReconcile,
  container: LiveLeftover,
  { staying, withClaims }: { staying: ReadonlySet<string>; withClaims?: boolean },
): Promise<Objection | undefined> {
  const { tracking, clusterCache, key } = reconcile;
  const { application } = reconcile.store;
  const contents = await contentsOf(reconcile, container);
  if (!contents) return { why: 'its volume claims cannot be listed' };
  const objections = contents.flatMap((object): Objection[] => {
    if (object.metadata.deletionTimestamp) return [];
    const ref = refOf(object);
    if (staying.has(idOf(ref))) return [{ why: `it holds ${nameOf(ref)}` }];
    const owner = ownerOf(object, tracking) ?? tracking.instance;
    const shared = clusterCache.ownership.otherDeclaring(idOf(ref), key) !== undefined;
    const foreign = shared || owner !== tracking.instance;
    const why = objectionOf(object, { foreign, pruning: !application.metadata.deletionTimestamp, withClaims });
    return why === undefined ? [] : [{ why, transient: foreign && !shared && isAboutToGo(reconcile, object, owner) }];
  });
  // A list is out of date at once, and no delete can be made to depend on it.
  if (clusterCache.ownership.otherDeclaresAny(wouldHold(container), key))
    objections.push({ why: 'another application declares objects that need it' });
  return objections.find(({ transient }) => !transient) ?? objections[0];
}
