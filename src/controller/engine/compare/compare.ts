import { HEALTH_WARNING, type ApplicationCondition } from '../../../api/application-status.js';
import type { Manifest } from '../../../api/object.js';
import { someOf } from '../../../lib/lists.js';
import { isApplied } from '../../../sync/automation.js';
import type { Comparison, Finding } from '../../../sync/comparison.js';
import { INVALID_SPEC } from '../../../sync/conditions.js';
import { countsForHealth, unavailability } from '../../../sync/health/availability.js';
import { EXPIRED } from '../../../sync/health/release.js';
import { waveOf } from '../../../sync/hooks.js';
import { nameOf } from '../../../sync/identity.js';
import { revised, type Entry } from '../../../sync/inventory.js';
import { kindKey, type SyncObject, type SyncObjects } from '../../../sync/objects.js';
import { enabled, ignoresExtraneous, unsupportedCompareOptions } from '../../../sync/options.js';
import { keptFor, pruneOf, type Removal } from '../../../sync/removal.js';
import { ownerOf } from '../../../sync/tracking.js';
import { applyOptionsFor } from '../apply/prepare-write.js';
import { forbiddenReason, mayRead } from '../cluster/permissions.js';
import type { ClusterReconcile } from '../context.js';
import { assessHealth } from '../health/health.js';
import { dropStrayNotes, hasExpired, noteSuccess } from '../health/notes.js';
import type { HealthSubject } from '../health/release-health.js';
import { findPruneCandidates, type LiveLeftover } from '../prune/candidates.js';
import type { MappedRender } from '../render/render.js';
import { withStableValues } from '../render/unstable-values.js';
import {
  confirmByDryRun,
  diffOptionsFor,
  driftResultOf,
  isMapped,
  type DiffOptions,
  type DriftResult,
  type MappedObject,
} from './drift.js';

/** The cluster, set against a render. */
export interface ClusterComparison extends Comparison {
  warnings: ApplicationCondition[];
  /** The live object behind each finding that has one. */
  subjects: Map<Finding, HealthSubject>;
  /** What the inventory should learn. */
  changes: [string, Entry | undefined][];
  /** A watch has yet to list, so nothing can be said. */
  pending: boolean;
}

function emptySurvey(): ClusterComparison {
  return { findings: [], errors: [], warnings: [], subjects: new Map(), changes: [], pending: false };
}

function add(comparison: ClusterComparison, finding: Finding, subject?: HealthSubject): void {
  comparison.findings.push(finding);
  if (subject) comparison.subjects.set(finding, subject);
}

function addMissing(
  reconcile: ClusterReconcile,
  comparison: ClusterComparison,
  object: SyncObject,
  { applied }: DiffOptions,
): void {
  const { ref, wave, manifest } = object;
  if (hasExpired(reconcile, object, applied)) return add(comparison, { ref, wave, state: 'synced', health: EXPIRED });
  const unavailable = countsForHealth(manifest) ? unavailability(manifest, ref) : undefined;
  add(comparison, { ref, wave, state: 'missing', unavailable });
}

function addUnknown(comparison: ClusterComparison, { ref }: Pick<SyncObject, 'ref'>, cause: string): void {
  add(comparison, { ref, wave: 0, state: 'unknown' });
  if (comparison.errors.length < 3 && !comparison.errors.includes(cause)) comparison.errors.push(cause);
}

function isReadable(reconcile: ClusterReconcile, object: MappedObject, comparison: ClusterComparison): boolean {
  const { ref, wave, id } = object;
  const confined = reconcile.clusterCache.confinement(ref);
  if (confined !== undefined) {
    addUnknown(comparison, object, confined);
    return false;
  }
  const visible = mayRead(reconcile, object);
  const readiness = visible || reconcile.inventory.get(id)?.uid ? reconcile.liveObjects.readiness(object) : undefined;
  if (readiness?.kind === 'pending') comparison.pending = true;
  else if (readiness?.kind === 'unknown') addUnknown(comparison, object, readiness.cause);
  else if (visible) return true;
  else {
    // It reads the same whether or not it exists, and a sync says why it cannot be applied.
    add(comparison, { ref, wave, state: 'missing' });
    const message = forbiddenReason(reconcile, ref);
    if (message !== undefined) comparison.warnings.push({ type: INVALID_SPEC, message });
  }
  return false;
}

