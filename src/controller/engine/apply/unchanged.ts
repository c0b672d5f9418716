/** Which objects a sync need not write. A release usually changes few of a chart's objects. */
import { declaredIn } from '../../../sync/apply/declared.js';
import { holdsData } from '../../../sync/identity.js';
import { ourFields } from '../../../sync/managed-fields.js';
import type { MappedObject } from '../../../sync/objects.js';
import { isUnattended } from '../../../sync/operation-state.js';
import { enabled } from '../../../sync/options.js';
import { ownerOf } from '../../../sync/tracking.js';
import { driftResultOf, seemsToDiffer } from '../compare/drift.js';
import type { SyncContext } from '../operation/context.js';
import { applyOptionsFor } from './prepare-write.js';

export function isForced({ attempt }: SyncContext, { ref, manifest }: MappedObject): boolean {
  const { apply, hook } = attempt.operation.sync?.syncStrategy ?? {};
  const wholesale = apply?.force || hook?.force || enabled('Force', attempt.options);
  return enabled('Force', [], manifest) || (wholesale === true && !holdsData(ref));
}

/** Whether the watch shows the object as ours and as its manifest says. */
export function isUnchanged(sync: SyncContext, object: MappedObject): boolean {
  const live = sync.liveObjects.watched(object);
  if (!live || live.metadata.deletionTimestamp || ownerOf(live, sync.tracking) !== sync.tracking.instance) return false;
  return driftResultOf(sync, object, live).state === 'synced';
}

/** Whether we applied this very object from the same fields, and an apply would now find nothing to do. */
function isAsApplied(sync: SyncContext, object: MappedObject): boolean {
  const { attempt, liveObjects, ignoreRules, store } = sync;
  const { id, manifest } = object;
  const live = liveObjects.watched(object);
  if (!live || !liveObjects.isCurrent(object) || store.inventory.get(id)?.uid !== live.metadata.uid) return false;
  if (!ourFields(live) || applyOptionsFor(sync, id).declared !== declaredIn(manifest) || !isUnchanged(sync, object))
    return false;
  // What was taken for an unstable value may be a remote base that has moved.
  if (driftResultOf(sync, object, live).unstable?.length) return false;
  // An ignored field is put back by a sync, unless the sync is to respect it.
  const ignoresAlike = ignoreRules.length === 0 || enabled('RespectIgnoreDifferences', attempt.options);
  return ignoresAlike || !seemsToDiffer({ ...sync, ignoreRules: [] }, object, live);
}

/** A person's sync writes everything, as it may be meant to put objects through their admission webhooks again. */
export function needsNoWrite(sync: SyncContext, object: MappedObject): boolean {
  const { attempt, ignoreRules } = sync;
  if (enabled('ApplyOutOfSyncOnly', attempt.options)) return isUnchanged(sync, object);
  if (isForced(sync, object)) return false;
  // After a restart, what is already as it should be was most likely applied by this very attempt.
  if (attempt.resumed && ignoreRules.length === 0) return isUnchanged(sync, object);
  return (
    isUnattended(attempt.operation) &&
    !enabled('Replace', attempt.options, object.manifest) &&
    isAsApplied(sync, object)
  );
}
