import type { OperationState } from '../../../api/application-status.js';
import { revisionsOf } from '../../../api/source.js';
import type { Targets } from '../../../sync/objects.js';
import { enabled } from '../../../sync/options.js';
import { planSync, stepAfter, stepFrom, type Step } from '../../../sync/waves.js';
import { prohibition } from '../cluster/permissions.js';
import { isPlaced } from '../compare/drift.js';
import { advancePrune, isDoomed, prunable } from '../prune/prune.js';
import { DONE, type Advance } from './attempt.js';
import type { Work } from './context.js';
import { advanceCheck } from './preflight.js';
import { advanceWave, type Gate } from './wave.js';

export const CLEANUP = { stage: 'Cleanup', wave: 0 };

/** Plans once for each placement of the render, and tells the cluster's watches whom to wake. */
export function planned(work: Work, plan: () => Step[]): Step[] {
  const { run, targets, link, key } = work;
  if (!run.planned || run.planned.targets !== targets) run.planned = { targets, steps: plan() };
  const { steps } = run.planned;
  run.planned.claim ??= {
    targets: work.application.metadata.deletionTimestamp ? undefined : targets,
    hooks: steps.flatMap((step) => step.targets.filter(({ hookTypes }) => hookTypes.length > 0).map(({ id }) => id)),
  };
  link.claims.update(key, { operation: run.planned.claim });
  return steps;
}

function wavesFollow(steps: Step[], step: Step): boolean {
  for (let next = stepAfter(steps, step); next; next = stepAfter(steps, next)) if (next.targets.length > 0) return true;
  return false;
}

async function gateOf(work: Work, steps: Step[], step: Step): Promise<Gate> {
  if (wavesFollow(steps, step)) return 'health';
  if (step.stage !== 'Sync' || !work.run.operation.sync?.prune) return 'none';
  const { leftovers, pending, unknown } = await prunable(work);
  const doomed = leftovers.filter((found) => isDoomed(work, found));
  if (doomed.some(({ live }) => enabled('PruneLast', work.run.options, live))) return 'health';
  return doomed.length > 0 || pending || unknown.length > 0 ? 'workloads' : 'none';
}

/** The project is asked again at each wave: it may have changed, and a kind's scope may only now be known. */
export async function advancePermitted(work: Work, step: Step, gate: () => Promise<Gate>): Promise<Advance> {
  const fresh = work.run.work.handled.size === 0 ? step.targets.filter(isPlaced) : [];
  const [forbidden] = fresh.flatMap(({ ref }) => prohibition(work, ref) ?? []);
  return forbidden === undefined ? advanceWave(work, step, gate) : { kind: 'fail', message: forbidden };
}

function advanceStep(work: Work, steps: Step[], step: Step): Promise<Advance> {
  if (step.stage === 'PruneFirst' || step.stage === 'Prune')
    return advancePrune(work, step.stage, wavesFollow(steps, step));
  return advancePermitted(work, step, () => gateOf(work, steps, step));
}

/** A failure leads to the SyncFail hooks, and one of theirs to the end. */
export function noteFailure({ run, clock }: Pick<Work, 'run' | 'clock'>, message: string): void {
  const { stage, failure } = run.progress;
  run.progress = { ...run.progress, failure: failure === undefined ? message : `${failure}; then ${message}` };
  const over = stage === 'Check' || stage === 'SyncFail';
  run.moveTo(over ? CLEANUP : { stage: 'SyncFail', wave: Number.MIN_SAFE_INTEGER }, clock.now());
}

/** Takes a sync as far as it can go now. It is done once it has reached Cleanup, with or without a failure. */
export async function advanceSync(work: Work, targets: Targets, state: OperationState): Promise<Advance> {
  const { run, clock } = work;
  const naming = { revision: revisionsOf(state.syncResult)[0] ?? '', startedAt: run.startedAt };
  const steps = planned(work, () => planSync(targets, run.operation, naming));
  while (run.progress.stage !== CLEANUP.stage) {
    const checking = run.progress.stage === 'Check';
    const step = checking ? undefined : stepFrom(steps, run.progress);
    if (!checking) run.moveTo(step ?? CLEANUP, clock.now());
    if (!checking && !step) break;
    const advance = await (step ? advanceStep(work, steps, step) : advanceCheck(work, targets, steps, state));
    if (advance.kind === 'fail') noteFailure(work, advance.message);
    else if (advance.kind !== 'done') return advance;
    else run.moveTo((run.operation.sync?.dryRun ? undefined : stepAfter(steps, run.progress)) ?? CLEANUP, clock.now());
  }
  return DONE;
}
