import { apiVersionOf, type Manifest, type Resource } from '../../../api/object.js';
import { CRDS } from '../../../api/resources.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { isObject } from '../../../lib/json.js';
import { groupKindOf } from '../../../sync/identity.js';
import type { Entry } from '../../../sync/inventory.js';
import { kindKey, type SyncObjects } from '../../../sync/objects.js';
import { isOurs, type Leftover } from '../../../sync/removal.js';
import { addressOf, PARALLEL, type ObjectLocation } from '../cluster/live-objects.js';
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

/** An entry of a kind that is no longer served is forgotten only when its own address answers that it is gone. */
async function settleUnserved(
  reconcile: ClusterReconcile,
  entries: [string, Entry][],
  candidates: PruneCandidates,
): Promise<void> {
  await mapLimit(entries, PARALLEL, async ([id, entry]) => {
    if (
      forbiddenReason(reconcile, entry.ref) !== undefined ||
      !(await reconcile.clusterCache.api.get(entry.resource, addressOf({ id, ...entry })))
    )
      candidates.dropped.push(id);
    else candidates.unknown.push({ entry, cause: `kind ${kindKey(entry.ref)} is unknown: discovery does not list it` });
  });
}

async function locate(
  reconcile: ClusterReconcile,
  entries: [string, Entry][],
  candidates: PruneCandidates,
): Promise<(ObjectLocation & { entry: Entry })[]> {
  const kinds = new Map<string, KindLookup>();
  const locations: (ObjectLocation & { entry: Entry })[] = [];
  const unserved: [string, Entry][] = [];
  for (const [id, entry] of entries) {
    const where = kinds.get(kindKey(entry.ref)) ?? (await lookUpKind(reconcile, entry.resource));
    kinds.set(kindKey(entry.ref), where);
    if (where === 'unserved') unserved.push([id, entry]);
    else if ('cause' in where) candidates.unknown.push({ entry, cause: where.cause });
    else locations.push({ id, ref: entry.ref, resource: where.resource, entry });
  }
  await settleUnserved(reconcile, unserved, candidates);
  return locations.filter((location) => {
    const readiness = reconcile.liveObjects.readiness(location);
    if (readiness.kind === 'pending') candidates.pending = true;
    if (readiness.kind === 'unknown') candidates.unknown.push({ entry: location.entry, cause: readiness.cause });
    return readiness.kind === 'ready';
  });
}

/** With no targets, as when the application is deleted, every entry is a candidate. */
export async function findPruneCandidates(
  reconcile: ClusterReconcile,
  syncObjects?: SyncObjects,
): Promise<PruneCandidates> {
  const { liveObjects: objects, clusterCache, tracking, config } = reconcile;
  const candidates: PruneCandidates = { leftovers: [], shared: [], dropped: [], unknown: [], pending: false };
  const entries: [string, Entry][] = [];
  for (const [id, entry] of reconcile.inventory) {
    if (syncObjects?.declared.has(id) || syncObjects?.unplaced.has(groupKindOf(entry.ref))) continue;
    const outside =
      config.excludes(entry.ref, clusterCache.cluster) || clusterCache.confinement(entry.ref) !== undefined;
    if (outside || syncObjects?.spared.has(id)) candidates.dropped.push(id);
    else entries.push([id, entry]);
  }
  const located = await locate(reconcile, entries, candidates);
  const locations = located.filter((location) => mayRead(reconcile, location));
  if (locations.length < located.length)
    candidates.dropped.push(...located.filter((location) => !mayRead(reconcile, location)).map(({ id }) => id));
  await objects.load(locations);
  for (const location of locations) {
    const live = objects.get(location);
    const other = clusterCache.ownership.otherDeclaring(location.id, reconcile.key);
    if (!live || !isOurs(location.entry, live, tracking)) candidates.dropped.push(location.id);
    else if (other === undefined) candidates.leftovers.push({ ...location, live });
    else candidates.shared.push({ ...location, live, with: other });
  }
  return candidates;
}
