import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { describeHealth } from '../../../sync/comparison.js';
import { countsForHealth } from '../../../sync/health/availability.js';
import { nameOf } from '../../../sync/identity.js';
import { including } from '../../../sync/inventory.js';
import type { Target } from '../../../sync/objects.js';
import type { Step } from '../../../sync/waves.js';
import { applyObject } from '../apply/apply.js';
import { PARALLEL } from '../cluster/live-objects.js';
import { isPlaced, type Placed } from '../compare/drift.js';
import { judgeHealth, type Judged } from '../health/health.js';
import { hasExpired, noteSuccess } from '../health/notes.js';
import { DONE, PER_PASS, type Advance } from './attempt.js';
import { obstacleAmong, type Work } from './context.js';
import { awaitHooks, startHook } from './hooks.js';

/**
 * How much of a wave's health is awaited. Argo CD does not wait for a last wave, so when only a prune follows, the wait
 * leaves out what may never turn Healthy and cannot be using a pruned object.
 */
export type Gate = 'health' | 'workloads' | 'none';

const NEVER_MOUNTS = ['Ingress', 'Service', 'PersistentVolumeClaim', 'HorizontalPodAutoscaler', 'PodDisruptionBudget'];

const isHook = ({ hookTypes }: Target): boolean => hookTypes.length > 0;

/** Stores what must be known before it exists: new objects in the inventory, and hooks as running. */
async function announce(work: Work, batch: Placed[]): Promise<void> {
  const { run } = work;
  const { stage } = run.progress;
  const hooks = batch.filter((target) => isHook(target) && !run.resultOf(target.ref, stage));
  for (const { ref } of hooks) run.record(ref, stage, { hookType: stage, hookPhase: 'Running' });
  work.inventory = including(work.inventory, batch);
  const unrecorded = work.inventory !== work.memory.inventory?.entries;
  if (unrecorded || batch.some(isHook)) await work.checkpoint();
}

/** One object may need what another of the batch gives up, such as a node port, so a refused one gets a second try. */
async function applyBatch(work: Work, batch: Placed[]): Promise<Advance[]> {
  const advances = await mapLimit(batch, PARALLEL, async (target) => {
    const advance = await (isHook(target) ? startHook(work, target) : applyObject(work, target));
    if (advance.kind === 'done') work.run.work.handled.add(target.id);
    return advance;
  });
  const refused = batch.filter((target, index) => advances[index]?.kind === 'fail' && !isHook(target));
  if (refused.length === 0 || !advances.some(({ kind }) => kind === 'done')) return advances;
  const others = batch.flatMap((target, index) => (refused.includes(target) ? [] : (advances[index] ?? [])));
  return [...others, ...(await applyBatch(work, refused))];
}

/** Applies kind by kind, and in parallel within a kind. */
async function applyAll(work: Work, { targets }: Step): Promise<Advance> {
  const { run } = work;
  const { handled } = run.work;
  const due = targets.filter(({ id }) => !handled.has(id));
  const portion = due.slice(0, PER_PASS);
  for (const kind of new Set(portion.map(({ ref }) => ref.kind))) {
    const group = portion.filter(({ ref }) => ref.kind === kind);
    const obstacle = obstacleAmong(work, group);
    if (obstacle) return obstacle;
    const batch = group.filter(isPlaced);
    await announce(work, batch);
    const advances = await applyBatch(work, batch);
    const blocked = advances.find(({ kind }) => kind === 'fail') ?? advances.find(({ kind }) => kind !== 'done');
    run.faults = blocked ? run.faults + 1 : 0;
    if (blocked) return blocked;
  }
  return due.length > PER_PASS
    ? { kind: 'more', message: `Applied ${handled.size} of ${targets.length} objects` }
    : DONE;
}

function passes(health: Judged | undefined, gate: Gate): boolean {
  return !health || health.status === 'Healthy' || (gate === 'workloads' && health.status === 'Suspended');
}

/** The cache is never older than our own writes, so what it shows has the UID and generation that they returned. */
async function awaitHealth(work: Work, objects: Placed[], gate: Gate): Promise<Advance> {
  const { run } = work;
  const awaited =
    run.work.awaited ?? objects.filter(({ ref }) => gate === 'health' || !NEVER_MOUNTS.includes(ref.kind));
  const obstacle = obstacleAmong(work, awaited);
  if (obstacle) return obstacle;
  await work.objects.load(awaited);
  const present = awaited.flatMap((target) => {
    const live = work.objects.get(target);
    noteSuccess(work, target, live);
    return live ? [{ id: target.id, manifest: target.manifest, live, target }] : [];
  });
  const gone = awaited.find(
    (target) =>
      !work.objects.get(target) && countsForHealth(target.manifest) && !hasExpired(work, target, work.judging.applied),
  );
  if (gone) return { kind: 'fail', message: `${nameOf(gone.ref)} was deleted before it became healthy` };

  const outcomes = await judgeHealth(work, present);
  const blocking = present.flatMap(({ target }, index) => {
    const health = outcomes[index]?.health;
    return health && !passes(health, gate) ? [{ target, health }] : [];
  });
  run.work.awaited = blocking.map(({ target }) => target);
  const first =
    blocking.find(({ health }) => health.lasting) ?? blocking.find(({ health }) => health.stuck) ?? blocking[0];
  if (!first) return DONE;
  const { target, health } = first;
  const message = describeHealth(target.ref, health);
  const open = blocking.every((one) => one.health.gated);
  if (!health.lasting) return { kind: 'wait', message: `Waiting in wave ${run.progress.wave}: ${message}`, open };
  run.record(target.ref, 'Sync', { status: 'SyncFailed', message });
  return { kind: 'fail', message };
}

/** Applies a wave and waits for it. A failure is reported only once the wave's hooks have ended. */
export async function advanceWave(work: Work, step: Step, gateOf: () => Promise<Gate>): Promise<Advance> {
  const state = work.run.work;
  const applied = state.failure === undefined ? await applyAll(work, step) : DONE;
  if (applied.kind === 'fail') state.failure = applied.message;
  else if (applied.kind !== 'done') return applied;

  const placed = step.targets.filter(isPlaced);
  const hooks = placed.filter(isHook);
  const started = hooks.filter(({ ref }) => work.run.resultOf(ref, step.stage)?.uid !== undefined);
  const hooked = obstacleAmong(work, started) ?? (await awaitHooks(work, hooks));
  if (hooked.kind === 'wait' || hooked.kind === 'pending') return hooked;
  if (state.failure !== undefined) return { kind: 'fail', message: state.failure };
  if (hooked.kind !== 'done') return hooked;
  const gate = hooks.length > 0 ? 'health' : await gateOf();
  if (gate === 'none') return DONE;
  const objects = step.targets.filter((target) => !isHook(target));
  if (placed.length < step.targets.length) return obstacleAmong(work, objects) ?? DONE;
  return awaitHealth(work, objects.filter(isPlaced), gate);
}
