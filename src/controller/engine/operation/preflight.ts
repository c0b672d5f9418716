import { operationIdOf } from '../../../api/application.js';
import type { OperationState } from '../../../api/application-status.js';
import { apiVersionOf, type Manifest } from '../../../api/object.js';
import { NAMESPACES } from '../../../api/resources.js';
import { ApiError, hasStatus } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { someOf } from '../../../lib/lists.js';
import { EMPTY_RENDER } from '../../../sync/automation.js';
import { idOf, nameOf } from '../../../sync/identity.js';
import { including } from '../../../sync/inventory.js';
import { kindKey, type Target, type Targets } from '../../../sync/objects.js';
import { isFullSync, isSelfHeal } from '../../../sync/operation-state.js';
import { enabled, option } from '../../../sync/options.js';
import { condemns, isPassing } from '../../../sync/refusal.js';
import { keyOfInstance, ownerOf } from '../../../sync/tracking.js';
import type { Step } from '../../../sync/waves.js';
import { isForced, isRefusedChange, isUnchanged, liveFor, manifestFor, refused, writeFor } from '../apply/apply.js';
import { applyManifest, refusalInPlaceOf, replaceObject } from '../apply/write.js';
import { PARALLEL } from '../cluster/live-objects.js';
import { mayRead, prohibition } from '../cluster/permissions.js';
import { isPlaced, type Placed } from '../compare/drift.js';
import { forgetSuccesses } from '../health/notes.js';
import { doubtAbout, isDoomed, prunable } from '../prune/prune.js';
import { DONE, PER_PASS, type Advance } from './attempt.js';
import { obstacleAmong, type Work } from './context.js';

/** Under `Validate=false`, this many new objects of a kind and namespace show the rights to create the rest. */
const UNVALIDATED_SAMPLE = 100;

const fail = (message: string): Advance => ({ kind: 'fail', message });

/** A render that has turned empty is more often a mistake than a wish, and only a person's sync may act on it. */
function isSuspiciouslyEmpty({ run, application, inventory }: Work, { objects }: Targets): boolean {
  const { operation } = run;
  const unattended = operationIdOf(operation) !== undefined || operation.initiatedBy?.automated === true;
  return (
    unattended && objects.length === 0 && inventory.size > 0 && !application.spec.syncPolicy?.automated?.allowEmpty
  );
}

/** A kind may be absent for now if this sync defines it, or if the object says that something else will. */
function mayComeLater({ run, answers }: Work, target: Target): boolean {
  if (answers.get(kindKey(target.ref))?.kind !== 'absent') return false;
  return target.definedBy !== undefined || enabled('SkipDryRunOnMissingResource', run.options, target.manifest);
}

async function sharedAmong(work: Work, objects: Placed[]): Promise<string[]> {
  const { link, tracking, key } = work;
  await work.objects.load(objects);
  return objects.flatMap((target) => {
    const live = work.objects.get(target);
    const owner = live && ownerOf(live, tracking);
    if (owner === undefined || owner === tracking.instance) return [];
    // One that has let the object go has left only its mark behind.
    const abandoned =
      link.users.has(keyOfInstance(owner, work.context.namespace)) && !link.claims.otherDeclaring(target.id, key);
    return abandoned ? [] : [`${nameOf(target.ref)} belongs to application ${owner}`];
  });
}

/** Whether a refused dry run may be explained by something that the sync itself will change first. */
function isExcused({ run }: Work, error: ApiError, preceded: boolean): boolean {
  // The webhook's own server may be what this sync repairs.
  if (isPassing(error)) return /failed calling webhook/.test(error.message) && !run.operation.sync?.dryRun;
  return !condemns(error) && (preceded || !run.operation.sync?.dryRun || error.status === 404);
}

/** Throws the refusal that the real write would meet. A PreSync hook may delete an object that cannot change. */
async function tryWriting(work: Work, target: Placed, preceded: boolean): Promise<void> {
  const seen = await liveFor(work, target);
  const manifest = manifestFor(work, target, seen);
  const write = writeFor(work, target, seen, true);
  const replaced = enabled('Replace', work.run.options, manifest) && !isForced(work, target);
  try {
    await (replaced ? replaceObject(write, manifest) : applyManifest(write, manifest, seen));
  } catch (error) {
    const mayBeNew = isForced(work, target) || target.hookTypes.length > 0 || (preceded && hasStatus(error, 422));
    const old = mayBeNew && isRefusedChange(error) ? await work.objects.read(target) : undefined;
    if (!old) throw error;
    const refusal = await refusalInPlaceOf(write, manifest, old);
    if (refusal) throw refusal;
  }
}

async function dryRun(work: Work, target: Placed, preceded: boolean): Promise<Advance> {
  const { run } = work;
  try {
    // The schema that a custom resource will meet is not there yet.
    if (target.definedBy === undefined && !isUnchanged(work, target)) await tryWriting(work, target, preceded);
    return DONE;
  } catch (error) {
    if (error instanceof ApiError && isExcused(work, error, preceded)) return DONE;
    const advance = refused(work, target, error, 'fails its dry run');
    if (advance.kind === 'fail') run.record(target.ref, 'Sync', { status: 'SyncFailed', message: advance.message });
    return advance;
  }
}

function worthTrying({ run, inventory }: Work, targets: Placed[]): Placed[] {
  const counts = new Map<string, number>();
  return targets.filter(({ id, ref, manifest }) => {
    if (inventory.has(id) || option('Validate', run.options, manifest) !== 'false') return true;
    const group = `${kindKey(ref)} ${ref.namespace}`;
    const count = (counts.get(group) ?? 0) + 1;
    counts.set(group, count);
    return count <= UNVALIDATED_SAMPLE;
  });
}

