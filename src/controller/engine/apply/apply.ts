import type { Manifest } from '../../../api/object.js';
import { ApiError, hasStatus } from '../../../kube/api.js';
import { CRD_KIND, groupKindOf, holdsData, nameOf } from '../../../sync/identity.js';
import { ignoredIn, respectingIgnored } from '../../../sync/ignore.js';
import type { MappedObject } from '../../../sync/objects.js';
import { isSelfHeal } from '../../../sync/operation-state.js';
import { enabled } from '../../../sync/options.js';
import { isOverQuota, isTransient, safeMessage } from '../../../sync/refusal.js';
import { DONE, type ActionResult } from '../../../sync/sequence.js';
import { runOf, withRun } from '../../../sync/tracking.js';
import { keepUnstableFields, noteApplied } from '../compare/drift.js';
import { hasExpired, noteSynced } from '../health/notes.js';
import { withFailureEntry, type ObjectResult, type SyncContext } from '../operation/context.js';
import { makeRoom } from './make-room.js';
import { prepareWrite } from './prepare-write.js';
import { isForced, needsNoWrite } from './unchanged.js';
import { applyManifest, refusalInPlaceOf, replaceObject, type Write } from './write.js';

/** How long a CRD's new schema may take to reach the API server's own handlers. */
const CRD_SETTLING = 5000;

/** The manifest to send, given the live object. */
export function manifestFor(sync: SyncContext, object: MappedObject, live: Manifest | undefined): Manifest {
  const { attempt, appState, ignoreRules } = sync;
  const unstable = isSelfHeal(attempt.operation) ? appState.drift.get(object.id)?.unstable : [];
  const manifest = keepUnstableFields(object, live, unstable);
  return enabled('RespectIgnoreDifferences', attempt.options)
    ? respectingIgnored(manifest, live, ignoreRules)
    : manifest;
}

/** The live object, as fresh as the way of writing it needs. A plain ConfigMap or Secret is not read at all. */
export async function liveFor(sync: SyncContext, object: MappedObject): Promise<Manifest | undefined> {
  const { liveObjects, attempt } = sync;
  if (enabled('RespectIgnoreDifferences', attempt.options) && sync.ignoreRules.length > 0)
    return liveObjects.read(object);
  const plain = ['/ConfigMap', '/Secret'].includes(groupKindOf(object.ref)) && !isForced(sync, object);
  return liveObjects.watched(object) ?? (plain ? liveObjects.get(object) : await liveObjects.read(object));
}

/** A write of an object by this operation. */
export function writeFor(sync: SyncContext, object: MappedObject, live: Manifest | undefined, dryRun = false): Write {
  const { attempt, ignoreRules } = sync;
  const spared =
    live && enabled('RespectIgnoreDifferences', attempt.options) ? ignoredIn(live, ignoreRules) : undefined;
  return { ...prepareWrite(sync, object, { dryRun, syncOptions: attempt.options }), spared };
}

/** Whether the server refuses to change an object, which says nothing yet about a new one. */
export function isRefusedChange(error: unknown): error is ApiError {
  return hasStatus(error, 400, 403, 422) && !isTransient(error);
}

/** Deletes an object and makes it anew, if the server would take the new one. Undefined while the old has yet to go. */
async function recreate(
  sync: SyncContext,
  object: MappedObject,
  manifest: Manifest,
  old: Manifest | undefined,
): Promise<Manifest | undefined> {
  if (old?.metadata.deletionTimestamp) return undefined;
  const write = writeFor(sync, object, undefined);
  const refusal = old && (await refusalInPlaceOf(write, manifest, old));
  if (refusal && !isOverQuota(refusal)) throw refusal;
  const free = !old || (await sync.liveObjects.remove(sync.writer, object, old));
  return free ? applyManifest(write, manifest, undefined) : undefined;
}

