import { operationIdOf } from '../../../api/application.js';
import { apiVersionOf, type Manifest } from '../../../api/object.js';
import { NAMESPACES } from '../../../api/resources.js';
import { ApiError, hasStatus } from '../../../kube/api.js';
import { sameVersion } from '../../../kube/store.js';
import { someOf } from '../../../lib/lists.js';
import { EMPTY_RENDER } from '../../../sync/automation.js';
import { idOf, nameOf } from '../../../sync/identity.js';
import { including } from '../../../sync/inventory.js';
import {
  isHook,
  isMapped,
  kindKey,
  type MappedObject,
  type SyncObject,
  type SyncObjects,
} from '../../../sync/objects.js';
import { isFullSync, isRunning, isSelfHeal, isUnattended } from '../../../sync/operation-state.js';
import { enabled, option } from '../../../sync/options.js';
import { isPermanentRejection, isTransient } from '../../../sync/refusal.js';
import { DONE, type ActionResult } from '../../../sync/sequence.js';
import { keyOfInstance, ownerOf } from '../../../sync/tracking.js';
import type { Wave } from '../../../sync/waves.js';
import { isRefusedChange, liveFor, manifestFor, refused, writeFor } from '../apply/apply.js';
import { isForced, isUnchanged, needsNoWrite } from '../apply/unchanged.js';
import { applyManifest, refusalInPlaceOf, replaceObject } from '../apply/write.js';
import { PARALLEL } from '../cluster/live-objects.js';
import { forbiddenReason, mayRead } from '../cluster/permissions.js';
import { forgetSuccesses, mayNeedNote } from '../health/notes.js';
import { prunable, waitIfUnknown, willBeDeleted } from '../prune/prune.js';
import { portionOf, syncResultOf } from './attempt.js';
import {
  blockerAmong,
  forEachObject,
  withFailureEntry,
  worstOf,
  type ObjectResult,
  type SyncContext,
} from './context.js';

/** Under `Validate=false`, this many new objects of a kind and namespace show the rights to create the rest. */
const UNVALIDATED_SAMPLE = 100;

const fail = (message: string): ActionResult => ({ kind: 'fail', message });

/** A render that has turned empty is more often a mistake than a wish, and only a person's sync may act on it. */
function isSuspiciouslyEmpty(
  { attempt, store: { application, inventory } }: SyncContext,
  { objects }: SyncObjects,
): boolean {
  return (
    isUnattended(attempt.operation) &&
    objects.length === 0 &&
    inventory.size > 0 &&
    !application.spec.syncPolicy?.automated?.allowEmpty
  );
}

/** A kind may be absent for now if this sync defines it, or if the object says that something else will. */
function mayComeLater({ attempt, answers }: SyncContext, object: SyncObject): boolean {
  if (answers.get(kindKey(object.ref))?.kind !== 'absent') return false;
  return object.definedBy !== undefined || enabled('SkipDryRunOnMissingResource', attempt.options, object.manifest);
}

async function sharedAmong(sync: SyncContext, objects: MappedObject[]): Promise<string[]> {
  const { clusterCache, tracking, key } = sync;
  await sync.liveObjects.load(objects);
  return objects.flatMap((object) => {
    const live = sync.liveObjects.get(object);
    const owner = live && ownerOf(live, tracking);
    if (owner === undefined || owner === tracking.instance) return [];
    // One that has let the object go has left only its mark behind.
    const abandoned =
      clusterCache.users.has(keyOfInstance(owner, sync.context.namespace)) &&
      !clusterCache.ownership.otherDeclaring(object.id, key);
    return abandoned ? [] : [`${nameOf(object.ref)} belongs to application ${owner}`];
  });
}

/** Whether a refused dry run may be explained by something that the sync itself will change first. */
function isIgnorableDryRunError({ attempt }: SyncContext, error: ApiError, preceded: boolean): boolean {
  // The webhook's own server may be what this sync repairs.
  if (isTransient(error)) return /failed calling webhook/.test(error.message) && !attempt.operation.sync?.dryRun;
  return !isPermanentRejection(error) && (preceded || !attempt.operation.sync?.dryRun || error.status === 404);
}

