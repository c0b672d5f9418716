import type { Manifest } from '../../../api/object.js';
import { ApiError, hasStatus } from '../../../kube/api.js';
import { CRD_KIND, groupKindOf, holdsData, nameOf } from '../../../sync/identity.js';
import { ignoredIn, respectingIgnored } from '../../../sync/ignore.js';
import { isSelfHeal } from '../../../sync/operation-state.js';
import { enabled } from '../../../sync/options.js';
import { isOverQuota, isPassing, safeMessage } from '../../../sync/refusal.js';
import { ownerOf, runOf, withRun } from '../../../sync/tracking.js';
import { noteApplied, steadied, verdictOn, type Placed } from '../compare/drift.js';
import { hasExpired, noteSynced } from '../health/notes.js';
import { DONE, type Advance } from '../operation/attempt.js';
import type { Work } from '../operation/context.js';
import { makeRoom } from './make-room.js';
import { prepareWrite } from './prepare-write.js';
import { applyManifest, refusalInPlaceOf, replaceObject, type Write } from './write.js';

/** How long a CRD's new schema may take to reach the API server's own handlers. */
const CRD_SETTLING = 5000;

export function isForced({ run }: Work, { ref, manifest }: Placed): boolean {
  const { apply, hook } = run.operation.sync?.syncStrategy ?? {};
  const wholesale = apply?.force || hook?.force || enabled('Force', run.options);
  return enabled('Force', [], manifest) || (wholesale === true && !holdsData(ref));
}

/** Whether the watch shows the object as ours and as its manifest says. */
export function isUnchanged(work: Work, target: Placed): boolean {
  const live = work.objects.watched(target);
  if (!live || live.metadata.deletionTimestamp || ownerOf(live, work.tracking) !== work.tracking.instance) return false;
  return verdictOn(work, target, live, work.judging).state === 'synced';
}

/** The manifest to send, given the live object. */
export function manifestFor(work: Work, target: Placed, live: Manifest | undefined): Manifest {
  const { run, memory, judging } = work;
  const manifest = steadied(target, live, isSelfHeal(run.operation) ? memory.verdicts.get(target.id)?.unstable : []);
  return enabled('RespectIgnoreDifferences', run.options) ? respectingIgnored(manifest, live, judging.rules) : manifest;
}

/** The live object, as fresh as the way of writing it needs. A plain ConfigMap or Secret is not read at all. */
export async function liveFor(work: Work, target: Placed): Promise<Manifest | undefined> {
  const { objects, run } = work;
  if (enabled('RespectIgnoreDifferences', run.options) && work.judging.rules.length > 0) return objects.read(target);
  const plain = ['/ConfigMap', '/Secret'].includes(groupKindOf(target.ref)) && !isForced(work, target);
  return objects.watched(target) ?? (plain ? objects.get(target) : await objects.read(target));
}

/** A write of an object by this operation. */
export function writeFor(work: Work, target: Placed, live: Manifest | undefined, dryRun = false): Write {
  const { run, targets, judging } = work;
  const spared = live && enabled('RespectIgnoreDifferences', run.options) ? ignoredIn(live, judging.rules) : undefined;
  return { ...prepareWrite(work, target, { targets, syncOptions: run.options, dryRun }), spared };
}

/** Whether the server refuses to change an object, which says nothing yet about a new one. */
export function isRefusedChange(error: unknown): error is ApiError {
  return hasStatus(error, 400, 403, 422) && !isPassing(error);
}

const beingDeleted = (target: Placed): Advance => ({
  kind: 'wait',
  message: `Waiting for the old ${nameOf(target.ref)} to be deleted`,
});

/** Deletes an object and makes it anew, if the server would take the new one. Undefined while the old has yet to go. */
async function recreate(
  work: Work,
  target: Placed,
  manifest: Manifest,
  old: Manifest | undefined,
): Promise<Manifest | undefined> {
  if (old?.metadata.deletionTimestamp) return undefined;
  const write = writeFor(work, target, undefined);
  const refusal = old && (await refusalInPlaceOf(write, manifest, old));
  if (refusal && !isOverQuota(refusal)) throw refusal;
  const free = !old || (await work.objects.remove(work.writer, target, old));
  return free ? applyManifest(write, manifest, undefined) : undefined;
}

