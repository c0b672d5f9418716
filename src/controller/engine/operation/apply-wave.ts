import { including } from '../../../sync/inventory.js';
import { isHook, isMapped, type MappedObject } from '../../../sync/objects.js';
import { DONE, type ActionResult } from '../../../sync/sequence.js';
import type { Wave } from '../../../sync/waves.js';
import { applyObject } from '../apply/apply.js';
import { forbiddenReason } from '../cluster/permissions.js';
import { portionOf } from './attempt.js';
import { blockerAmong, forEachObject, worstOf, type SyncContext } from './context.js';
import { startHook } from './hooks.js';

/** Stores what must be known before it exists: new objects in the inventory, and hooks as running. */
async function checkpointBeforeApply(sync: SyncContext, batch: MappedObject[]): Promise<void> {
  const { attempt } = sync;
  const { stage } = attempt.progress;
  const hooks = batch.filter((object) => isHook(object) && !attempt.resultOf(object.ref, stage));
  for (const { ref } of hooks) attempt.record(ref, stage, { hookType: stage, hookPhase: 'Running' });
  sync.store.inventory = including(sync.store.inventory, batch);
  if (sync.store.hasUnsavedEntries || batch.some(isHook)) await sync.checkpoint();
}

/** One object may need what another of the batch gives up, such as a node port, so a refused one gets a second try. */
async function applyBatch(sync: SyncContext, batch: MappedObject[]): Promise<ActionResult[]> {
  const results = await forEachObject(sync, batch, (object) =>
    isHook(object) ? startHook(sync, object) : applyObject(sync, object),
  );
  const refused = batch.filter((object, index) => results[index]?.kind === 'fail' && !isHook(object));
  if (refused.length === 0 || !results.some(({ kind }) => kind === 'done')) return results;
  const others = batch.flatMap((object, index) => (refused.includes(object) ? [] : (results[index] ?? [])));
  return [...others, ...(await applyBatch(sync, refused))];
}

/** Applies kind by kind, and in parallel within a kind. */
export async function applyWave(sync: SyncContext, { objects }: Wave): Promise<ActionResult> {
  const { handled } = sync.attempt.waveState;
  const due = objects.filter(({ id }) => !handled.has(id));
  const portion = portionOf(due);
  for (const kind of new Set(portion.map(({ ref }) => ref.kind))) {
    const group = portion.filter(({ ref }) => ref.kind === kind);
    const blocker = blockerAmong(sync, group);
    if (blocker) return blocker;
    const batch = group.filter(isMapped);
    await checkpointBeforeApply(sync, batch);
    const blocked = worstOf(sync, await applyBatch(sync, batch));
    if (blocked) return blocked;
  }
  return due.length > portion.length
    ? { kind: 'more', message: `Applied ${handled.size} of ${objects.length} objects` }
    : DONE;
}

/** The project is asked again at each wave: it may have changed, and a kind's scope may only now be known. */
export function authorizeWave(sync: SyncContext, { objects }: Wave): ActionResult {
  const fresh = sync.attempt.waveState.handled.size === 0 ? objects.filter(isMapped) : [];
  const [forbidden] = fresh.flatMap(({ ref }) => forbiddenReason(sync, ref) ?? []);
  return forbidden === undefined ? DONE : { kind: 'fail', message: forbidden };
}