/** The declared objects that can be read. The others are entered as missing or unknown. */
function readable(
  reconcile: ClusterReconcile,
  { syncObjects, answers }: MappedRender,
  comparison: ClusterComparison,
): MappedObject[] {
  const options = reconcile.application.spec.syncPolicy?.syncOptions ?? [];
  return syncObjects.objects.filter((object): object is MappedObject => {
    const { ref, wave, id } = object;
    const answer = answers.get(kindKey(ref));
    if (answer?.kind === 'served' && isMapped(object)) {
      return isReadable(reconcile, object, comparison);
    }
    reconcile.requeueAfter(reconcile.timings.degradedAfter / 6);
    const expected = object.definedBy !== undefined || enabled('SkipDryRunOnMissingResource', options, object.manifest);
    const cause = answer?.kind === 'unknown' ? answer.cause : 'the cluster does not serve it';
    if (answer?.kind === 'absent' && expected && !crdExists(reconcile, object, id))
      add(comparison, { ref, wave, state: 'missing' });
    else addUnknown(comparison, object, `kind ${kindKey(ref)} is unknown: ${cause}`);
    return false;
  });
}

/** An object whose CRD is still there has not gone just because discovery omits its kind. */
function crdExists(
  { inventory, liveObjects: objects }: ClusterReconcile,
  { definedBy }: SyncObject,
  id: string,
): boolean {
  const crdId = `apiextensions.k8s.io/CustomResourceDefinition:/${definedBy}`;
  const crd = inventory.get(crdId);
  return (
    inventory.get(id)?.uid !== undefined && crd !== undefined && objects.watched({ id: crdId, ...crd }) !== undefined
  );
}

function warnOfSharing(comparison: ClusterComparison, { ref }: SyncObject, application: string): void {
  const message = `${nameOf(ref)} is also part of application ${application.slice(application.indexOf('/') + 1)}`;
  comparison.warnings.push({ type: 'SharedResourceWarning', message });
}

/** Whether an object's marks are acceptable. One that we applied and another then marked is not fought over. */
function reviewMarks(
  reconcile: ClusterReconcile,
  object: MappedObject,
  live: Manifest,
  comparison: ClusterComparison,
): boolean {
  const { id, ref, resource } = object;
  const { uid } = live.metadata;
  const owner = ownerOf(live, reconcile.tracking);
  const entry = reconcile.inventory.get(id);
  const recorded = entry !== undefined && entry.uid === uid;
  const ours = owner === reconcile.tracking.instance;
  const shared = reconcile.clusterCache.ownership.otherDeclaring(id, reconcile.key);
  const rival = shared ?? (ours || recorded ? undefined : owner);
  if (rival !== undefined) warnOfSharing(comparison, object, rival);
  // Argo CD puts no marks on a CRD.
  if (owner === undefined) return ref.kind === 'CustomResourceDefinition';
  const known = ours || recorded || shared !== undefined;
  const { declared } = applyOptionsFor(reconcile, id);
  const current = recorded && entry.ref.version === ref.version && entry.declared === declared && !entry.movingTo;
  if (known && !current) comparison.changes.push([id, { ref, resource, uid, declared }]);
  return known;
}

async function surveyDeclared(
  reconcile: ClusterReconcile,
  desired: MappedRender,
  revisions: string[],
  comparison: ClusterComparison,
): Promise<void> {
  const { liveObjects: objects, appState } = reconcile;
  const diffOptions = diffOptionsFor(reconcile, isApplied(reconcile.application, revisions), desired.syncObjects);
  const locations = readable(
    reconcile,
    { ...desired, syncObjects: await withStableValues(reconcile, desired.syncObjects, diffOptions.applied) },
    comparison,
  );
  if (comparison.pending) return;
  await objects.load(locations);
  const judged: [MappedObject, DriftResult][] = [];
  for (const object of locations) {
    const live = objects.get(object);
    if (live) judged.push([object, driftResultOf(reconcile, object, live, diffOptions)]);
    else addMissing(reconcile, comparison, object, diffOptions);
    if (live && !objects.watched(object)) appState.polled = true;
  }
  // Midway through a sync differences are expected, and not worth a dry run each.
  if (!appState.attempt || appState.attempt.cleaned) await confirmByDryRun(reconcile, judged, diffOptions);
  // A failed dry run must not hold back the sync of a certain change, which may be the very one that mends it.
  const certain = judged.some(([, { state }]) => state === 'modified');
  for (const [object, { state, cause, live }] of judged) {
    const marked = reviewMarks(reconcile, object, live, comparison);
    noteSuccess(reconcile, object, live);
    if (state === 'suspect' && cause !== undefined && !certain) addUnknown(comparison, object, cause);
    else
      add(
        comparison,
        { ref: object.ref, wave: object.wave, state: state === 'synced' && marked ? 'synced' : 'modified' },
        { id: object.id, live, manifest: object.manifest },
      );
  }
  const unstable = judged
    .filter(([object, drift]) => object.again ?? drift.unstable?.length)
    .map(([{ ref }]) => nameOf(ref));
  if (unstable.length === 0) return;
  const message = `The same inputs render ${someOf(unstable)} differently each time, as with a random value, so the live values are kept`;
  comparison.warnings.push({ type: 'UnstableRenderWarning', message });
}