/** Undefined while an object that is in the way has yet to go. */
async function write(work: Work, target: Placed, live: Manifest | undefined): Promise<Manifest | undefined> {
  const { run, objects } = work;
  const manifest = manifestFor(work, target, live);
  if (enabled('Replace', run.options, manifest)) {
    if (!isForced(work, target)) return replaceObject(writeFor(work, target, live), manifest);
    // Made anew by every sync, but only once by each: the mark survives a restart.
    const present = await objects.read(target);
    return runOf(present) === run.id ? present : recreate(work, target, withRun(manifest, run.id), present);
  }
  try {
    return await applyManifest(writeFor(work, target, live), manifest, live);
  } catch (error) {
    const wasHook = runOf(live)?.startsWith(`${run.id}/`) && !holdsData(target.ref);
    if (!live || !isRefusedChange(error) || !(wasHook || isForced(work, target))) throw error;
    return recreate(work, target, manifest, await objects.read(target));
  }
}

/** A refusal as the fate of a step: a wait if it may pass, else a failure. Any other error is thrown again. */
export function refused(work: Work, target: Placed, error: unknown, doing: string): Advance {
  if (!(error instanceof ApiError)) throw error;
  const { run, clock, link } = work;
  const cause = safeMessage(target.manifest, error.message, target.confidential);
  const unserved = error.status === 404 && /could not find the requested resource|page not found/.test(error.message);
  const settling =
    target.definedBy !== undefined && clock.now() - run.crdWrittenAt < CRD_SETTLING && hasStatus(error, 400, 422);
  if (!unserved && !settling && !isPassing(error)) {
    return { kind: 'fail', message: `${nameOf(target.ref)} ${doing}: ${cause}` };
  }
  if (unserved) link.discovery.invalidate();
  else if (error.status !== 409) link.reach.doubt();
  work.later(Math.min(100 * 2 ** run.faults, 10_000));
  return { kind: 'wait', message: `Waiting: ${nameOf(target.ref)} ${doing}: ${cause}` };
}

/** Takes in an object that a write returned. */
export async function noteWritten(
  work: Work,
  target: Placed,
  before: Manifest | undefined,
  written: Manifest,
): Promise<void> {
  const { run, objects, link, clock } = work;
  await noteSynced(work, target, before, written);
  objects.observe(target, written);
  run.movedAt = clock.now();
  if (groupKindOf(target.ref) !== CRD_KIND) return;
  run.crdWrittenAt = clock.now();
  link.discovery.invalidate();
}

function canSkip(work: Work, target: Placed): boolean {
  const { run, judging } = work;
  if (enabled('ApplyOutOfSyncOnly', run.options)) return isUnchanged(work, target);
  // After a restart, what is already as it should be was most likely applied by this very run.
  return run.resumed && judging.rules.length === 0 && !isForced(work, target) && isUnchanged(work, target);
}

/** Applies one object that is no hook. */
export async function applyObject(work: Work, target: Placed): Promise<Advance> {
  const { run } = work;
  try {
    const present = work.objects.watched(target);
    // A sync that is to make it anew has forgotten its success by now.
    if (!present && hasExpired(work, target, work.judging.applied)) return DONE;
    if (present && canSkip(work, target)) {
      await noteSynced(work, target, present, present);
      noteApplied(work, target, present, work.judging);
      return DONE;
    }
    const live = await liveFor(work, target);
    const written = await write(work, target, live);
    if (!written || written.metadata.deletionTimestamp) {
      work.later(1000);
      return beingDeleted(target);
    }
    await noteWritten(work, target, live, written);
    noteApplied(work, target, written, work.judging);
    work.metrics.objects.inc({ action: 'applied' });
    run.record(target.ref, 'Sync', { status: 'Synced' });
    return DONE;
  } catch (error) {
    const room = isRefusedChange(error) && (await makeRoom(work, target, writeFor(work, target, undefined), error));
    const advance = room || refused(work, target, error, 'cannot be applied');
    if (advance.kind === 'fail') run.record(target.ref, 'Sync', { status: 'SyncFailed', message: advance.message });
    return advance;
  }
}
