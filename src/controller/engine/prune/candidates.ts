import { apiVersionOf, type Manifest, type Resource } from '../../../api/object.js';
import { CRDS } from '../../../api/resources.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { isObject } from '../../../lib/json.js';
import { groupKindOf } from '../../../sync/identity.js';
import type { Entry } from '../../../sync/inventory.js';
import { kindKey, type ObjectLocation, type SyncObjects } from '../../../sync/objects.js';
import { isOurs, type Leftover } from '../../../sync/removal.js';
import { addressOf, PARALLEL } from '../cluster/live-objects.js';
import { forbiddenReason, mayRead } from '../cluster/permissions.js';
import type { ClusterReconcile } from '../context.js';

export type LiveLeftover = Leftover & ObjectLocation;

/** What has become of the inventory's entries that a render does not declare. */
export interface PruneCandidates {
  /** Live, ours, and declared by no other application. */
  leftovers: LiveLeftover[];
  /** Live and ours, but another application declares them. */
  shared: (LiveLeftover & { with: string })[];
  /** IDs of entries whose objects are gone, or are no longer ours. */
  dropped: string[];
  unknown: { entry: Entry; cause: string }[];
  /** A watch has yet to list. */
  pending: boolean;
}

type KindLookup = { resource: Resource } | { cause: string } | 'unserved';

/** Discovery that lacks a kind may be wrong, so the kind's CRD is asked too. It also knows of other versions. */
async function lookUpKind({ clusterCache }: ClusterReconcile, recorded: Resource): Promise<KindLookup> {
  const { group, kind, plural } = recorded;
  const answer = await clusterCache.discovery.lookup(apiVersionOf(recorded), kind);
  if (answer.kind === 'served') return answer;
  if (answer.kind === 'unknown') return { cause: `kind ${kindKey(recorded)} is unknown: ${answer.cause}` };
  const crd = await clusterCache.api.get<Manifest>(CRDS, { name: `${plural}.${group}` });
  if (!crd) return 'unserved';
  const versions: unknown = isObject(crd['spec']) ? crd['spec']['versions'] : undefined;
  for (const { name } of Array.isArray(versions) ? versions.filter(isObject) : []) {
    const other = await clusterCache.discovery.lookup(`${group}/${String(name)}`, kind);
    if (other.kind === 'served') return other;
  }
  return { cause: `kind ${kindKey(recorded)} is unknown: discovery does not list it` };
}

type Located = ObjectLocation & { entry: Entry };

/** Where the entries' objects would be now. One of a kind that is no longer served is dropped only if its own address says that it is gone. */
async function locate(
  reconcile: ClusterReconcile,
  entries: [string, Entry][],
): Promise<Pick<PruneCandidates, 'dropped' | 'unknown'> & { located: Located[] }> {
  const kinds = new Map<string, KindLookup>();
  const located: Located[] = [];
  const unknown: PruneCandidates['unknown'] = [];
  const unserved: Located[] = [];
  for (const [id, entry] of entries) {
    const { ref, resource } = entry;
    const where = kinds.get(kindKey(ref)) ?? (await lookUpKind(reconcile, resource));
    kinds.set(kindKey(ref), where);
    if (where === 'unserved') unserved.push({ id, ref, resource, entry });
    else if ('cause' in where) unknown.push({ entry, cause: where.cause });
    else located.push({ id, ref, resource: where.resource, entry });
  }
  const dropped: string[] = [];
  await mapLimit(unserved, PARALLEL, async (location) => {
    const { id, ref, resource, entry } = location;
    const exists =
      forbiddenReason(reconcile, ref) === undefined &&
      (await reconcile.clusterCache.api.get(resource, addressOf(location)));
    if (exists) unknown.push({ entry, cause: `kind ${kindKey(ref)} is unknown: discovery does not list it` });
    else dropped.push(id);
  });
  return { located, unknown, dropped };
}

/** Without a render, as when the application is deleted, every entry is a candidate. */
export async function findPruneCandidates(
  reconcile: ClusterReconcile,
  syncObjects?: SyncObjects,
): Promise<PruneCandidates> {
  const { liveObjects, clusterCache, tracking, config, store } = reconcile;
  const undeclared = [...store.inventory].filter(
    ([id, { ref }]) => !syncObjects?.declared.has(id) && !syncObjects?.unmapped.has(groupKindOf(ref)),
  );
  const isOutOfBounds = ([id, { ref }]: [string, Entry]): boolean =>
    config.excludes(ref, clusterCache.cluster) ||
    clusterCache.confinement(ref) !== undefined ||
    !!syncObjects?.spared.has(id);
  const inBounds = undeclared.filter((one) => !isOutOfBounds(one));
  const { located, unknown, dropped } = await locate(reconcile, inBounds);

  const watched = located.map((location) => ({ location, readiness: liveObjects.readiness(location) }));
  const ready = watched.filter(({ readiness }) => readiness.kind === 'ready').map(({ location }) => location);
  const readable = ready.filter((location) => mayRead(reconcile, location));
  await liveObjects.load(readable);
  const ours = readable.flatMap((location) => {
    const live = liveObjects.get(location);
    if (!live || !isOurs(location.entry, live, tracking)) return [];
    return [{ ...location, live, with: clusterCache.ownership.otherDeclaring(location.id, reconcile.key) }];
  });

  const kept = new Set(ours.map(({ id }) => id));
  return {
    leftovers: ours.filter((found) => found.with === undefined),
    shared: ours.filter((found): found is LiveLeftover & { with: string } => found.with !== undefined),
    dropped: [
      ...undeclared.filter(isOutOfBounds).map(([id]) => id),
      ...dropped,
      ...ready.map(({ id }) => id).filter((id) => !kept.has(id)),
    ],
    unknown: [
      ...unknown,
      ...watched.flatMap(({ location, readiness }) =>
        readiness.kind === 'unknown' ? [{ entry: location.entry, cause: readiness.cause }] : [],
      ),
    ],
    pending: watched.some(({ readiness }) => readiness.kind === 'pending'),
  };
}
