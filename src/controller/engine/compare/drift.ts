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
import type { Target, Targets } from '../../../sync/objects.js';
import { isPassing, safeMessage } from '../../../sync/refusal.js';
import { withMarksOf } from '../../../sync/tracking.js';
import { applyOptionsFor, prepareWrite } from '../apply/prepare-write.js';
import { applyManifest } from '../apply/write.js';
import { PARALLEL, type Place } from '../cluster/live-objects.js';
import type { ClusterPass, Pass } from '../context.js';

/** Once one difference is certain, no more than this many others are worth a dry run. */
const BATCH = 64;

export type Placed = Target & Place;

export function isPlaced(target: Target): target is Placed {
  return target.resource !== undefined;
}

/** Whether a live object matches a manifest. */
export interface Verdict {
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

export interface Judging {
  rules: IgnoreDifference[];
  rulesKey: string;
  /** The cluster was last synced from the very inputs of this render. */
  applied: boolean;
  targets: Targets | undefined;
}

export function judgingFor({ application, config }: Pass, applied: boolean, targets: Targets | undefined): Judging {
  const rules = [...config.ignoreDifferences, ...(application.spec.ignoreDifferences ?? [])];
  return { rules, rulesKey: canonical(rules), applied, targets };
}

/** An object without what changes by itself. */
export function contentOf({ status, metadata, ...rest }: Manifest): Manifest {
  const { managedFields, resourceVersion, generation, ...kept } = metadata;
  return { ...rest, metadata: kept };
}

/** The server's answer to an apply is, by definition, what the manifest means. */
export function noteApplied(pass: Pass, { id, manifest }: Target, live: Manifest, { rulesKey }: Judging): void {
  const known = pass.memory.verdicts.get(id);
  pass.memory.verdicts.set(id, { manifest, live, rules: rulesKey, state: 'synced', unstable: known?.unstable });
  pass.memory.declared.set(id, declaredIn(manifest));
}

/** The manifest, with its unstable fields as they are in the cluster. */
export function steadied({ ref, manifest }: Target, live: Manifest | undefined, unstable: string[] = []): Manifest {
  if (unstable.length === 0) return manifest;
  return respectingIgnored(manifest, live, [{ group: ref.group, kind: ref.kind, jsonPointers: unstable }]);
}

function hasMatched({ matched, state, unstable }: Verdict): boolean {
  return matched || (state === 'synced' && !unstable?.length);
}

function seemsToDiffer(
  pass: ClusterPass,
  { id, manifest }: Target,
  live: Manifest,
  { rules, applied }: Judging,
): boolean {
  const options = { ...applyOptionsFor(pass, id), spared: ignoredIn(live, rules) };
  const plan = planApply(withMarksOf(live, manifest, pass.tracking), live, options);
  if (plan.stubborn.length > 0) return true;
  // A rule may name a Secret's key as the manifest writes it.
  const { stringData } = manifest;
  const wanted = stringData && rules.length > 0 ? withMarksOf(live, manifest, pass.tracking) : plan.manifest;
  const sides = withoutIgnored(wanted, removePaths(live, plan.endangered), rules);
  return driftOf(sides.manifest, sides.live, { unchanged: applied ? undefined : false }).length > 0;
}

/** Judges without a request. */
export function verdictOn(pass: ClusterPass, target: Target, live: Manifest, judging: Judging): Verdict {
  const { manifest } = target;
  const known = pass.memory.verdicts.get(target.id);
  const comparable = known?.rules === judging.rulesKey;
  const sameManifest = comparable && (known.manifest === manifest || sameJson(known.manifest, manifest));
  const sameLive = comparable && (known.live === live || sameJson(contentOf(known.live), contentOf(live)));
  if (sameManifest && sameLive) return Object.assign(known, { manifest, live });

  // The object has stood still while its manifest moved, so there is nothing to explain away.
  const certain = sameLive && known.state === 'synced' && !judging.applied;
  const state = !seemsToDiffer(pass, target, live, judging) ? 'synced' : certain ? 'modified' : 'suspect';
  const matched = sameManifest && hasMatched(known);
  const verdict: Verdict = { manifest, live, rules: judging.rulesKey, state, matched };
  pass.memory.verdicts.set(target.id, verdict);
  return verdict;
}

/** Whether an apply would change the object, by a dry run. */
async function wouldChange(pass: ClusterPass, target: Placed, verdict: Verdict, judging: Judging): Promise<boolean> {
  const { live, unstable } = verdict;
  const write = prepareWrite(pass, target, { targets: judging.targets, dryRun: true });
  const manifest = withMarksOf(live, steadied(target, live, unstable), pass.tracking);
  const sides = withoutIgnored(await applyManifest(write, manifest, live), live, judging.rules);
  return !sameJson(contentOf(sides.manifest), contentOf(sides.live));
}

/** Fields that differ although we still own them: they are as we applied them, so it is the render that moved. */
function unstableIn(pass: ClusterPass, { manifest, live }: Verdict): string[] {
  const wanted = withMarksOf(live, manifest, pass.tracking);
  const taken = new Set(driftOf(wanted, live, { unchanged: true }));
  return driftOf(wanted, live).filter((path) => !taken.has(path));
}

async function settle(pass: ClusterPass, target: Placed, verdict: Verdict, judging: Judging): Promise<void> {
  try {
    let changes = await wouldChange(pass, target, verdict, judging);
    const unstable = changes && judging.applied && !verdict.matched ? unstableIn(pass, verdict) : [];
    if (unstable.length > 0) changes = await wouldChange(pass, target, Object.assign(verdict, { unstable }), judging);
    verdict.state = changes ? 'modified' : 'synced';
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    verdict.cause = clip(
      `the dry run of ${nameOf(target.ref)} failed: ${safeMessage(target.manifest, messageOf(error), target.confidential)}`,
    );
    if (isPassing(error)) {
      pass.link.reach.doubt();
      pass.later(5000);
    } else {
      // A sync may well succeed, once its earlier waves have run, and if not it fails with the same words.
      verdict.state = 'modified';
    }
  }
}

/** Settles suspects by dry runs, until all are settled, the server fails, or the rest no longer matter. */
export async function settleSuspects(pass: ClusterPass, all: [Placed, Verdict][], judging: Judging): Promise<void> {
  const suspects = all.filter(([, { state }]) => state === 'suspect');
  let certain = all.some(([, { state }]) => state === 'modified');
  for (let start = 0; start < suspects.length; start += BATCH) {
    if (certain && suspects.length > BATCH && !judging.applied) return;
    const batch = suspects.slice(start, start + BATCH);
    await mapLimit(batch, PARALLEL, ([target, verdict]) => settle(pass, target, verdict, judging));
    if (batch.some(([, { state }]) => state === 'suspect')) return;
    certain ||= batch.some(([, { state }]) => state === 'modified');
  }
}
