/** Compares the objects that a render declares with the cluster. */
import type { ApplicationCondition } from '../../../api/application-status.js';
import type { Manifest } from '../../../api/object.js';
import { isApplied } from '../../../sync/automation.js';
import type { Finding } from '../../../sync/comparison.js';
import { INVALID_SPEC } from '../../../sync/conditions.js';
import { countsForHealth, unavailability } from '../../../sync/health/availability.js';
import { EXPIRED } from '../../../sync/health/release.js';
import { nameOf, type Ref } from '../../../sync/identity.js';
import type { Entry } from '../../../sync/inventory.js';
import {
  isMapped,
  kindKey,
  type KindAnswer,
  type KindAnswers,
  type MappedObject,
  type SyncObject,
} from '../../../sync/objects.js';
import { enabled } from '../../../sync/options.js';
import { ownerOf } from '../../../sync/tracking.js';
import { applyOptionsFor } from '../apply/prepare-write.js';
import type { WatchReadiness } from '../cluster/cache.js';
import { forbiddenReason, mayRead } from '../cluster/permissions.js';
import type { ClusterReconcile, DiffContext } from '../context.js';
import { hasExpired, noteSuccess } from '../health/notes.js';
import type { HealthSubject } from '../health/release-health.js';
import type { MappedRender } from '../render/render.js';
import { withStableValues } from '../render/unstable-values.js';
import type { DriftResult } from '../state.js';
import { confirmByDryRun, diffContextFor, driftResultOf } from './drift.js';

/** What the comparison has found out about one object. */
export interface Compared {
  finding: Finding;
  /** The live object, if there is one whose health counts. */
  subject?: HealthSubject;
  /** Why its state is unknown. */
  error?: string;
  warning?: ApplicationCondition;
  /** What the inventory should learn about it. */
  entry?: Entry;
  /** Its render differs each time. */
  unstable?: boolean;
}

export const unknown = (ref: Ref, error: string): Compared => ({ finding: { ref, wave: 0, state: 'unknown' }, error });

/** An object whose CRD is still there has not gone just because discovery omits its kind. */
function crdExists({ liveObjects, store: { inventory } }: ClusterReconcile, { id, definedBy }: SyncObject): boolean {
  const crdId = `apiextensions.k8s.io/CustomResourceDefinition:/${definedBy}`;
  const crd = inventory.get(crdId);
  return Boolean(inventory.get(id)?.uid !== undefined && crd && liveObjects.watched({ id: crdId, ...crd }));
}

function ofUnservedKind(reconcile: ClusterReconcile, object: SyncObject, answer: KindAnswer | undefined): Compared {
  const { ref, wave, definedBy, manifest } = object;
  reconcile.requeueAfter(reconcile.timings.degradedAfter / 6);
  const options = reconcile.store.application.spec.syncPolicy?.syncOptions ?? [];
  const expected = definedBy !== undefined || enabled('SkipDryRunOnMissingResource', options, manifest);
  if (answer?.kind === 'absent' && expected && !crdExists(reconcile, object))
    return { finding: { ref, wave, state: 'missing' } };
  const cause = answer?.kind === 'unknown' ? answer.cause : 'the cluster does not serve it';
  return unknown(ref, `kind ${kindKey(ref)} is unknown: ${cause}`);
}

/** What is to be said of an object that cannot be read. Undefined if it can. */
function unreadable(
  reconcile: ClusterReconcile,
  object: SyncObject,
  answers: KindAnswers,
): Compared | 'pending' | undefined {
  const { ref, wave, id } = object;
  const answer = answers.get(kindKey(ref));
  if (answer?.kind !== 'served' || !isMapped(object)) return ofUnservedKind(reconcile, object, answer);
  const confined = reconcile.clusterCache.confinement(ref);
  if (confined !== undefined) return unknown(ref, confined);
  const visible = mayRead(reconcile, object);
  const readiness: WatchReadiness =
    visible || reconcile.store.inventory.get(id)?.uid ? reconcile.liveObjects.readiness(object) : { kind: 'ready' };
  if (readiness.kind !== 'ready') return readiness.kind === 'pending' ? 'pending' : unknown(ref, readiness.cause);
  if (visible) return undefined;
  // It reads the same whether or not it exists, and a sync says why it cannot be applied.
  const message = forbiddenReason(reconcile, ref);
  const warning = message === undefined ? undefined : { type: INVALID_SPEC, message };
  return { finding: { ref, wave, state: 'missing' }, warning };
}