/** Throws the refusal that the real write would meet. A PreSync hook may delete an object that cannot change. */
async function tryWriting(sync: SyncContext, object: MappedObject, preceded: boolean): Promise<void> {
  const seen = await liveFor(sync, object);
  const manifest = manifestFor(sync, object, seen);
  const write = writeFor(sync, object, seen, true);
  const replaced = enabled('Replace', sync.attempt.options, manifest) && !isForced(sync, object);
  try {
    await (replaced ? replaceObject(write, manifest) : applyManifest(write, manifest, seen));
  } catch (error) {
    const mayBeNew = isForced(sync, object) || object.hookTypes.length > 0 || (preceded && hasStatus(error, 422));
    const old = mayBeNew && isRefusedChange(error) ? await sync.liveObjects.read(object) : undefined;
    if (!old) throw error;
    const refusal = await refusalInPlaceOf(write, manifest, old);
    if (refusal) throw refusal;
  }
}

async function dryRun(sync: SyncContext, object: MappedObject, preceded: boolean): Promise<ObjectResult> {
  try {
    // The schema that a custom resource will meet is not there yet.
    if (object.definedBy === undefined && !isUnchanged(sync, object)) await tryWriting(sync, object, preceded);
    return DONE;
  } catch (error) {
    if (error instanceof ApiError && isIgnorableDryRunError(sync, error, preceded)) return DONE;
    return withFailureEntry(refused(sync, object, error, 'fails its dry run'));
  }
}

function worthTrying({ attempt, answers, store: { inventory } }: SyncContext, changing: SyncObject[]): MappedObject[] {
  const served = changing.filter(isMapped).filter(({ ref }) => answers.get(kindKey(ref))?.kind === 'served');
  if (attempt.operation.sync?.dryRun) return served;
  const counts = new Map<string, number>();
  return served.filter(({ id, ref, manifest }) => {
    if (inventory.has(id) || option('Validate', attempt.options, manifest) !== 'false') return true;
    const group = `${kindKey(ref)} ${ref.namespace}`;
    const count = (counts.get(group) ?? 0) + 1;
    counts.set(group, count);
    return count <= UNVALIDATED_SAMPLE;
  });
}

async function dryRunAll(
  sync: SyncContext,
  syncObjects: MappedObject[],
  waves: readonly Wave[],
): Promise<ActionResult> {
  const { attempt } = sync;
  const preceded = waves.some(({ stage }) => stage === 'PreSync');
  const { handled } = attempt.waveState;
  const due = syncObjects.filter(({ id }) => !handled.has(id));
  const portion = portionOf(due);
  const results = await forEachObject(sync, portion, (object) => dryRun(sync, object, preceded));
  const blocked = worstOf(sync, results);
  if (blocked) return blocked;
  attempt.movedAt = sync.clock.now();
  return due.length > portion.length
    ? { kind: 'more', message: `Checked ${handled.size} of ${syncObjects.length} objects` }
    : DONE;
}

/** `CreateNamespace=true`. The namespace is not the application's: it is never tracked, pruned or deleted. */
async function ensureNamespace(sync: SyncContext, syncObjects: SyncObjects): Promise<ActionResult> {
  const { attempt, tracking, clusterCache, writer } = sync;
  const name = tracking.namespace;
  const ref = { group: '', version: 'v1', kind: 'Namespace', namespace: '', name };
  if (!enabled('CreateNamespace', attempt.options) || name === '' || syncObjects.declared.has(idOf(ref))) return DONE;
  const metadata = syncResultOf(attempt).managedNamespaceMetadata;
  // A manager of its own, so that applications which share the namespace leave each other's metadata alone.
  const fieldManager = `fleetstep:${tracking.instance}`.slice(0, 128);
  const live = await clusterCache.api.get(NAMESPACES, { name }).catch((error: unknown) => {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  });
  const managed =
    metadata !== undefined || live?.metadata.managedFields?.some(({ manager }) => manager === fieldManager);
  if (live && !managed) return DONE;
  const forbidden = forbiddenReason(sync, ref);
  if (forbidden !== undefined) return fail(forbidden);
  const namespace: Manifest = { apiVersion: apiVersionOf(ref), kind: ref.kind, metadata: { name, ...metadata } };
  await writer.apply(NAMESPACES, namespace, { fieldManager, dryRun: attempt.operation.sync?.dryRun });
  return DONE;
}

