import type { OperationState } from '../../../api/application-status.js';
import { revisionsOf } from '../../../api/source.js';
import type { SyncObjects } from '../../../sync/objects.js';
import { enabled } from '../../../sync/options.js';
import { planSync, waveAfter, waveFrom, type Wave } from '../../../sync/waves.js';
import { forbiddenReason } from '../cluster/permissions.js';
import { isMapped } from '../compare/drift.js';
import { advancePrune, prunable, willBeDeleted } from '../prune/prune.js';
import { DONE, type StepResult } from './attempt.js';
import type { SyncContext } from './context.js';
import { preflight } from './preflight.js';
import { advanceWave, type HealthWait } from './wave.js';

export const CLEANUP = { stage: 'Cleanup', wave: 0 };

/** Plans once for each placement of the render, and tells the cluster's watches whom to wake. */
export function planned(sync: SyncContext, plan: () => Wave[]): Wave[] {
  const { attempt, syncObjects, clusterCache, key } = sync;
  if (!attempt.planned || attempt.planned.syncObjects !== syncObjects) attempt.planned = { syncObjects, waves: plan() };
  const { waves } = attempt.planned;
  attempt.planned.ownership ??= {
    syncObjects: sync.application.metadata.deletionTimestamp ? undefined : syncObjects,
    hooks: waves.flatMap((wave) => wave.objects.filter(({ hookTypes }) => hookTypes.length > 0).map(({ id }) => id)),
  };
  clusterCache.ownership.update(key, { operation: attempt.planned.ownership });
  return waves;
}

function wavesFollow(waves: Wave[], wave: Wave): boolean {
  for (let next = waveAfter(waves, wave); next; next = waveAfter(waves, next)) if (next.objects.length > 0) return true;
  return false;
}

async function gateOf(sync: SyncContext, waves: Wave[], wave: Wave): Promise<HealthWait> {
  if (wavesFollow(waves, wave)) return 'health';
  if (wave.stage !== 'Sync' || !sync.attempt.operation.sync?.prune) return 'none';
  const { leftovers, pending, unknown } = await prunable(sync);
  const toDelete = leftovers.filter((found) => willBeDeleted(sync, found));
  if (toDelete.some(({ live }) => enabled('PruneLast', sync.attempt.options, live))) return 'health';
  return toDelete.length > 0 || pending || unknown.length > 0 ? 'workloads' : 'none';
}

/** The project is asked again at each wave: it may have changed, and a kind's scope may only now be known. */
export async function advancePermitted(
  sync: SyncContext,
  wave: Wave,
  gate: () => Promise<HealthWait>,
): Promise<StepResult> {
  const fresh = sync.attempt.waveState.handled.size === 0 ? wave.objects.filter(isMapped) : [];
  const [forbidden] = fresh.flatMap(({ ref }) => forbiddenReason(sync, ref) ?? []);
  return forbidden === undefined ? advanceWave(sync, wave, gate) : { kind: 'fail', message: forbidden };
}

function advanceStep(sync: SyncContext, waves: Wave[], wave: Wave): Promise<StepResult> {
  if (wave.stage === 'PruneFirst' || wave.stage === 'Prune')
    return advancePrune(sync, wave.stage, wavesFollow(waves, wave));
  return advancePermitted(sync, wave, () => gateOf(sync, waves, wave));
}

/** A failure leads to the SyncFail hooks, and one of theirs to the end. */
export function noteFailure({ attempt, clock }: Pick<SyncContext, 'attempt' | 'clock'>, message: string): void {
  const { stage, failure } = attempt.progress;
  attempt.progress = { ...attempt.progress, failure: failure === undefined ? message : `${failure}; then ${message}` };
  const over = stage === 'Check' || stage === 'SyncFail';
  attempt.moveTo(over ? CLEANUP : { stage: 'SyncFail', wave: Number.MIN_SAFE_INTEGER }, clock.now());
}

/** Takes a sync as far as it can go now. It is done once it has reached Cleanup, with or without a failure. */
export async function advanceSync(
  sync: SyncContext,
  syncObjects: SyncObjects,
  state: OperationState,
): Promise<StepResult> {
  const { attempt, clock } = sync;
  const naming = { revision: revisionsOf(state.syncResult)[0] ?? '', startedAt: attempt.startedAt };
  const waves = planned(sync, () => planSync(syncObjects, attempt.operation, naming));
  while (attempt.progress.stage !== CLEANUP.stage) {
    const checking = attempt.progress.stage === 'Check';
    const wave = checking ? undefined : waveFrom(waves, attempt.progress);
    if (!checking) attempt.moveTo(wave ?? CLEANUP, clock.now());
    if (!checking && !wave) break;
    const result = await (wave ? advanceStep(sync, waves, wave) : preflight(sync, syncObjects, waves, state));
    if (result.kind === 'fail') noteFailure(sync, result.message);
    else if (result.kind !== 'done') return result;
    else
      attempt.moveTo(
        (attempt.operation.sync?.dryRun ? undefined : waveAfter(waves, attempt.progress)) ?? CLEANUP,
        clock.now(),
      );
  }
  return DONE;
}
