import type { Manifest } from '../../../api/object.js';
import { ApiError } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { removePaths } from '../../../lib/field-paths.js';
import { canonical, clip, sameJson } from '../../../lib/json.js';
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
import type { AppReconcile, ClusterReconcile, DiffContext } from '../context.js';
import type { DriftResult } from '../state.js';

/** Once one difference is certain, no more than this many others are worth a dry run. */
const BATCH = 64;

export function diffContextFor(reconcile: ClusterReconcile, applied: boolean, syncObjects?: SyncObjects): DiffContext {
  const { config, store } = reconcile;
  const ignoreRules = [...config.ignoreDifferences, ...(store.application.spec.ignoreDifferences ?? [])];
  return { ...reconcile, ignoreRules, rulesKey: canonical(ignoreRules), applied, syncObjects };
}

/** An object without what changes by itself. */
export function contentOf({ status, metadata, ...rest }: Manifest): Manifest {
  const { managedFields, resourceVersion, generation, ...kept } = metadata;
  return { ...rest, metadata: kept };
}

/** The server's answer to an apply is, by definition, what the manifest means. */
export function noteApplied({ appState, rulesKey }: DiffContext, { id, manifest }: SyncObject, live: Manifest): void {
  const known = appState.drift.get(id);
  appState.drift.set(id, { manifest, live, rules: rulesKey, state: 'synced', unstable: known?.unstable });
  appState.declared.set(id, declaredIn(manifest));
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

export function seemsToDiffer(diff: DiffContext, { id, manifest }: SyncObject, live: Manifest): boolean {
  const { ignoreRules: rules, applied } = diff;
  const options = { ...applyOptionsFor(diff, id), spared: ignoredIn(live, rules) };
  const plan = planApply(withMarksOf(live, manifest, diff.tracking), live, options);
  if (plan.stubborn.length > 0) return true;
  // A rule may name a Secret's key as the manifest writes it.
  const { stringData } = manifest;
  const wanted = stringData && rules.length > 0 ? withMarksOf(live, manifest, diff.tracking) : plan.manifest;
  const sides = withoutIgnored(wanted, removePaths(live, plan.endangered), rules);
  return driftOf(sides.manifest, sides.live, { unchanged: applied ? undefined : false }).length > 0;
}

function remember({ appState }: AppReconcile, { id }: SyncObject, drift: DriftResult): DriftResult {
  appState.drift.set(id, drift);
  return drift;
}

/** What can be told without a request. */
export function driftResultOf(diff: DiffContext, object: SyncObject, live: Manifest): DriftResult {
  const { manifest } = object;
  const known = diff.appState.drift.get(object.id);
  const comparable = known?.rules === diff.rulesKey;
  const sameManifest = comparable && (known.manifest === manifest || sameJson(known.manifest, manifest));
  const sameLive = comparable && (known.live === live || sameJson(contentOf(known.live), contentOf(live)));
  if (sameManifest && sameLive) return remember(diff, object, { ...known, manifest, live });

  // The object has stood still while its manifest moved, so there is nothing to explain away.
  const certain = sameLive && known.state === 'synced' && !diff.applied;
  const state = !seemsToDiffer(diff, object, live) ? 'synced' : certain ? 'modified' : 'needsDryRun';
  const matched = sameManifest && hasMatched(known);
  return remember(diff, object, { manifest, live, rules: diff.rulesKey, state, matched });
}

/** Whether an apply would change the object, by a dry run. */
async function wouldChange(diff: DiffContext, object: MappedObject, drift: DriftResult): Promise<boolean> {
  const { live, unstable } = drift;
  const write = prepareWrite(diff, object, { dryRun: true });
  const manifest = withMarksOf(live, keepUnstableFields(object, live, unstable), diff.tracking);
  const sides = withoutIgnored(await applyManifest(write, manifest, live), live, diff.ignoreRules);
  return !sameJson(contentOf(sides.manifest), contentOf(sides.live));
}

/** Fields that differ although we still own them: they are as we applied them, so it is the render that moved. */
function unstableIn(diff: DiffContext, { manifest, live }: DriftResult): string[] {
  const wanted = withMarksOf(live, manifest, diff.tracking);
  const taken = new Set(driftOf(wanted, live, { unchanged: true }));
  return driftOf(wanted, live).filter((path) => !taken.has(path));
}

async function dryRunOne(diff: DiffContext, object: MappedObject, found: DriftResult): Promise<DriftResult> {
  let drift = found;
  try {
    if (!(await wouldChange(diff, object, drift))) return { ...drift, state: 'synced' };
    const unstable = diff.applied && !drift.matched && !object.reissued ? unstableIn(diff, drift) : [];
    if (unstable.length === 0) return { ...drift, state: 'modified' };
    drift = { ...drift, unstable };
    return { ...drift, state: (await wouldChange(diff, object, drift)) ? 'modified' : 'synced' };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const refusal = safeMessage(object.manifest, error.message, object.confidential);
    const cause = clip(`the dry run of ${nameOf(object.ref)} failed: ${refusal}`);
    // A sync may well succeed, once its earlier waves have run, and if not it fails with the same words.
    if (!isTransient(error)) return { ...drift, cause, state: 'modified' };
    diff.clusterCache.probe.check();
    diff.requeueAfter(5000);
    return { ...drift, cause };
  }
}

/** Settles what needs a dry run, until all is settled, the server fails, or the rest no longer matters. */
export async function confirmByDryRun(
  diff: DiffContext,
  found: ReadonlyMap<MappedObject, DriftResult>,
): Promise<ReadonlyMap<MappedObject, DriftResult>> {
  const unsure = [...found].filter(([, { state }]) => state === 'needsDryRun');
  if (unsure.length === 0) return found;
  const settled = new Map(found);
  let certain = [...found.values()].some(({ state }) => state === 'modified');
  for (let start = 0; start < unsure.length; start += BATCH) {
    if (certain && unsure.length > BATCH && !diff.applied) break;
    const states = await mapLimit(unsure.slice(start, start + BATCH), PARALLEL, async ([object, before]) => {
      const drift = remember(diff, object, await dryRunOne(diff, object, before));
      settled.set(object, drift);
      return drift.state;
    });
    if (states.includes('needsDryRun')) break;
    certain ||= states.includes('modified');
  }
  return settled;
}