function removalOf(reconcile: ClusterReconcile, found: LiveLeftover, syncObjects: SyncObjects): Removal {
  const why = forbiddenReason(reconcile, found.ref) ?? reconcile.appState.objections?.get(found.id);
  if (why !== undefined) return { kind: 'keep', why };
  return (
    keptFor(found.entry.movingTo) ??
    pruneOf(found, reconcile.application.spec.syncPolicy?.syncOptions ?? [], syncObjects)
  );
}

/** Without a render, the inventory's objects still have a health. */
async function surveyRemains(
  reconcile: ClusterReconcile,
  syncObjects: SyncObjects | undefined,
  comparison: ClusterComparison,
): Promise<void> {
  const candidates = await findPruneCandidates(reconcile, syncObjects);
  comparison.pending ||= candidates.pending;
  for (const { entry, cause } of candidates.unknown) addUnknown(comparison, entry, cause);
  if (candidates.unknown.length > 0) reconcile.requeueAfter(reconcile.timings.degradedAfter / 6);
  for (const found of candidates.leftovers) {
    const { ref, live } = found;
    const leftover = syncObjects && {
      state: 'leftover' as const,
      removal: removalOf(reconcile, found, syncObjects),
      tolerated: ignoresExtraneous(live) || found.entry.movingTo !== undefined,
    };
    add(comparison, { ref, wave: waveOf(live), state: 'unknown', ...leftover }, { id: found.id, live });
  }
  if (syncObjects) for (const id of candidates.dropped) comparison.changes.push([id, undefined]);
}

async function addHealth(reconcile: ClusterReconcile, comparison: ClusterComparison): Promise<void> {
  const judged = [...comparison.subjects];
  const outcomes = await assessHealth(reconcile, [...comparison.subjects.values()]);
  for (const [index, [finding, { live }]] of judged.entries()) {
    const { health } = outcomes[index] ?? {};
    finding.health = health;
    if (health && health.status !== 'Healthy' && finding.state !== 'leftover')
      finding.unavailable = unavailability(live, finding.ref);
  }
  for (const message of new Set(outcomes.flatMap(({ warning }) => warning ?? []))) {
    comparison.warnings.push({ type: HEALTH_WARNING, message });
  }
}

/** Compares the cluster with a render, or with none if `desired` is the reason why there is none. */
export async function compareObjects(
  reconcile: ClusterReconcile,
  desired: MappedRender | string,
  revisions: string[],
): Promise<ClusterComparison> {
  const comparison = emptySurvey();
  const options = unsupportedCompareOptions(reconcile.application).map(
    (text) => `Compare option "${text}" has no effect`,
  );
  for (const message of [...options, ...reconcile.config.warnings])
    comparison.warnings.push({ type: 'UnsupportedWarning', message });
  if (typeof desired === 'string') {
    comparison.errors.push(desired);
  } else {
    comparison.errors.push(...desired.syncObjects.problems.slice(0, 3));
    comparison.warnings.push(...desired.warnings, ...desired.syncObjects.warnings);
    await surveyDeclared(reconcile, desired, revisions, comparison);
  }
  await surveyRemains(reconcile, typeof desired === 'string' ? undefined : desired.syncObjects, comparison);
  if (comparison.pending) return comparison;
  await addHealth(reconcile, comparison);
  // While a sync runs, entries that it has recorded and not yet applied must stay.
  if (!reconcile.appState.attempt || reconcile.appState.attempt.cleaned) {
    reconcile.inventory = revised(reconcile.inventory, comparison.changes);
    if (typeof desired !== 'string') dropStrayNotes(reconcile, desired.syncObjects);
  }
  reconcile.appState.compared = true;
  return comparison;
}
