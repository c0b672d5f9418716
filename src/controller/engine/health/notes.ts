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
import type { Target, Targets } from '../../../sync/objects.js';
import { isSelfHeal } from '../../../sync/operation-state.js';
import { isPlaced, type Placed } from '../compare/drift.js';
import type { ClusterPass } from '../context.js';
import type { Work } from '../operation/context.js';

/** Whether a kind's CRD says that some controller reports on its objects. One that cannot be read may well. */
async function promisesStatus({ link }: ClusterPass, { group, version, plural }: Resource): Promise<boolean> {
  const crd = await link.api.get<Manifest>(CRDS, { name: `${plural}.${group}` }).catch(() => null);
  if (crd === null) return true;
  const versions: unknown = isObject(crd?.['spec']) ? crd['spec']['versions'] : undefined;
  const served = Array.isArray(versions) ? versions.filter(isObject).find(({ name }) => name === version) : undefined;
  return isObject(served?.['subresources']) && 'status' in served['subresources'];
}

/** Whether a new object that has no status, and so no health, is likely to get one. */
async function expectsFirstStatus(work: Work, { ref, resource }: Placed, written: Manifest): Promise<boolean> {
  const { run, healthRules } = work;
  if ((await rulingOn(written, healthRules)).health) return false;
  const reporting = run.reporting.get(groupKindOf(ref)) ?? promisesStatus(work, resource);
  run.reporting.set(groupKindOf(ref), reporting);
  return reporting;
}

/** The declared objects that report on others. */
const followersAmong = oncePer(({ objects }: Targets) =>
  objects.filter(isPlaced).filter(({ manifest }) => followedBy(manifest)?.objects.some(({ name }) => name !== '')),
);

async function awaitFollowers(work: Work, { ref }: Placed): Promise<void> {
  for (const follower of work.targets ? followersAmong(work.targets) : []) {
    if (follower.ref.namespace !== ref.namespace || !work.inventory.get(follower.id)?.uid) continue;
    const live = work.objects.watched(follower) ?? (await work.objects.read(follower));
    const follows = live && followedBy(live)?.objects.some(({ kind, name }) => kind === ref.kind && name === ref.name);
    if (follows) work.memory.notes.set(follower.id, unreportedNote(live));
  }
}

/** A second sync of the same target is no fix, so it excuses no failure. */
function bringsNewTarget({ run, application }: Work): boolean {
  const [last = {}, target = {}] = [application.status?.history?.at(-1), run.state?.syncResult];
  const same = sameJson([revisionsOf(last), sourcesOf(last)], [revisionsOf(target), sourcesOf(target)]);
  return !same && !isSelfHeal(run.operation);
}

const versionOf = (object: Manifest | undefined): unknown =>
  object && [object.metadata.uid, object.metadata.generation ?? object.metadata.resourceVersion];

/** Notes a failure from before the release, so that it is not held against the release. */
function noteEarlierFailure(work: Work, { id }: Placed, live: Manifest, changed: boolean): void {
  const stillDegraded = !changed && isListedDegraded(work.application, id);
  const note = earlierRunNote(live) ?? (stillDegraded ? earlierFailureNote(live) : undefined);
  if (note && bringsNewTarget(work)) work.memory.notes.set(id, note);
}

/** Notes what a sync has done to an object. `after` is the server's answer, or `before` if nothing was sent. */
export async function noteSynced(
  work: Work,
  target: Placed,
  before: Manifest | undefined,
  after: Manifest,
): Promise<void> {
  const { run, memory } = work;
  const changed = !sameJson(versionOf(before), versionOf(after));
  // A write may have landed unseen, in the last leader or after a time-out.
  const unseen = (run.inherited || run.faults > 0) && !memory.notes.get(target.id);
  noteEarlierFailure(work, target, after, changed);
  if (!changed && !unseen) return;
  await awaitFollowers(work, target);
  if (!hidesGeneration(after)) return;
  const isNew = before?.metadata.uid !== after.metadata.uid || after.metadata.generation === 1;
  if (reportsStatus(after) || (isNew && (await expectsFirstStatus(work, target, after))))
    memory.notes.set(target.id, unreportedNote(after));
}

/** Notes the success of an object that was made from this manifest, before its TTL removes it. */
export function noteSuccess({ memory }: ClusterPass, { id, manifest }: Target, live: Manifest | undefined): void {
  const uid = live && expiresAfterSuccess(live) ? live.metadata.uid : memory.succeeded.get(id);
  if (uid === undefined) return;
  const verdict = memory.verdicts.get(id);
  const madeFrom =
    verdict?.state === 'synced' && verdict.live.metadata.uid === uid && sameJson(verdict.manifest, manifest);
  if (madeFrom) memory.notes.set(id, { kind: 'finished', uid, manifest: digestOf(manifest) });
}

/**
 * Whether an object that is gone had succeeded. `applied` says that the cluster was last synced from the inputs of
 * this render, which may still differ by a random value.
 */
export function hasExpired(pass: ClusterPass, target: Target, applied: boolean): boolean {
  noteSuccess(pass, target, undefined);
  const note = pass.memory.notes.get(target.id);
  return note?.kind === 'finished' && (applied || note.manifest === digestOf(target.manifest));
}

/** Before a sync makes these objects anew, so that an earlier success is never taken for the next run's. */
export function forgetSuccesses({ memory }: ClusterPass, targets: readonly Target[]): void {
  for (const { id } of targets) {
    memory.succeeded.delete(id);
    if (memory.notes.get(id)?.kind === 'finished') memory.notes.set(id, undefined);
  }
}

/** Drops the notes of objects that the application no longer declares. */
export function dropStrayNotes({ memory }: ClusterPass, { declared }: Targets): void {
  for (const [id] of memory.notes.toStored()) if (!declared.has(id)) memory.notes.set(id, undefined);
  for (const id of memory.succeeded.keys()) if (!declared.has(id)) memory.succeeded.delete(id);
}
