/** Performs the actions that sync/sequence.ts asks for. */
import { isHook, isMapped, type SyncObjects } from '../../../sync/objects.js';
import { nextAction, type Action, type ActionResult, type Sequence } from '../../../sync/sequence.js';
import type { Wave } from '../../../sync/waves.js';
import { deleteAll } from '../prune/delete-all.js';
import { pruneStage } from '../prune/prune.js';
import { applyWave, authorizeWave } from './apply-wave.js';
import { awaitHealth } from './await-health.js';
import type { SyncContext } from './context.js';
import { awaitHooks } from './hooks.js';
import { preflight } from './preflight.js';

function perform(
  sync: SyncContext,
  { waves }: Sequence,
  action: Exclude<Action, { kind: 'stop' }>,
): ActionResult | Promise<ActionResult> {
  switch (action.kind) {
    case 'preflight':
      return preflight(sync, sync.syncObjects as SyncObjects, waves);
    case 'authorize':
      return authorizeWave(sync, action.wave);
    case 'apply':
      return applyWave(sync, action.wave);
    case 'awaitHooks':
      return awaitHooks(sync, action.wave.objects.filter(isMapped).filter(isHook));
    case 'awaitHealth':
      return awaitHealth(sync, action.wave, action.beforePrune);
    case 'prune':
      return pruneStage(sync, action.stage, action.awaitGone);
    case 'delete':
      return deleteAll(sync);
  }
}

/** Plans the waves once for each mapping of the render, and tells the cluster's watches whom to wake. */
function wavesOf(sync: SyncContext, plan: () => Wave[]): Wave[] {
  const { attempt, syncObjects, clusterCache, key, store } = sync;
  if (!attempt.planned || attempt.planned.syncObjects !== syncObjects) {
    const waves = plan();
    const hooks = waves.flatMap(({ objects }) => objects.filter(isHook).map(({ id }) => id));
    const ownership = { syncObjects: store.application.metadata.deletionTimestamp ? undefined : syncObjects, hooks };
    attempt.planned = { syncObjects, waves, ownership };
  }
  clusterCache.ownership.update(key, { operation: attempt.planned.ownership });
  return attempt.planned.waves;
}

/** Takes an attempt as far as it can go now. */
export async function runSequence(
  sync: SyncContext,
  purpose: Sequence['purpose'],
  plan: () => Wave[],
): Promise<ActionResult> {
  const { attempt, clock } = sync;
  const sequence = { purpose, waves: wavesOf(sync, plan), prunes: attempt.operation.sync?.prune === true };
  let next = nextAction(sequence, { progress: attempt.progress, waveFailure: attempt.waveState.failure });
  for (;;) {
    const { state, action } = next;
    attempt.moveTo(state.progress, clock.now());
    attempt.waveState.failure = state.waveFailure;
    if (action.kind === 'stop') return action.result;
    next = nextAction(sequence, state, { action, result: await perform(sync, sequence, action) });
  }
}
