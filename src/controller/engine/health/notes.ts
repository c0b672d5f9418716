/** Takes the notes that `sync/health/notes.ts` describes. release-health.ts reads them, and drops the outdated. */
import type { Manifest, Resource } from '../../../api/object.js';
import { CRDS } from '../../../api/resources.js';
import { revisionsOf, sourcesOf } from '../../../api/source.js';
import { digestOf, isObject, sameJson } from '../../../lib/json.js';
import { oncePer } from '../../../lib/memo.js';
import { isListedDegraded } from '../../../sync/comparison.js';
import { rulingOn } from '../../../sync/health/health.js';
import {
  earlierFailureNote,
  earlierRunNote,
  expiresAfterSuccess,
  followedBy,
  hidesGeneration,
  unreportedNote,
} from '../../../sync/health/release.js';
import { reportsStatus } from '../../../sync/health/verdict.js';
import { groupKindOf } from '../../../sync/identity.js';
import { isMapped, type MappedObject, type SyncObject, type SyncObjects } from '../../../sync/objects.js';
import { isSelfHeal } from '../../../sync/operation-state.js';
import type { ClusterReconcile, DiffContext } from '../context.js';
import { syncResultOf } from '../operation/attempt.js';
import type { SyncContext } from '../operation/context.js';

/** Whether a kind's CRD says that some controller reports on its objects. One that cannot be read may well. */
async function promisesStatus(
  { clusterCache }: ClusterReconcile,
  { group, version, plural }: Resource,
): Promise<boolean> {
  const crd = await clusterCache.api.get<Manifest>(CRDS, { name: `${plural}.${group}` }).catch(() => null);
  if (crd === null) return true;
  const versions: unknown = isObject(crd?.['spec']) ? crd['spec']['versions'] : undefined;
  const served = Array.isArray(versions) ? versions.filter(isObject).find(({ name }) => name === version) : undefined;
  return isObject(served?.['subresources']) && 'status' in served['subresources'];
}

/** Whether a new object that has no status, and so no health, is likely to get one. */
async function expectsFirstStatus(
  sync: SyncContext,
  { ref, resource }: MappedObject,
  written: Manifest,
): Promise<boolean> {
  const { attempt, healthRules } = sync;
  if ((await rulingOn(written, healthRules)).health) return false;
  const reporting = attempt.reporting.get(groupKindOf(ref)) ?? promisesStatus(sync, resource);
  attempt.reporting.set(groupKindOf(ref), reporting);
  return reporting;
}

/** The declared objects that report on others. */
const followersAmong = oncePer(({ objects }: SyncObjects) =>
  objects.filter(isMapped).filter(({ manifest }) => followedBy(manifest)?.objects.some(({ name }) => name !== '')),
);

/** Whether a write to this object may call for a note, which a restart would have to know to make up for. */
export const mayNeedNote = ({ syncObjects }: SyncContext, live: Manifest): boolean =>
  hidesGeneration(live) || (syncObjects !== undefined && followersAmong(syncObjects).length > 0);

async function awaitFollowers(sync: SyncContext, { ref }: MappedObject): Promise<void> {
  for (const follower of sync.syncObjects ? followersAmong(sync.syncObjects) : []) {
    if (follower.ref.namespace !== ref.namespace || !sync.store.inventory.get(follower.id)?.uid) continue;
    const live = sync.liveObjects.watched(follower) ?? (await sync.liveObjects.read(follower));
    const follows = live && followedBy(live)?.objects.some(({ kind, name }) => kind === ref.kind && name === ref.name);
    if (follows) sync.appState.notes.set(follower.id, unreportedNote(live));
  }
}

/** A second sync of the same target is no fix, so it excuses no failure. */
function bringsNewTarget({ attempt, store: { application } }: SyncContext): boolean {
  const [last = {}, next = {}] = [application.status?.history?.at(-1), syncResultOf(attempt)];
  const same = sameJson([revisionsOf(last), sourcesOf(last)], [revisionsOf(next), sourcesOf(next)]);
  return !same && !isSelfHeal(attempt.operation);
}

const versionOf = (object: Manifest | undefined): unknown =>
  object && [object.metadata.uid, object.metadata.generation ?? object.metadata.resourceVersion];

/** Notes a failure from before the release, so that it is not held against the release. */
function noteEarlierFailure(sync: SyncContext, { id }: MappedObject, live: Manifest, changed: boolean): void {
  const stillDegraded = !changed && isListedDegraded(sync.store.application, id);
  const note = earlierRunNote(live) ?? (stillDegraded ? earlierFailureNote(live) : undefined);
  if (note && bringsNewTarget(sync)) sync.appState.notes.set(id, note);
}

/** Notes what a sync has done to an object. `after` is the server's answer, or `before` if nothing was sent. */
export async function noteSynced(
  sync: SyncContext,
  object: MappedObject,
  before: Manifest | undefined,
  after: Manifest,
): Promise<void> {
  const { attempt, appState } = sync;
  const changed = !sameJson(versionOf(before), versionOf(after));
  // A write may have landed unseen, in the last leader or after a time-out.
  const unseen = (attempt.inherited || attempt.faults > 0) && !appState.notes.get(object.id);
  noteEarlierFailure(sync, object, after, changed);
  if (!changed && !unseen) return;
  await awaitFollowers(sync, object);
  if (!hidesGeneration(after)) return;
  const isNew = before?.metadata.uid !== after.metadata.uid || after.metadata.generation === 1;
  if (reportsStatus(after) || (isNew && (await expectsFirstStatus(sync, object, after))))
    appState.notes.set(object.id, unreportedNote(after));
}

/** Notes the success of an object that was made from this manifest, before its TTL removes it. */
export function noteSuccess({ appState }: ClusterReconcile, { id, manifest }: SyncObject, live?: Manifest): void {
  const uid = live && expiresAfterSuccess(live) ? live.metadata.uid : appState.succeeded.get(id);
  if (uid === undefined) return;
  const drift = appState.drift.get(id);
  const madeFrom = drift?.state === 'synced' && drift.live.metadata.uid === uid && sameJson(drift.manifest, manifest);
  if (madeFrom) appState.notes.set(id, { kind: 'finished', uid, manifest: digestOf(manifest) });
}

/** Whether an object that is gone had succeeded. A render of the same inputs may differ by a random value. */
export function hasExpired(diff: DiffContext, object: SyncObject): boolean {
  noteSuccess(diff, object);
  const note = diff.appState.notes.get(object.id);
  return note?.kind === 'finished' && (diff.applied || note.manifest === digestOf(object.manifest));
}

/** Before a sync makes these objects anew, so that an earlier success is never taken for the next run's. */
export function forgetSuccesses({ appState }: ClusterReconcile, objects: readonly SyncObject[]): void {
  for (const { id } of objects) {
    appState.succeeded.delete(id);
    if (appState.notes.get(id)?.kind === 'finished') appState.notes.set(id, undefined);
  }
}

/** Drops the notes of objects that the application no longer declares. */
export function dropStrayNotes({ appState }: ClusterReconcile, { declared }: SyncObjects): void {
  for (const [id] of appState.notes.toStored()) if (!declared.has(id)) appState.notes.set(id, undefined);
  for (const id of appState.succeeded.keys()) if (!declared.has(id)) appState.succeeded.delete(id);
}
