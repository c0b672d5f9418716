import { apiVersionOf, type Manifest, type Resource } from '../../../api/object.js';
import { CRDS } from '../../../api/resources.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { isObject } from '../../../lib/json.js';
import { groupKindOf } from '../../../sync/identity.js';
import type { Entry } from '../../../sync/inventory.js';
import { kindKey, type Targets } from '../../../sync/objects.js';
import { isOurs, type Leftover } from '../../../sync/removal.js';
import { addressOf, PARALLEL, type Place } from '../cluster/live-objects.js';
import { mayRead, prohibition } from '../cluster/permissions.js';
import type { ClusterPass } from '../context.js';

export type Found = Leftover & Place;

/** What has become of the inventory's entries that a render does not declare. */
export interface Remains {
  /** Live, ours, and declared by no other application. */
  leftovers: Found[];
  /** Live and ours, but another application declares them. */
  shared: (Found & { with: string })[];
  /** IDs of entries whose objects are gone, or are no longer ours. */
  released: string[];
  unknown: { entry: Entry; cause: string }[];
  /** A watch has yet to list. */
  pending: boolean;
}

type Whereabouts = { resource: Resource } | { cause: string } | 'unserved';

/** Discovery that lacks a kind may be wrong, so the kind's CRD is asked too. It also knows of other versions. */
async function whereabouts({ link }: ClusterPass, recorded: Resource): Promise<Whereabouts> {
  const { group, kind, plural } = recorded;
  const answer = await link.discovery.lookup(apiVersionOf(recorded), kind);
  if (answer.kind === 'served') return answer;
  if (answer.kind === 'unknown') return { cause: `kind ${kindKey(recorded)} is unknown: ${answer.cause}` };
  const crd = await link.api.get<Manifest>(CRDS, { name: `${plural}.${group}` });
  if (!crd) return 'unserved';
  const versions: unknown = isObject(crd['spec']) ? crd['spec']['versions'] : undefined;
  for (const { name } of Array.isArray(versions) ? versions.filter(isObject) : []) {
    const other = await link.discovery.lookup(`${group}/${String(name)}`, kind);
    if (other.kind === 'served') return other;
  }
  return { cause: `kind ${kindKey(recorded)} is unknown: discovery does not list it` };
}

/** An entry of a kind that is no longer served is forgotten only when its own address answers that it is gone. */
async function settleUnserved(pass: ClusterPass, entries: [string, Entry][], remains: Remains): Promise<void> {
  await mapLimit(entries, PARALLEL, async ([id, entry]) => {
    if (
      prohibition(pass, entry.ref) !== undefined ||
      !(await pass.link.api.get(entry.resource, addressOf({ id, ...entry })))
    )
      remains.released.push(id);
    else remains.unknown.push({ entry, cause: `kind ${kindKey(entry.ref)} is unknown: discovery does not list it` });
  });
}

async function locate(
  pass: ClusterPass,
  entries: [string, Entry][],
  remains: Remains,
): Promise<(Place & { entry: Entry })[]> {
  const kinds = new Map<string, Whereabouts>();
  const places: (Place & { entry: Entry })[] = [];
  const unserved: [string, Entry][] = [];
  for (const [id, entry] of entries) {
    const where = kinds.get(kindKey(entry.ref)) ?? (await whereabouts(pass, entry.resource));
    kinds.set(kindKey(entry.ref), where);
    if (where === 'unserved') unserved.push([id, entry]);
    else if ('cause' in where) remains.unknown.push({ entry, cause: where.cause });
    else places.push({ id, ref: entry.ref, resource: where.resource, entry });
  }
  await settleUnserved(pass, unserved, remains);
  return places.filter((place) => {
    const readiness = pass.objects.readiness(place);
    if (readiness.kind === 'pending') remains.pending = true;
    if (readiness.kind === 'unknown') remains.unknown.push({ entry: place.entry, cause: readiness.cause });
    return readiness.kind === 'ready';
  });
}

/** With no targets, as when the application is deleted, every entry is a candidate. */
export async function findRemains(pass: ClusterPass, targets?: Targets): Promise<Remains> {
  const { objects, link, tracking, config } = pass;
  const remains: Remains = { leftovers: [], shared: [], released: [], unknown: [], pending: false };
  const candidates: [string, Entry][] = [];
  for (const [id, entry] of pass.inventory) {
    if (targets?.declared.has(id) || targets?.unplaced.has(groupKindOf(entry.ref))) continue;
    const outside = config.excludes(entry.ref, link.cluster) || link.confinement(entry.ref) !== undefined;
    if (outside || targets?.spared.has(id)) remains.released.push(id);
    else candidates.push([id, entry]);
  }
  const located = await locate(pass, candidates, remains);
  const places = located.filter((place) => mayRead(pass, place));
  if (places.length < located.length)
    remains.released.push(...located.filter((place) => !mayRead(pass, place)).map(({ id }) => id));
  await objects.load(places);
  for (const place of places) {
    const live = objects.get(place);
    const other = link.claims.otherDeclaring(place.id, pass.key);
    if (!live || !isOurs(place.entry, live, tracking)) remains.released.push(place.id);
    else if (other === undefined) remains.leftovers.push({ ...place, live });
    else remains.shared.push({ ...place, live, with: other });
  }
  return remains;
}
