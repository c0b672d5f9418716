import type { IgnoreDifference } from '../../../api/application.js';
import type { Manifest } from '../../../api/object.js';
import { ApiError } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { removePaths } from '../../../lib/field-paths.js';
import { canonical, clip, messageOf, sameJson } from '../../../lib/json.js';
import { declaredIn } from '../../../sync/apply/declared.js';
import { planApply } from '../../../sync/apply/plan.js';
import { driftOf } from '../../../sync/drift.js';
import { nameOf } from '../../../sync/identity.js';
import { ignoredIn, respectingIgnored, withoutIgnored } from '../../../sync/ignore.js';
import type { SyncObject, SyncObjects } from '../../../sync/objects.js';
import { isTransient, safeMessage } from '../../../sync/refusal.js';
import { withMarksOf } from '../../../sync/tracking.js';
import { applyOptionsFor, prepareWrite } from '../apply/prepare-write.js';
import { applyManifest } from '../apply/write.js';
import { PARALLEL, type ObjectLocation } from '../cluster/live-objects.js';
import type { AppReconcile, ClusterReconcile } from '../context.js';

/** Once one difference is certain, no more than this many others are worth a dry run. */
const BATCH = 64;

export type MappedObject = SyncObject & ObjectLocation;

export function isMapped(object: SyncObject): object is MappedObject {
  return object.resource !== undefined;
}

/** Whether a live object matches a manifest. */
export interface DriftResult {
  manifest: Manifest;
  live: Manifest;
  rules: string;
  /** A suspect looks different, which a webhook or a default may explain. Only a dry run can tell. */
  state: 'synced' | 'suspect' | 'modified';
  /** Why its dry run failed. */
  cause?: string;
  /** Fields that render differently from the same inputs, as a random password does. They are left as they are. */
  unstable?: string[];
  /** This very manifest has matched the cluster in full, so a difference now is not the render's doing. */
  matched?: boolean;
}

export interface DiffOptions {
  rules: IgnoreDifference[];
  rulesKey: string;
  /** The cluster was last synced from the very inputs of this render. */
  applied: boolean;
  syncObjects: SyncObjects | undefined;
}

export function diffOptionsFor(
  { application, config }: AppReconcile,
  applied: boolean,
  syncObjects: SyncObjects | undefined,
): DiffOptions {
  const rules = [...config.ignoreDifferences, ...(application.spec.ignoreDifferences ?? [])];
  return { rules, rulesKey: canonical(rules), applied, syncObjects };
}

/** An object without what changes by itself. */
export function contentOf({ status, metadata, ...rest }: Manifest): Manifest {
  const { managedFields, resourceVersion, generation, ...kept } = metadata;
  return { ...rest, metadata: kept };
}

/** The server's answer to an apply is, by definition, what the manifest means. */
export function noteApplied(
  reconcile: AppReconcile,
  { id, manifest }: SyncObject,
  live: Manifest,
  { rulesKey }: DiffOptions,
): void {
  const known = reconcile.appState.drift.get(id);
  reconcile.appState.drift.set(id, { manifest, live, rules: rulesKey, state: 'synced', unstable: known?.unstable });
  reconcile.appState.declared.set(id, declaredIn(manifest));
}

/** The manifest, with its unstable fields as they are in the cluster. */
export function keepUnstableFields(
  { ref, manifest }: SyncObject,
  live: Manifest | undefined,
  unstable: string[] = [],
): Manifest {
  if (unstable.length === 0) return manifest;
  return respectingIgnored(manifest, live, [{ group: ref.group, kind: ref.kind, jsonPointers: unstable }]);
}

function hasMatched({ matched, state, unstable }: DriftResult): boolean {
  return matched || (state === 'synced' && !unstable?.length);
}

function seemsToDiffer(
  reconcile: ClusterReconcile,
  { id, manifest }: SyncObject,
  live: Manifest,
  { rules, applied }: DiffOptions,
): boolean {
  const options = { ...applyOptionsFor(reconcile, id), spared: ignoredIn(live, rules) };
  const plan = planApply(withMarksOf(live, manifest, reconcile.tracking), live, options);
  if (plan.stubborn.length > 0) return true;
  // A rule may name a Secret's key as the manifest writes it.
  const { stringData } = manifest;
  const wanted = stringData && rules.length > 0 ? withMarksOf(live, manifest, reconcile.tracking) : plan.manifest;
  const sides = withoutIgnored(wanted, removePaths(live, plan.endangered), rules);
  return driftOf(sides.manifest, sides.live, { unchanged: applied ? undefined : false }).length > 0;
}

