/** Decides which of the `argoproj.io` objects in a render are applied as Fleetstep's own. */
import { apiVersionOf, ARGO_GROUP, GROUP, VERSION, type Manifest, type Resource } from '../../../api/object.js';
import { APPLICATIONS, ARGO_APPLICATIONS, CRDS } from '../../../api/resources.js';
import { hasStatus, unlessForbidden, type KubeApi } from '../../../kube/api.js';
import type { Discovery } from '../../../kube/discovery.js';
import { isArgoKind, twinOf } from '../../../sync/argo-kinds.js';
import { idOf, refOf } from '../../../sync/identity.js';
import type { Inventory } from '../../../sync/inventory.js';

const ARGO_CRD = `${ARGO_APPLICATIONS.plural}.${ARGO_GROUP}`;

interface ChildDestination {
  api: KubeApi;
  discovery: Discovery;
  /** For manifests that name none. */
  namespace: string;
  /** What the application has applied so far. */
  inventory: Inventory;
}

/** Argo Rollouts and Workflows share the API group, so it is the kind Application that tells. */
async function hasArgoCd({ api, discovery }: ChildDestination, manifests: readonly Manifest[]): Promise<boolean> {
  if (manifests.some(({ kind, metadata }) => kind === CRDS.kind && metadata.name === ARGO_CRD)) return true;
  const answer = await discovery.lookup(apiVersionOf(ARGO_APPLICATIONS), ARGO_APPLICATIONS.kind);
  if (answer.kind !== 'absent') return true;
  // Discovery that lacks a kind may be wrong, and a twin beside Argo's own object would fight it over the workloads.
  return (await api.get(CRDS, { name: ARGO_CRD }).catch(unlessForbidden)) !== undefined;
}

/**
 * Where Argo CD's kinds exist, the children that are Fleetstep's already: those that were migrated, and those applied
 * before Argo CD came. Changing their group would prune them, and their workloads with them. A new child follows
 * siblings that are all Fleetstep's, since the CRDs may be all that is left of Argo CD.
 */
async function existingTwins(
  { api, namespace: usual, inventory }: ChildDestination,
  children: Manifest[],
): Promise<Manifest[]> {
  const listings = new Map<string, Set<string>>();
  const exists = async (group: string, kind: string, namespace: string, name: string): Promise<boolean> => {
    const key = `${group} ${kind} ${namespace}`;
    if (!listings.has(key)) {
      const resource: Resource = { group, version: VERSION, kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
      const listed = await api.list(resource, { namespace, metadataOnly: true }).catch((error: unknown) => {
        if (!hasStatus(error, 403, 404)) throw error;
      });
      listings.set(key, new Set(listed?.items.map(({ metadata }) => metadata.name)));
    }
    return listings.get(key)?.has(name) ?? false;
  };
  const [twins, argos, unborn]: [Manifest[], Manifest[], Manifest[]] = [[], [], []];
  for (const child of children) {
    const ref = { ...refOf(twinOf(child)), namespace: child.metadata.namespace || usual };
    const { kind, namespace, name } = ref;
    if (!namespace) continue;
    const [hasTwin, inArgo] = [
      await exists(GROUP, kind, namespace, name),
      await exists(ARGO_GROUP, kind, namespace, name),
    ];
    if (hasTwin && (!inArgo || inventory.has(idOf(ref)))) twins.push(child);
    else (inArgo ? argos : unborn).push(child);
  }
  const syncs = ({ kind }: Manifest): boolean => kind !== 'AppProject';
  return twins.some(syncs) && !argos.some(syncs) ? [...twins, ...unborn] : twins;
}

/** The manifests as they are to be applied. The same array if none changes. */
export async function withOwnChildren(
  manifests: readonly Manifest[],
  destination: ChildDestination,
): Promise<readonly Manifest[]> {
  const children = manifests.filter(isArgoKind);
  if (children.length === 0) return manifests;
  const own = await destination.discovery.lookup(apiVersionOf(APPLICATIONS), APPLICATIONS.kind);
  const usedBefore = [...destination.inventory.values()].some(({ ref }) => ref.group === GROUP);
  if (own.kind === 'absent' && !usedBefore) return manifests;
  const chosen = new Set(
    (await hasArgoCd(destination, manifests)) ? await existingTwins(destination, children) : children,
  );
  return chosen.size === 0
    ? manifests
    : manifests.map((manifest) => (chosen.has(manifest) ? twinOf(manifest) : manifest));
}