/** Undefined while an object that is in the way has yet to go. */
async function write(
  sync: SyncContext,
  object: MappedObject,
  live: Manifest | undefined,
): Promise<Manifest | undefined> {
  const { attempt, liveObjects } = sync;
  const manifest = manifestFor(sync, object, live);
  if (enabled('Replace', attempt.options, manifest)) {
    if (!isForced(sync, object)) return replaceObject(writeFor(sync, object, live), manifest);
    // Made anew by every sync, but only once by each: the mark survives a restart.
    const present = await liveObjects.read(object);
    return runOf(present) === attempt.id ? present : recreate(sync, object, withRun(manifest, attempt.id), present);
  }
  try {
    return await applyManifest(writeFor(sync, object, live), manifest, live);
  } catch (error) {
    const wasHook = runOf(live)?.startsWith(`${attempt.id}/`) && !holdsData(object.ref);
    if (!live || !isRefusedChange(error) || !(wasHook || isForced(sync, object))) throw error;
    return recreate(sync, object, manifest, await liveObjects.read(object));
  }
}

/** The result of a refusal: a wait if it is transient, else a failure. Any other error is thrown again. */
export function refused(sync: SyncContext, object: MappedObject, error: unknown, doing: string): ActionResult {
  if (!(error instanceof ApiError)) throw error;
  const { attempt, clock, clusterCache } = sync;
  const cause = safeMessage(object.manifest, error.message, object.confidential);
  const unserved = error.status === 404 && /could not find the requested resource|page not found/.test(error.message);
  const settling =
    object.definedBy !== undefined && clock.now() - attempt.crdWrittenAt < CRD_SETTLING && hasStatus(error, 400, 422);
  if (!unserved && !settling && !isTransient(error)) {
    return { kind: 'fail', message: `${nameOf(object.ref)} ${doing}: ${cause}` };
  }
  if (unserved) clusterCache.discovery.invalidate();
  else if (error.status !== 409) clusterCache.probe.check();
  sync.requeueAfter(Math.min(100 * 2 ** attempt.faults, 10_000));
  return { kind: 'wait', message: `Waiting: ${nameOf(object.ref)} ${doing}: ${cause}` };
}

/** Takes in an object that a write returned. */
export async function noteWritten(
  sync: SyncContext,
  object: MappedObject,
  before: Manifest | undefined,
  written: Manifest,
): Promise<void> {
  const { attempt, liveObjects, clusterCache, clock } = sync;
  await noteSynced(sync, object, before, written);
  liveObjects.observe(object, written);
  attempt.movedAt = clock.now();
  if (groupKindOf(object.ref) !== CRD_KIND) return;
  attempt.crdWrittenAt = clock.now();
  clusterCache.discovery.invalidate();
}

/** Applies one object that is no hook. */
export async function applyObject(sync: SyncContext, object: MappedObject): Promise<ObjectResult> {
  try {
    // A hook may have changed or deleted it a moment ago, and the watch need not have said so yet.
    if (sync.attempt.hooks.length > 0 && needsNoWrite(sync, object)) await sync.liveObjects.read(object);
    const present = sync.liveObjects.watched(object);
    // A sync that is to make it anew has forgotten its success by now.
    if (!present && hasExpired(sync, object)) return DONE;
    if (present && needsNoWrite(sync, object)) {
      await noteSynced(sync, object, present, present);
      noteApplied(sync, object, present);
      return DONE;
    }
    const live = await liveFor(sync, object);
    sync.liveObjects.willWrite(object);
    const written = await write(sync, object, live);
    if (!written || written.metadata.deletionTimestamp) {
      sync.requeueAfter(1000);
      return { kind: 'wait', message: `Waiting for the old ${nameOf(object.ref)} to be deleted` };
    }
    await noteWritten(sync, object, live, written);
    noteApplied(sync, object, written);
    sync.metrics.objects.inc({ action: 'applied' });
    return { ...DONE, entry: { syncPhase: 'Sync', status: 'Synced' } };
  } catch (error) {
    const room = isRefusedChange(error) && (await makeRoom(sync, object, writeFor(sync, object, undefined), error));
    return withFailureEntry(room || refused(sync, object, error, 'cannot be applied'));
  }
}
