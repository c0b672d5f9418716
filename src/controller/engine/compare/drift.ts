import type { IgnoreDifference } from '../../../api/application-spec.js';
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
import type { MappedObject, SyncObject, SyncObjects } from '../../../sync/objects.js';
import { isTransient, safeMessage } from '../../../sync/refusal.js';
import { withMarksOf } from '../../../sync/tracking.js';
import { applyOptionsFor, prepareWrite } from '../apply/prepare-write.js';
import { applyManifest } from '../apply/write.js';
import { PARALLEL } from '../cluster/live-objects.js';
import type { AppReconcile, ClusterReconcile } from '../context.js';
import type { DriftResult } from '../state.js';

/** Once one difference is certain, no more than this many others are worth a dry run. */
const BATCH = 64;

export interface DiffOptions {
  rules: IgnoreDifference[];
  rulesKey: string;
  /** The cluster was last synced from the very inputs of this render. */
  applied: boolean;
  syncObjects: SyncObjects | undefined;
}

export function diffOptionsFor(
  { config, store: { application } }: AppReconcile,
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

function remember({ appState }: AppReconcile, { id }: SyncObject, drift: DriftResult): DriftResult {
  appState.drift.set(id, drift);
  return drift;
}

/** What can be told without a request. */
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
  if (sameManifest && sameLive) return remember(reconcile, object, { ...known, manifest, live });

  // The object has stood still while its manifest moved, so there is nothing to explain away.
  const certain = sameLive && known.state === 'synced' && !diffOptions.applied;
  const state = !seemsToDiffer(reconcile, object, live, diffOptions) ? 'synced' : certain ? 'modified' : 'needsDryRun';
  const matched = sameManifest && hasMatched(known);
  return remember(reconcile, object, { manifest, live, rules: diffOptions.rulesKey, state, matched });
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
  found: DriftResult,
  diffOptions: DiffOptions,
): Promise<DriftResult> {
  let drift = found;
  try {
    if (!(await wouldChange(reconcile, object, drift, diffOptions))) return { ...drift, state: 'synced' };
    const unstable = diffOptions.applied && !drift.matched ? unstableIn(reconcile, drift) : [];
    if (unstable.length === 0) return { ...drift, state: 'modified' };
    drift = { ...drift, unstable };
    return { ...drift, state: (await wouldChange(reconcile, object, drift, diffOptions)) ? 'modified' : 'synced' };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const cause = clip(
      `the dry run of ${nameOf(object.ref)} failed: ${safeMessage(object.manifest, messageOf(error), object.confidential)}`,
    );
    // A sync may well succeed, once its earlier waves have run, and if not it fails with the same words.
    if (!isTransient(error)) return { ...drift, cause, state: 'modified' };
    reconcile.clusterCache.probe.check();
    reconcile.requeueAfter(5000);
    return { ...drift, cause };
  }
}

/** Settles what needs a dry run, until all is settled, the server fails, or the rest no longer matters. */
export async function confirmByDryRun(
  reconcile: ClusterReconcile,
  found: ReadonlyMap<MappedObject, DriftResult>,
  diffOptions: DiffOptions,
): Promise<ReadonlyMap<MappedObject, DriftResult>> {
  const unsure = [...found].filter(([, { state }]) => state === 'needsDryRun');
  if (unsure.length === 0) return found;
  const settled = new Map(found);
  let certain = [...found.values()].some(({ state }) => state === 'modified');
  for (let start = 0; start < unsure.length; start += BATCH) {
    if (certain && unsure.length > BATCH && !diffOptions.applied) break;
    const states = await mapLimit(unsure.slice(start, start + BATCH), PARALLEL, async ([object, before]) => {
      const drift = remember(reconcile, object, await dryRunOne(reconcile, object, before, diffOptions));
      settled.set(object, drift);
      return drift.state;
    });
    if (states.includes('needsDryRun')) break;
    certain ||= states.includes('modified');
  }
  return settled;
}
