import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { describeHealth } from '../../../sync/comparison.js';
import { countsForHealth } from '../../../sync/health/availability.js';
import { nameOf } from '../../../sync/identity.js';
import { including } from '../../../sync/inventory.js';
import type { SyncObject } from '../../../sync/objects.js';
import type { Wave } from '../../../sync/waves.js';
import { applyObject } from '../apply/apply.js';
import { PARALLEL } from '../cluster/live-objects.js';
import { isMapped, type MappedObject } from '../compare/drift.js';
import { assessHealth, type TimedHealth } from '../health/health.js';
import { hasExpired, noteSuccess } from '../health/notes.js';
import { DONE, PER_RECONCILE, type StepResult } from './attempt.js';
import { blockerAmong, type SyncContext } from './context.js';
import { awaitHooks, startHook } from './hooks.js';

/**
 * How much of a wave's health is awaited. Argo CD does not wait for a last wave, so when only a prune follows, the wait
 * leaves out what may never turn Healthy and cannot be using a pruned object.
 */
export type HealthWait = 'health' | 'workloads' | 'none';

const NEVER_MOUNTS = ['Ingress', 'Service', 'PersistentVolumeClaim', 'HorizontalPodAutoscaler', 'PodDisruptionBudget'];

const isHook = ({ hookTypes }: SyncObject): boolean => hookTypes.length > 0;

/** Stores what must be known before it exists: new objects in the inventory, and hooks as running. */
async function checkpointBeforeApply(sync: SyncContext, batch: MappedObject[]): Promise<void> {
  const { attempt } = sync;
  const { stage } = attempt.progress;
  const hooks = batch.filter((object) => isHook(object) && !attempt.resultOf(object.ref, stage));
  for (const { ref } of hooks) attempt.record(ref, stage, { hookType: stage, hookPhase: 'Running' });
  sync.inventory = including(sync.inventory, batch);
  const unrecorded = sync.inventory !== sync.appState.inventory?.entries;
  if (unrecorded || batch.some(isHook)) await sync.checkpoint();
}

/** One object may need what another of the batch gives up, such as a node port, so a refused one gets a second try. */
async function applyBatch(sync: SyncContext, batch: MappedObject[]): Promise<StepResult[]> {
  const results = await mapLimit(batch, PARALLEL, async (object) => {
    const result = await (isHook(object) ? startHook(sync, object) : applyObject(sync, object));
    if (result.kind === 'done') sync.attempt.waveState.handled.add(object.id);
    return result;
  });
  const refused = batch.filter((object, index) => results[index]?.kind === 'fail' && !isHook(object));
  if (refused.length === 0 || !results.some(({ kind }) => kind === 'done')) return results;
  const others = batch.flatMap((object, index) => (refused.includes(object) ? [] : (results[index] ?? [])));
  return [...others, ...(await applyBatch(sync, refused))];
}

/** Applies kind by kind, and in parallel within a kind. */
async function applyAll(sync: SyncContext, { objects: syncObjects }: Wave): Promise<StepResult> {
  const { attempt } = sync;
  const { handled } = attempt.waveState;
  const due = syncObjects.filter(({ id }) => !handled.has(id));
  const portion = due.slice(0, PER_RECONCILE);
  for (const kind of new Set(portion.map(({ ref }) => ref.kind))) {
    const group = portion.filter(({ ref }) => ref.kind === kind);
    const blocker = blockerAmong(sync, group);
    if (blocker) return blocker;
    const batch = group.filter(isMapped);
    await checkpointBeforeApply(sync, batch);
    const results = await applyBatch(sync, batch);
    const blocked = results.find(({ kind }) => kind === 'fail') ?? results.find(({ kind }) => kind !== 'done');
    attempt.faults = blocked ? attempt.faults + 1 : 0;
    if (blocked) return blocked;
  }
  return due.length > PER_RECONCILE
    ? { kind: 'more', message: `Applied ${handled.size} of ${syncObjects.length} objects` }
    : DONE;
}

function isHealthyEnough(health: TimedHealth | undefined, gate: HealthWait): boolean {
  return !health || health.status === 'Healthy' || (gate === 'workloads' && health.status === 'Suspended');
}

/** The cache is never older than our own writes, so what it shows has the UID and generation that they returned. */
async function awaitHealth(sync: SyncContext, objects: MappedObject[], gate: HealthWait): Promise<StepResult> {
  const { attempt } = sync;
  const awaited =
    attempt.waveState.awaited ?? objects.filter(({ ref }) => gate === 'health' || !NEVER_MOUNTS.includes(ref.kind));
  const blocker = blockerAmong(sync, awaited);
  if (blocker) return blocker;
  await sync.liveObjects.load(awaited);
  const present = awaited.flatMap((object) => {
    const live = sync.liveObjects.get(object);
    noteSuccess(sync, object, live);
    return live ? [{ id: object.id, manifest: object.manifest, live, object }] : [];
  });
  const gone = awaited.find(
    (object) =>
      !sync.liveObjects.get(object) &&
      countsForHealth(object.manifest) &&
      !hasExpired(sync, object, sync.diffOptions.applied),
  );
  if (gone) return { kind: 'fail', message: `${nameOf(gone.ref)} was deleted before it became healthy` };

  const outcomes = await assessHealth(sync, present);
  const blocking = present.flatMap(({ object }, index) => {
    const health = outcomes[index]?.health;
    return health && !isHealthyEnough(health, gate) ? [{ object, health }] : [];
  });
  attempt.waveState.awaited = blocking.map(({ object }) => object);
  const first =
    blocking.find(({ health }) => health.lasting) ?? blocking.find(({ health }) => health.stuck) ?? blocking[0];
  if (!first) return DONE;
  const { object, health } = first;
  const message = describeHealth(object.ref, health);
  const open = blocking.every((one) => one.health.gated);
  if (!health.lasting) return { kind: 'wait', message: `Waiting in wave ${attempt.progress.wave}: ${message}`, open };
  attempt.record(object.ref, 'Sync', { status: 'SyncFailed', message });
  return { kind: 'fail', message };
}

/** Applies a wave and waits for it. A failure is reported only once the wave's hooks have ended. */
export async function advanceWave(
  sync: SyncContext,
  wave: Wave,
  gateOf: () => Promise<HealthWait>,
): Promise<StepResult> {
  const state = sync.attempt.waveState;
  const applied = state.failure === undefined ? await applyAll(sync, wave) : DONE;
  if (applied.kind === 'fail') state.failure = applied.message;
  else if (applied.kind !== 'done') return applied;

  const placed = wave.objects.filter(isMapped);
  const hooks = placed.filter(isHook);
  const started = hooks.filter(({ ref }) => sync.attempt.resultOf(ref, wave.stage)?.uid !== undefined);
  const hooked = blockerAmong(sync, started) ?? (await awaitHooks(sync, hooks));
  if (hooked.kind === 'wait' || hooked.kind === 'pending') return hooked;
  if (state.failure !== undefined) return { kind: 'fail', message: state.failure };
  if (hooked.kind !== 'done') return hooked;
  const gate = hooks.length > 0 ? 'health' : await gateOf();
  if (gate === 'none') return DONE;
  const objects = wave.objects.filter((object) => !isHook(object));
  if (placed.length < wave.objects.length) return blockerAmong(sync, objects) ?? DONE;
  return awaitHealth(sync, objects.filter(isMapped), gate);
}
