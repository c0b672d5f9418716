import { PULL_REQUEST } from '../api/annotations.js';
import type { KubeObject, Manifest } from '../api/object.js';
import { valueAt } from '../lib/field-paths.js';
import { isOnlyPatched } from './apply/partial.js';
import { isArgoKind, isTwinKind } from './argo-kinds.js';
import { cascadeOf } from './finalizers.js';
import { hookTypesOf, waveOf } from './hooks.js';
import { CLAIM_KIND, CRD_KIND, groupKindOf, holdsData, nameOf, NAMESPACE_KIND, refOf, type Ref } from './identity.js';
import type { Entry } from './inventory.js';
import type { SyncObjects } from './objects.js';
import { option } from './options.js';
import { ownerOf, type Tracking } from './tracking.js';

/** A live object that the inventory holds and that the application no longer wants. */
export interface Leftover {
  id: string;
  entry: Entry;
  live: Manifest;
}

export type Removal =
  /** `withClaims` lets a Namespace take the volume claims in it along. */
  | { kind: 'remove'; withClaims?: boolean }
  /** A person decides. The operation `waits` for that only if a sync option says so, and otherwise leaves the object. */
  | { kind: 'confirm'; waits: boolean; withClaims?: boolean }
  | { kind: 'keep'; why: string };

/** Whether a live object is the very one that the application applied, and still carries its mark. */
export function isOurs(entry: Entry, live: Manifest, tracking: Tracking): boolean {
  if (entry.uid !== undefined && entry.uid !== live.metadata.uid) return false;
  return ownerOf(live, tracking) === tracking.instance;
}

/** Whether deleting a Namespace or a CRD would take objects with it that the application still declares. */
function stillUsed(ref: Ref, { objects }: SyncObjects): boolean {
  const kind = groupKindOf(ref);
  if (kind === NAMESPACE_KIND) return objects.some((object) => object.ref.namespace === ref.name);
  return kind === CRD_KIND && objects.some(({ resource }) => `${resource?.plural}.${resource?.group}` === ref.name);
}

/** Why an object's own annotations keep it from a prune, or from its Application's deletion. */
function protectionOf(live: KubeObject, name: 'Prune' | 'Delete', options: readonly string[] = []): string | undefined {
  if (option(name, options, live) === 'false') return `it has ${name}=false`;
  const kept = live.metadata.annotations?.['helm.sh/resource-policy'] === 'keep' && option(name, [], live) !== 'true';
  return kept ? 'its Helm resource policy is keep' : undefined;
}

/** Whether deleting a child Application or set would delete the workloads under it. */
function cascades(live: Manifest): boolean {
  if (!isArgoKind(live) && !isTwinKind(refOf(live))) return false;
  if (live.kind !== 'ApplicationSet') return cascadeOf(live) !== undefined;
  const preserves = valueAt(live, ['spec', 'syncPolicy', 'preserveResourcesOnDeletion']) === true;
  return !preserves || valueAt(live, ['spec', 'template', 'metadata', 'finalizers', 0]) !== undefined;
}

export function pruneOf(
  { ref, live }: { ref: Ref; live: Manifest },
  options: readonly string[],
  syncObjects: SyncObjects,
): Removal {
  const why = protectionOf(live, 'Prune', options);
  if (why !== undefined) return { kind: 'keep', why };
  if (stillUsed(ref, syncObjects)) return { kind: 'keep', why: 'objects of this application depend on it' };
  const value = option('Prune', options, live);
  const isRisky = holdsData(ref) || cascades(live) || isOnlyPatched(live);
  const asks = value === 'confirm' || (value !== 'true' && isRisky);
  return asks
    ? { kind: 'confirm', waits: value === 'confirm', withClaims: true }
    : { kind: 'remove', withClaims: true };
}

/** For an object that another application is going to declare. */
export function keptFor(application: string | undefined): Removal | undefined {
  return application === undefined ? undefined : { kind: 'keep', why: `application ${application} takes it over` };
}

/** The sync options under which an Application's objects are deleted with it. */
export function deletionOptions({ metadata }: KubeObject, options: readonly string[] = []): string[] {
  return metadata.annotations?.[PULL_REQUEST] === undefined ? [...options] : [...options, 'Delete=true'];
}

/** What becomes of an object when its Application is deleted. */
export function deletionOf(live: KubeObject, options: readonly string[]): Removal {
  const ref = refOf(live);
  const why = groupKindOf(ref) === CRD_KIND ? 'it is a CRD' : protectionOf(live, 'Delete', options);
  if (why !== undefined) return { kind: 'keep', why };
  const value = option('Delete', options, live);
  if (value === 'confirm') return { kind: 'confirm', waits: true, withClaims: true };
  if (isOnlyPatched(live) && option('Delete', [], live) !== 'true')
    return { kind: 'keep', why: 'another tool deployed it, and the manifest is only a part of it' };
  if (value === 'true') return { kind: 'remove', withClaims: true };
  const isVolume = holdsData(ref) && groupKindOf(ref) !== NAMESPACE_KIND;
  return isVolume ? { kind: 'keep', why: 'it holds data, and lacks Delete=true' } : { kind: 'remove' };
}

/** Why an object keeps its Namespace or its CRD from being deleted, if it does. `foreign` is another application's. */
export function objectionOf(
  object: KubeObject,
  { foreign, pruning, withClaims }: { foreign: boolean; pruning: boolean; withClaims?: boolean },
): string | undefined {
  const ref = refOf(object);
  const isClaim = groupKindOf(ref) === CLAIM_KIND;
  // A hook outlives its Application, and is of no use to anybody then.
  if (foreign && (isClaim || !hookTypesOf(object))) return 'it holds objects of another application';
  const protection = protectionOf(object, 'Delete') ?? (pruning ? protectionOf(object, 'Prune') : undefined);
  return protection !== undefined || (isClaim && !withClaims) ? `it holds ${nameOf(ref)}` : undefined;
}

/** A Namespace or a CRD was applied ahead of its users whatever its wave, so it is removed after them. */
function removalWave(ref: Ref, live: Manifest): number {
  return [NAMESPACE_KIND, CRD_KIND].includes(groupKindOf(ref)) ? -Infinity : waveOf(live);
}

/** The leftovers that go first: those of the highest wave. */
export function highestWave<T extends Leftover>(leftovers: readonly T[]): T[] {
  const waves = leftovers.map(({ entry, live }) => removalWave(entry.ref, live));
  const highest = waves.reduce((a, b) => Math.max(a, b), -Infinity);
  return leftovers.filter((_, index) => waves[index] === highest);
}