/** Judges without a request. */
export function driftResultOf(
  reconcile: ClusterReconcile,
  object: SyncObject,
  live: Manifest,
  diffOptions: DiffOptions,
): DriftResult {
  const { manifest } = object;
  const known = reconcile.appState.drift.get(object.id);
  const comparable = known?.rules === diffOptions.rulesKey;
  const sameManifest = comparable && (known.manifest === manifest || sameJson(known.manifest, manifest));
  const sameLive = comparable && (known.live === live || sameJson(contentOf(known.live), contentOf(live)));
  if (sameManifest && sameLive) return Object.assign(known, { manifest, live });

  // The object has stood still while its manifest moved, so there is nothing to explain away.
  const certain = sameLive && known.state === 'synced' && !diffOptions.applied;
  const state = !seemsToDiffer(reconcile, object, live, diffOptions) ? 'synced' : certain ? 'modified' : 'suspect';
  const matched = sameManifest && hasMatched(known);
  const drift: DriftResult = { manifest, live, rules: diffOptions.rulesKey, state, matched };
  reconcile.appState.drift.set(object.id, drift);
  return drift;
}

/** Whether an apply would change the object, by a dry run. */
async function wouldChange(
  reconcile: ClusterReconcile,
  object: MappedObject,
  drift: DriftResult,
  diffOptions: DiffOptions,
): Promise<boolean> {
  const { live, unstable } = drift;
  const write = prepareWrite(reconcile, object, { syncObjects: diffOptions.syncObjects, dryRun: true });
  const manifest = withMarksOf(live, keepUnstableFields(object, live, unstable), reconcile.tracking);
  const sides = withoutIgnored(await applyManifest(write, manifest, live), live, diffOptions.rules);
  return !sameJson(contentOf(sides.manifest), contentOf(sides.live));
}

/** Fields that differ although we still own them: they are as we applied them, so it is the render that moved. */
function unstableIn(reconcile: ClusterReconcile, { manifest, live }: DriftResult): string[] {
  const wanted = withMarksOf(live, manifest, reconcile.tracking);
  const taken = new Set(driftOf(wanted, live, { unchanged: true }));
  return driftOf(wanted, live).filter((path) => !taken.has(path));
}

async function dryRunOne(
  reconcile: ClusterReconcile,
  object: MappedObject,
  drift: DriftResult,
  diffOptions: DiffOptions,
): Promise<void> {
  try {
    let changes = await wouldChange(reconcile, object, drift, diffOptions);
    const unstable = changes && diffOptions.applied && !drift.matched ? unstableIn(reconcile, drift) : [];
    if (unstable.length > 0)
      changes = await wouldChange(reconcile, object, Object.assign(drift, { unstable }), diffOptions);
    drift.state = changes ? 'modified' : 'synced';
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    drift.cause = clip(
      `the dry run of ${nameOf(object.ref)} failed: ${safeMessage(object.manifest, messageOf(error), object.confidential)}`,
    );
    if (isTransient(error)) {
      reconcile.clusterCache.probe.check();
      reconcile.requeueAfter(5000);
    } else {
      // A sync may well succeed, once its earlier waves have run, and if not it fails with the same words.
      drift.state = 'modified';
    }
  }
}

/** Settles suspects by dry runs, until all are settled, the server fails, or the rest no longer matter. */
export async function confirmByDryRun(
  reconcile: ClusterReconcile,
  all: [MappedObject, DriftResult][],
  diffOptions: DiffOptions,
): Promise<void> {
  const suspects = all.filter(([, { state }]) => state === 'suspect');
  let certain = all.some(([, { state }]) => state === 'modified');
  for (let start = 0; start < suspects.length; start += BATCH) {
    if (certain && suspects.length > BATCH && !diffOptions.applied) return;
    const batch = suspects.slice(start, start + BATCH);
    await mapLimit(batch, PARALLEL, ([object, drift]) => dryRunOne(reconcile, object, drift, diffOptions));
    if (batch.some(([, { state }]) => state === 'suspect')) return;
    certain ||= batch.some(([, { state }]) => state === 'modified');
  }
}