function missing(diff: DiffContext, object: SyncObject): Compared {
  const { ref, wave, manifest } = object;
  if (hasExpired(diff, object)) return { finding: { ref, wave, state: 'synced', health: EXPIRED } };
  const unavailable = countsForHealth(manifest) ? unavailability(manifest, ref) : undefined;
  return { finding: { ref, wave, state: 'missing', unavailable } };
}

function sharingWarning(ref: Ref, application: string): ApplicationCondition {
  const message = `${nameOf(ref)} is also part of application ${application.slice(application.indexOf('/') + 1)}`;
  return { type: 'SharedResourceWarning', message };
}

/** Whether an object's tracking marks are acceptable. One that we applied and another then marked is not fought over. */
function reviewMarks(
  reconcile: ClusterReconcile,
  object: MappedObject,
  live: Manifest,
): Pick<Compared, 'warning' | 'entry'> & { marked: boolean } {
  const { id, ref, resource } = object;
  const { uid } = live.metadata;
  const owner = ownerOf(live, reconcile.tracking);
  const entry = reconcile.store.inventory.get(id);
  const recorded = entry !== undefined && entry.uid === uid;
  const ours = recorded || owner === reconcile.tracking.instance;
  const shared = reconcile.clusterCache.ownership.otherDeclaring(id, reconcile.key);
  const other = shared ?? (ours ? undefined : owner);
  const warning = other === undefined ? undefined : sharingWarning(ref, other);
  // Argo CD puts no marks on a CRD.
  if (owner === undefined) return { warning, marked: ref.kind === 'CustomResourceDefinition' };
  const marked = ours || shared !== undefined;
  const { declared } = applyOptionsFor(reconcile, id);
  const current = recorded && entry.ref.version === ref.version && entry.declared === declared && !entry.movingTo;
  return { warning, marked, entry: marked && !current ? { ref, resource, uid, declared } : undefined };
}

/** A failed dry run must not hold back the sync of a `certain` change, which may be the very one that mends it. */
function present(reconcile: ClusterReconcile, object: MappedObject, drift: DriftResult, certain: boolean): Compared {
  const { id, ref, wave, manifest, again } = object;
  const { state, cause, live } = drift;
  const { marked, warning, entry } = reviewMarks(reconcile, object, live);
  noteSuccess(reconcile, object, live);
  const unstable = Boolean(again ?? drift.unstable?.length);
  if (state === 'needsDryRun' && cause !== undefined && !certain)
    return { ...unknown(ref, cause), warning, entry, unstable };
  const finding: Finding = { ref, wave, state: state === 'synced' && marked ? 'synced' : 'modified' };
  return { finding, subject: { id, live, manifest }, warning, entry, unstable };
}

/** Undefined while a watch has yet to list. */
export async function compareDeclared(
  reconcile: ClusterReconcile,
  desired: MappedRender,
  revisions: string[],
): Promise<Compared[] | undefined> {
  const { liveObjects, appState, store } = reconcile;
  const diff = diffContextFor(reconcile, isApplied(store.application, revisions), desired.syncObjects);
  const { objects } = await withStableValues(reconcile, desired.syncObjects, diff.applied);
  const problems = objects.map((object) => unreadable(reconcile, object, desired.answers));
  if (problems.includes('pending')) return undefined;

  const readable = objects.filter((_, index) => !problems[index]).filter(isMapped);
  await liveObjects.load(readable);
  const absent: Compared[] = [];
  const found = new Map<MappedObject, DriftResult>();
  for (const object of readable) {
    const live = liveObjects.get(object);
    if (live) found.set(object, driftResultOf(diff, object, live));
    else absent.push(missing(diff, object));
    if (live && !liveObjects.watched(object)) appState.polled = true;
  }

  // Midway through a sync differences are expected, and not worth a dry run each.
  const drifts = [...(appState.isSyncing ? found : await confirmByDryRun(diff, found))];
  const certain = drifts.some(([, { state }]) => state === 'modified');
  return [
    ...problems.filter((problem) => typeof problem === 'object'),
    ...absent,
    ...drifts.map(([object, drift]) => present(reconcile, object, drift, certain)),
  ];
}