/** What can be told without asking the cluster to try. */
async function review(sync: SyncContext, syncObjects: SyncObjects, all: SyncObject[]): Promise<ActionResult> {
  if (syncObjects.problems.length > 0) return fail(`The render cannot be applied: ${someOf(syncObjects.problems)}`);
  if (isSuspiciouslyEmpty(sync, syncObjects)) return fail(EMPTY_RENDER);
  const forbidden = all.filter(isMapped).flatMap(({ ref }) => forbiddenReason(sync, ref) ?? []);
  if (forbidden.length > 0) return fail(someOf([...new Set(forbidden)]));
  const present = all.filter((object) => !mayComeLater(sync, object));
  const blocker = blockerAmong(sync, present) ?? waitIfUnknown(sync, await prunable(sync));
  if (blocker || !enabled('FailOnSharedResource', sync.attempt.options)) return blocker ?? DONE;
  const readable = present.filter(isMapped).filter((object) => object.hookTypes.length === 0 && mayRead(sync, object));
  const shared = await sharedAmong(sync, readable);
  return shared.length > 0 ? fail(`FailOnSharedResource is set, and ${someOf(shared)}`) : DONE;
}

/** For a real sync that has passed. */
function takeOn(sync: SyncContext, all: SyncObject[]): void {
  const { attempt, store } = sync;
  if (!isSelfHeal(attempt.operation) && !enabled('ApplyOutOfSyncOnly', attempt.options)) forgetSuccesses(sync, all);
  store.inventory = including(store.inventory, all);
}

/** For a dry run that has passed: what a real one would do. */
async function recordDryRun(sync: SyncContext, all: SyncObject[]): Promise<void> {
  const { attempt } = sync;
  const message = 'Dry run';
  for (const { ref, hookTypes } of all)
    if (hookTypes.length === 0) attempt.record(ref, 'Sync', { status: 'Synced', message });
  for (const found of (await prunable(sync)).leftovers) {
    const status = willBeDeleted(sync, found) ? 'Pruned' : 'PruneSkipped';
    attempt.record(found.ref, 'Sync', { status, message });
  }
}

/**
 * A rollout's sync that only changes a few existing objects is over before anyone could read that it runs, and a restart
 * can begin it again. So its start is not stored, provided that its operation still stands: the set controller, which
 * could withdraw it, writes through this process's own cache unless replicas share the work.
 */
function needsNoRecord(sync: SyncContext, changing: SyncObject[]): boolean {
  const { attempt, appState, context, store, key } = sync;
  if (operationIdOf(attempt.operation) === undefined || context.ownedShards || changing.length > PARALLEL) return false;
  if (store.hasUnsavedEntries || appState.notes.changed || isRunning(store.application.status?.operationState))
    return false;
  if (!sameVersion(context.applications.get(key), store.application)) return false;
  return changing.every((object) => {
    const live = isMapped(object) && !isHook(object) && !isForced(sync, object) && sync.liveObjects.watched(object);
    return live && !mayNeedNote(sync, live);
  });
}

/** The first action of a sync. Whatever it finds, nothing has been applied or pruned. */
export async function preflight(
  sync: SyncContext,
  syncObjects: SyncObjects,
  waves: readonly Wave[],
): Promise<ActionResult> {
  const { attempt } = sync;
  const all = [...new Map(waves.flatMap((wave) => wave.objects).map((object) => [object.id, object])).values()];
  const reviewed = attempt.waveState.handled.size === 0 ? await review(sync, syncObjects, all) : DONE;
  if (reviewed.kind !== 'done') return reviewed;

  const real = !attempt.operation.sync?.dryRun;
  const changing = all.filter((object) => !real || !isMapped(object) || isHook(object) || !needsNoWrite(sync, object));
  const onlyApplies = real && [...sync.store.inventory.keys()].every((id) => syncObjects.declared.has(id));
  // The apply of the only object that changes is its own dry run.
  const lone = onlyApplies && changing.length === 1 && (all.length === 1 || !changing.some(isHook));
  const tried = lone ? DONE : await dryRunAll(sync, worthTrying(sync, changing), waves);
  if (tried.kind !== 'done') return tried;
  if (isFullSync(attempt.operation)) sync.appState.objections = undefined;
  if (real) takeOn(sync, all);
  else await recordDryRun(sync, all);
  attempt.unrecorded = onlyApplies && needsNoRecord(sync, changing);
  if (!attempt.unrecorded) await sync.checkpoint();
  return ensureNamespace(sync, syncObjects);
}
