import { describeHealth } from '../../../sync/comparison.js';
import { countsForHealth } from '../../../sync/health/availability.js';
import { nameOf } from '../../../sync/identity.js';
import { isHook, isMapped, type MappedObject } from '../../../sync/objects.js';
import { enabled } from '../../../sync/options.js';
import { DONE, type ActionResult } from '../../../sync/sequence.js';
import type { Wave } from '../../../sync/waves.js';
import { assessHealth, type TimedHealth } from '../health/health.js';
import { hasExpired, noteSuccess } from '../health/notes.js';
import { prunable, willBeDeleted } from '../prune/prune.js';
import { blockerAmong, type SyncContext } from './context.js';

/**
 * How much of a wave's health is awaited. Argo CD does not wait for a last wave, so when only a prune follows, the wait
 * leaves out what may never turn Healthy and cannot be using a pruned object.
 */
type HealthWait = 'health' | 'workloads' | 'none';

const NEVER_MOUNTS = ['Ingress', 'Service', 'PersistentVolumeClaim', 'HorizontalPodAutoscaler', 'PodDisruptionBudget'];

function isHealthyEnough(health: TimedHealth | undefined, scope: HealthWait): boolean {
  return !health || health.status === 'Healthy' || (scope === 'workloads' && health.status === 'Suspended');
}

/** The cache is never older than our own writes, so what it shows has the UID and generation that they returned. */
async function awaitObjects(sync: SyncContext, objects: MappedObject[], scope: HealthWait): Promise<ActionResult> {
  const { attempt } = sync;
  const awaited =
    attempt.waveState.awaited ?? objects.filter(({ ref }) => scope === 'health' || !NEVER_MOUNTS.includes(ref.kind));
  const blocker = blockerAmong(sync, awaited);
  if (blocker) return blocker;
  await sync.liveObjects.load(awaited);
  const present = awaited.flatMap((object) => {
    const live = sync.liveObjects.get(object);
    noteSuccess(sync, object, live);
    return live ? [{ id: object.id, manifest: object.manifest, live, object }] : [];
  });
  const gone = awaited.find(
    (object) => !sync.liveObjects.get(object) && countsForHealth(object.manifest) && !hasExpired(sync, object),
  );
  if (gone) return { kind: 'fail', message: `${nameOf(gone.ref)} was deleted before it became healthy` };

  const outcomes = await assessHealth(sync, present);
  const blocking = present.flatMap(({ object }, index) => {
    const health = outcomes[index]?.health;
    return health && !isHealthyEnough(health, scope) ? [{ object, health }] : [];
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

async function waitBeforePrune(sync: SyncContext): Promise<HealthWait> {
  const { leftovers, pending, unknown } = await prunable(sync);
  const toDelete = leftovers.filter((found) => willBeDeleted(sync, found));
  if (toDelete.some(({ live }) => enabled('PruneLast', sync.attempt.options, live))) return 'health';
  return toDelete.length > 0 || pending || unknown.length > 0 ? 'workloads' : 'none';
}

export async function awaitHealth(sync: SyncContext, wave: Wave, beforePrune: boolean): Promise<ActionResult> {
  const scope = beforePrune ? await waitBeforePrune(sync) : 'health';
  if (scope === 'none') return DONE;
  const objects = wave.objects.filter((object) => !isHook(object));
  if (!wave.objects.every(isMapped)) return blockerAmong(sync, objects) ?? DONE;
  return awaitObjects(sync, objects.filter(isMapped), scope);
}