async function dryRunAll(work: Work, targets: Placed[], preceded: boolean): Promise<Advance> {
  const { run } = work;
  const { handled } = run.work;
  const due = targets.filter(({ id }) => !handled.has(id));
  const advances = await mapLimit(due.slice(0, PER_PASS), PARALLEL, async (target) => {
    const advance = await dryRun(work, target, preceded);
    if (advance.kind === 'done') handled.add(target.id);
    return advance;
  });
  const blocked = advances.find(({ kind }) => kind === 'fail') ?? advances.find(({ kind }) => kind !== 'done');
  run.faults = blocked ? run.faults + 1 : 0;
  if (blocked) return blocked;
  run.movedAt = work.clock.now();
  return due.length > PER_PASS
    ? { kind: 'more', message: `Checked ${handled.size} of ${targets.length} objects` }
    : DONE;
}

/** `CreateNamespace=true`. The namespace is not the application's: it is never tracked, pruned or deleted. */
async function ensureNamespace(work: Work, targets: Targets, state: OperationState): Promise<Advance> {
  const { run, tracking, link, writer } = work;
  const name = tracking.namespace;
  const ref = { group: '', version: 'v1', kind: 'Namespace', namespace: '', name };
  if (!enabled('CreateNamespace', run.options) || name === '' || targets.declared.has(idOf(ref))) return DONE;
  const metadata = state.syncResult?.managedNamespaceMetadata;
  // A manager of its own, so that applications which share the namespace leave each other's metadata alone.
  const fieldManager = `fleetstep:${tracking.instance}`.slice(0, 128);
  const live = await link.api.get(NAMESPACES, { name }).catch((error: unknown) => {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  });
  const managed =
    metadata !== undefined || live?.metadata.managedFields?.some(({ manager }) => manager === fieldManager);
  if (live && !managed) return DONE;
  const forbidden = prohibition(work, ref);
  if (forbidden !== undefined) return fail(forbidden);
  const namespace: Manifest = { apiVersion: apiVersionOf(ref), kind: ref.kind, metadata: { name, ...metadata } };
  await writer.apply(NAMESPACES, namespace, { fieldManager, dryRun: run.operation.sync?.dryRun });
  return DONE;
}

/** What can be told without asking the cluster to try. */
async function review(work: Work, targets: Targets, all: Target[]): Promise<Advance> {
  if (targets.problems.length > 0) return fail(`The render cannot be applied: ${someOf(targets.problems)}`);
  if (isSuspiciouslyEmpty(work, targets)) return fail(EMPTY_RENDER);
  const forbidden = all.filter(isPlaced).flatMap(({ ref }) => prohibition(work, ref) ?? []);
  if (forbidden.length > 0) return fail(someOf([...new Set(forbidden)]));
  const present = all.filter((target) => !mayComeLater(work, target));
  const obstacle = obstacleAmong(work, present) ?? doubtAbout(work, await prunable(work));
  if (obstacle || !enabled('FailOnSharedResource', work.run.options)) return obstacle ?? DONE;
  const shared = await sharedAmong(
    work,
    present.filter(isPlaced).filter((target) => target.hookTypes.length === 0 && mayRead(work, target)),
  );
  return shared.length > 0 ? fail(`FailOnSharedResource is set, and ${someOf(shared)}`) : DONE;
}

/** For a dry run that has passed: what a real one would do. */
async function foretell(work: Work, all: Target[]): Promise<void> {
  const { run } = work;
  const message = 'Dry run';
  for (const { ref, hookTypes } of all)
    if (hookTypes.length === 0) run.record(ref, 'Sync', { status: 'Synced', message });
  for (const found of (await prunable(work)).leftovers) {
    run.record(found.ref, 'Sync', {
      status: isDoomed(work, found) ? 'Pruned' : 'PruneSkipped',
      message,
    });
  }
}

/** The first step of a sync. Whatever it finds, nothing has been applied or pruned. */
export async function advanceCheck(
  work: Work,
  targets: Targets,
  steps: Step[],
  state: OperationState,
): Promise<Advance> {
  const { run } = work;
  const all = [...new Map(steps.flatMap((step) => step.targets).map((target) => [target.id, target])).values()];
  const reviewed = run.work.handled.size === 0 ? await review(work, targets, all) : DONE;
  if (reviewed.kind !== 'done') return reviewed;

  const real = !run.operation.sync?.dryRun;
  const preceded = steps.some(({ stage }) => stage === 'PreSync');
  // The apply of a lone object is its own dry run.
  const lone = real && all.length === 1 && ![...work.inventory.keys()].some((id) => !targets.declared.has(id));
  const served = all.filter(isPlaced).filter(({ ref }) => work.answers.get(kindKey(ref))?.kind === 'served');
  const tried = lone ? DONE : await dryRunAll(work, real ? worthTrying(work, served) : served, preceded);
  if (tried.kind !== 'done') return tried;
  if (real && !isSelfHeal(run.operation) && !enabled('ApplyOutOfSyncOnly', run.options)) forgetSuccesses(work, all);
  if (isFullSync(run.operation)) work.memory.objections = undefined;
  if (real) work.inventory = including(work.inventory, all);
  else await foretell(work, all);
  await work.checkpoint();
  return ensureNamespace(work, targets, state);
}
