import type { OperationState } from '../../../api/application-status.js';
import { revisionFields, revisionsOf, sourcesOf } from '../../../api/source.js';
import { windowsFor, windowState } from '../../../api/windows.js';
import { ApiError } from '../../../kube/api.js';
import { messageOf } from '../../../lib/json.js';
import { timestamp } from '../../../lib/time.js';
import { isSelfHeal, refreshesOnRetry, requestedSources, retryProblem } from '../../../sync/operation-state.js';
import { sourceProblem } from '../../../sync/project.js';
import { isPassing } from '../../../sync/refusal.js';
import { Job, type Failure } from '../background-task.js';
import { judgingFor } from '../compare/drift.js';
import { Overtaken, type ClusterPass } from '../context.js';
import { pinsOf, place, renderOf, resolve } from '../render/render.js';
import { steadyTargets } from '../render/unstable-values.js';
import { advanceSync, CLEANUP, noteFailure } from './actions.js';
import { DONE, PENDING, type Advance, type Run } from './attempt.js';

export type SyncRun = Run & { state: OperationState };

/** Ends an attempt for a fault in what it was given. No SyncFail hook runs. */
export function noteError(run: Run, message: string, now: number): Advance {
  run.progress = {
    ...run.progress,
    failure: run.progress.failure ?? message,
    error: run.progress.failure === undefined,
  };
  run.moveTo(CLEANUP, now);
  return DONE;
}

/** Why the project's windows hold a sync up, if they do. It wakes when they open. */
export function windowBlock(pass: ClusterPass, options: { manual: boolean; startedAt?: number }): string | undefined {
  const now = pass.clock.now();
  const { open, until, problem } = windowState(windowsFor(pass.project.spec, pass.application), now, options);
  if (open) return undefined;
  if (until !== undefined) pass.later(until - now);
  return `Sync operation blocked by sync window${problem ? `: ${problem}` : until ? ` until ${timestamp(until)}` : ''}`;
}

function operationProblem(
  { project }: ClusterPass,
  { operation, syncResult = {} }: OperationState,
): string | undefined {
  if (!operation.sync) return 'operation.sync is missing';
  if (operation.sync.manifests?.length)
    return 'operation.sync.manifests is not supported: commit the manifests instead';
  const forbidden = sourcesOf(syncResult).map(({ repoURL }) => sourceProblem(project, repoURL));
  return forbidden.find(Boolean) ?? retryProblem(operation.retry);
}

function sourceFault(pass: ClusterPass, run: Run, { message, passing }: Failure): Advance {
  return passing ? { kind: 'wait', message: `Waiting: ${message}` } : noteError(run, message, pass.clock.now());
}

/** Resolves the operation's revisions, once. Returns what keeps it from going on, if anything does. */
function pin(pass: ClusterPass, run: SyncRun): Advance | undefined {
  const { state } = run;
  const { syncResult = {} } = state;
  if (revisionsOf(syncResult).length > 0) return undefined;
  const afresh = refreshesOnRetry(state.operation) && state.retryCount;
  const sources = afresh ? sourcesOf(syncResult) : requestedSources(state);
  if ('problem' in sources) return noteError(run, sources.problem, pass.clock.now());
  const pins = pinsOf(sources, revisionsOf(pass.application.status?.sync));
  const result = pins
    ? { kind: 'ready' as const, value: pins }
    : (run.revisions ??= new Job('revisions')).look(pass, () => resolve(pass, sources, run.beganAt));
  if (result.kind !== 'ready') return result.kind === 'pending' ? PENDING : sourceFault(pass, run, result);
  run.state = { ...state, syncResult: { ...syncResult, ...revisionFields(syncResult, result.value) } };
  return undefined;
}

async function sync(pass: ClusterPass, run: SyncRun, checkpoint: () => Promise<void>): Promise<Advance> {
  const problem = operationProblem(pass, run.state);
  if (problem !== undefined) return noteError(run, problem, pass.clock.now());
  const unpinned = pin(pass, run);
  if (unpinned) return unpinned;
  const startedAt = run.progress.stage === 'Check' ? undefined : Date.parse(run.startedAt);
  const blocked = windowBlock(pass, { manual: !run.operation.initiatedBy?.automated, startedAt });
  if (blocked !== undefined) return { kind: 'wait', message: blocked, open: true };

  const { syncResult = {} } = run.state;
  const render = renderOf(pass, syncResult, revisionsOf(syncResult));
  if (render.kind !== 'ready') return render.kind === 'pending' ? PENDING : sourceFault(pass, run, render);
  const { targets: rendered, answers } = await place(pass, render.value);
  // Once for each attempt, since it may itself delete the object that has a value.
  if (run.steadied?.rendered !== rendered)
    run.steadied = { rendered, targets: await steadyTargets(pass, rendered, isSelfHeal(run.operation)) };
  const { targets } = run.steadied;
  const judging = judgingFor(pass, isSelfHeal(run.operation), targets);
  const work = Object.assign(pass, { run, targets, answers, judging, checkpoint });
  return advanceSync(work, targets, run.state);
}

/** An error that no step dealt with: a wait if it may pass, else a failure. */
export function faultOf(pass: ClusterPass, run: Run, error: unknown): Advance {
  if (error instanceof Overtaken || error instanceof TypeError) throw error;
  if (!(error instanceof ApiError) || !(isPassing(error) || error.status === 404)) {
    return { kind: 'fail', message: messageOf(error) };
  }
  pass.link.reach.doubt();
  pass.later(Math.min(100 * 2 ** run.faults++, 10_000));
  return { kind: 'wait', message: `Waiting: ${error.message}` };
}

/** Takes an attempt as far as it can go now. Once it is done, its progress says how it went. */
export async function advanceAttempt(
  pass: ClusterPass,
  run: SyncRun,
  checkpoint: () => Promise<void>,
): Promise<Advance> {
  if (run.progress.stage === CLEANUP.stage) return DONE;
  const advance = await sync(pass, run, checkpoint).catch((error: unknown) => faultOf(pass, run, error));
  if (advance.kind !== 'fail') return advance;
  noteFailure({ run, clock: pass.clock }, advance.message);
  return { kind: 'more', message: advance.message };
}
