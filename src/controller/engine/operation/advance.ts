import type { OperationState } from '../../../api/application-status.js';
import { revisionFields, revisionsOf, sourcesOf } from '../../../api/source.js';
import { windowsFor, windowState } from '../../../api/windows.js';
import { ApiError } from '../../../kube/api.js';
import { messageOf } from '../../../lib/json.js';
import { timestamp } from '../../../lib/time.js';
import { isSelfHeal, refreshesOnRetry, requestedSources, retryProblem } from '../../../sync/operation-state.js';
import { sourceProblem, type Project } from '../../../sync/project.js';
import { isTransient } from '../../../sync/refusal.js';
import {
  abandoned,
  afterFailure,
  DONE,
  hasReachedCleanup,
  PENDING,
  type ActionResult,
} from '../../../sync/sequence.js';
import { planSync } from '../../../sync/waves.js';
import { ConflictError } from '../application-store.js';
import { BackgroundTask, type TaskFailure } from '../background-task.js';
import { diffContextFor } from '../compare/drift.js';
import type { ClusterReconcile } from '../context.js';
import { mapRender, pinsOf, renderOf, resolveRevisions, revisionsIn } from '../render/render.js';
import { withStableValues } from '../render/unstable-values.js';
import { runSequence } from './actions.js';
import type { OperationAttempt, SyncAttempt } from './attempt.js';
import { saveAttempt } from './record.js';

/** Ends an attempt for a fault in what it was given. No SyncFail hook runs. */
export function endWithError(attempt: SyncAttempt, message: string, now: number): ActionResult {
  const { progress } = attempt;
  attempt.moveTo({ ...abandoned(progress, message), error: progress.failure === undefined }, now);
  return DONE;
}

/** Why the project's windows hold a sync up, if they do. It wakes when they open. */
export function windowBlock(
  reconcile: ClusterReconcile,
  options: { manual: boolean; startedAt?: number },
): string | undefined {
  const now = reconcile.clock.now();
  const windows = windowsFor(reconcile.project.spec, reconcile.store.application);
  const { open, until, problem } = windowState(windows, now, options);
  if (open) return undefined;
  if (until !== undefined) reconcile.requeueAfter(until - now);
  return `Sync operation blocked by sync window${problem ? `: ${problem}` : until ? ` until ${timestamp(until)}` : ''}`;
}

function operationProblem(project: Project, { operation, syncResult = {} }: OperationState): string | undefined {
  if (!operation.sync) return 'operation.sync is missing';
  if (operation.sync.manifests?.length)
    return 'operation.sync.manifests is not supported: commit the manifests instead';
  const forbidden = sourcesOf(syncResult).map(({ repoURL }) => sourceProblem(project, repoURL));
  return forbidden.find(Boolean) ?? retryProblem(operation.retry);
}

/** What becomes of an attempt whose look-up or render is not ready. */
function notReady(attempt: SyncAttempt, task: TaskFailure | { kind: 'pending' }, now: number): ActionResult {
  if (task.kind === 'pending') return PENDING;
  if (task.transient) return { kind: 'wait', message: `Waiting: ${task.message}` };
  return endWithError(attempt, task.message, now);
}

/** Resolves the operation's revisions, once. Returns what keeps it from going on, if anything does. */
function pin(reconcile: ClusterReconcile, attempt: OperationAttempt): ActionResult | undefined {
  const { operationState: state } = attempt;
  const { syncResult = {} } = state;
  if (revisionsOf(syncResult).length > 0) return undefined;
  const afresh = refreshesOnRetry(state.operation) && state.retryCount;
  const sources = afresh ? sourcesOf(syncResult) : requestedSources(state);
  if ('problem' in sources) return endWithError(attempt, sources.problem, reconcile.clock.now());
  const pins = pinsOf(sources, revisionsOf(reconcile.store.application.status?.sync));
  const result = pins
    ? { kind: 'ready' as const, value: pins }
    : (attempt.revisions ??= new BackgroundTask('revisions')).poll(reconcile, () =>
        resolveRevisions(reconcile, sources, attempt.beganAt).then(revisionsIn),
      );
  if (result.kind !== 'ready') return notReady(attempt, result, reconcile.clock.now());
  attempt.operationState = { ...state, syncResult: { ...syncResult, ...revisionFields(syncResult, result.value) } };
  return undefined;
}

async function pinAndSync(reconcile: ClusterReconcile, attempt: OperationAttempt): Promise<ActionResult> {
  const problem = operationProblem(reconcile.project, attempt.operationState);
  if (problem !== undefined) return endWithError(attempt, problem, reconcile.clock.now());
  const unpinned = pin(reconcile, attempt);
  if (unpinned) return unpinned;
  const startedAt = attempt.progress.stage === 'Check' ? undefined : Date.parse(attempt.startedAt);
  const blocked = windowBlock(reconcile, { manual: !attempt.operation.initiatedBy?.automated, startedAt });
  if (blocked !== undefined) return { kind: 'wait', message: blocked, open: true };

  const { syncResult = {} } = attempt.operationState;
  const render = renderOf(reconcile, syncResult, revisionsOf(syncResult));
  if (render.kind !== 'ready') return notReady(attempt, render, reconcile.clock.now());
  const { syncObjects: rendered, answers } = await mapRender(reconcile, render.value);
  const applied = isSelfHeal(attempt.operation);
  // Once for each attempt, since it may itself delete the object that has a value.
  if (attempt.stabilized?.rendered !== rendered)
    attempt.stabilized = { rendered, syncObjects: await withStableValues(reconcile, rendered, applied) };
  const { syncObjects } = attempt.stabilized;
  const checkpoint = (): Promise<void> => saveAttempt(reconcile, attempt);
  const sync = { ...diffContextFor(reconcile, applied, syncObjects), attempt, answers, checkpoint };
  const naming = { revision: revisionsOf(syncResult)[0] ?? '', startedAt: attempt.startedAt };
  return runSequence(sync, attempt.operation.sync?.dryRun ? 'dryRun' : 'sync', () =>
    planSync(syncObjects, attempt.operation, naming),
  );
}

/** An error that no action dealt with: a wait if it is transient, else a failure. */
export function resultOfError(reconcile: ClusterReconcile, attempt: SyncAttempt, error: unknown): ActionResult {
  if (error instanceof ConflictError || error instanceof TypeError) throw error;
  if (!(error instanceof ApiError) || !(isTransient(error) || error.status === 404)) {
    return { kind: 'fail', message: messageOf(error) };
  }
  reconcile.clusterCache.probe.check();
  reconcile.requeueAfter(Math.min(100 * 2 ** attempt.faults++, 10_000));
  return { kind: 'wait', message: `Waiting: ${error.message}` };
}

/** Takes an attempt as far as it can go now. Once it is done, its progress says how it went. */
export async function advanceAttempt(reconcile: ClusterReconcile, attempt: OperationAttempt): Promise<ActionResult> {
  if (hasReachedCleanup(attempt.progress)) return DONE;
  const result = await pinAndSync(reconcile, attempt).catch((error) => resultOfError(reconcile, attempt, error));
  if (result.kind !== 'fail') return result;
  attempt.moveTo(afterFailure(attempt.progress, result.message), reconcile.clock.now());
  return { kind: 'more', message: result.message };
}
