import { operationIdOf } from '../../../api/application.js';
import { CLUSTER_UNREACHABLE, RECONCILE_SKIPPED, type OperationState } from '../../../api/application-status.js';
import { sameJson } from '../../../lib/json.js';
import { formatDuration } from '../../../lib/time.js';
import { OPERATION_FINALIZER, toggled } from '../../../sync/finalizers.js';
import {
  afterAttempt,
  historyAfter,
  isRunning,
  nextAttempt,
  PROGRESS_FORMAT,
  retryAt,
  type Ending,
} from '../../../sync/operation-state.js';
import { abandoned, DONE, hasReachedCleanup, PENDING, type ActionResult } from '../../../sync/sequence.js';
import type { ClusterAccess } from '../cluster/access.js';
import { changeFor, compare, unknownStatus, type StatusReport } from '../compare/status.js';
import type { AppReconcile, ClusterReconcile } from '../context.js';
import { advanceAttempt, endWithError, resultOfError } from './advance.js';
import type { OperationAttempt, SyncAttempt } from './attempt.js';
import { cleanUpHooks } from './hooks.js';
import { saveAttempt, stateOf } from './record.js';

/** A reconcile of an Application that has an operation. */
interface OperationReconcile extends AppReconcile {
  attempt: OperationAttempt;
  access: ClusterAccess;
}

/** Progress that is only for people to see is written no more often than this. */
const REPORT_EVERY = 2000;

/** The comparison to store beside an operation's state. Undefined while it cannot be made yet. */
async function reportFor(access: ClusterAccess): Promise<StatusReport | undefined> {
  if (access.kind === 'pending') return undefined;
  if (access.kind !== 'open') return unknownStatus(access.problem);
  if (access.problem) return unknownStatus(access.problem);
  const { appState } = access.reconcile;
  const { application } = access.reconcile.store;
  if (sameJson(appState.attempt?.progress.destination, application.spec.destination)) return compare(access.reconcile);
  return { ...unknownStatus({ type: '', message: 'The destination changed during the operation' }), conditions: [] };
}

/** The one write that ends an attempt. Sync and health in it are at least as new as the attempt's own writes. */
async function finish(reconcile: OperationReconcile, ending: Ending): Promise<void> {
  const { attempt, access, clock, context, log, metrics, appState, store } = reconcile;
  const { application } = store;
  const state = afterAttempt(stateOf(attempt), ending, clock.now());
  const ended = !isRunning(state);
  const status = { operationState: state, history: historyAfter(application, state) };
  // The comparison reads the outcome, to know what was applied.
  attempt.cleaned = true;
  const report = await store.assuming(status, () => reportFor(access));
  // A failure says nothing about the cluster, so it need not wait for a comparison.
  if (!report && ending.phase === 'Succeeded') return;
  const change = report && changeFor(reconcile, report);
  const finalizers = toggled((change ?? application).metadata.finalizers, OPERATION_FINALIZER, false);
  await store.save({
    status: { ...change?.status, ...status },
    metadata: { ...change?.metadata, finalizers },
    // Another operation, written over this one while it ran, is next.
    operation: ended && sameJson(application.operation, state.operation) ? null : undefined,
  });
  log[ending.phase === 'Succeeded' ? 'info' : 'warn']({ phase: state.phase, result: state.message }, 'operation ended');
  if (!ended) return;
  appState.attempt = appState.takenUpWith = undefined;
  metrics.operations.inc({ phase: state.phase });
  metrics.duration.observe(Math.max(0, clock.now() - Date.parse(state.startedAt)) / 1000);
  // A success is not an Event: at fleet size that would be one more write for every application.
  if (state.phase === 'Succeeded') return;
  context.events.record(application, { type: 'Warning', reason: 'OperationFailed', message: state.message ?? '' });
}

/** Ends an attempt that has got nowhere for too long. A rollout sets the deadline of its own operations. */
function enforceDeadline(reconcile: OperationReconcile, { message, open }: ActionResult & { kind: 'wait' }): void {
  const { attempt, clock, timings } = reconcile;
  if (open) attempt.movedAt = clock.now();
  if (open || operationIdOf(attempt.operation) !== undefined || hasReachedCleanup(attempt.progress)) return;
  const left = attempt.movedAt + timings.stall - clock.now();
  if (left > 0) return reconcile.requeueAfter(left);
  const failure = `No progress for ${formatDuration(timings.stall)}. ${message}`;
  attempt.moveTo(abandoned(attempt.progress, failure), clock.now());
  reconcile.requeue();
}

/** Stores why an attempt waits, with a comparison if one can be had. */
async function saveWait(reconcile: OperationReconcile, result: ActionResult): Promise<void> {
  const { attempt, access } = reconcile;
  const { operationState, conditions = [] } = reconcile.store.application.status ?? {};
  const due = attempt.savedAt + REPORT_EVERY - reconcile.clock.now();
  if (result.kind === 'more') {
    reconcile.requeue();
    // An attempt that has failed before its first write would otherwise be taken up anew, for ever.
    const unrecorded = attempt.progress.failure !== undefined && !isRunning(operationState);
    // A wait that has ended must not go on standing as the reason.
    const outdated = operationState?.message?.startsWith('Waiting') === true;
    if (due <= 0 || unrecorded || outdated) await saveAttempt(reconcile, attempt, result.message);
  } else if (result.kind === 'wait') {
    enforceDeadline(reconcile, result);
    const report = await reportFor(access);
    const others = conditions.filter(({ type }) => type !== CLUSTER_UNREACHABLE && type !== RECONCILE_SKIPPED);
    const reached = { status: { conditions: others.length > 0 ? others : undefined } };
    await saveAttempt(reconcile, attempt, result.message, report ? changeFor(reconcile, report) : reached);
  } else if (!isRunning(operationState)) {
    if (due > 0) reconcile.requeueAfter(due);
    else await saveAttempt(reconcile, attempt, 'Reading the source and the cluster');
  }
}

function endingOf({ progress: { failure, error }, operation }: SyncAttempt): Ending {
  if (failure !== undefined) return { phase: error ? 'Error' : 'Failed', message: failure };
  return { phase: 'Succeeded', message: operation.sync?.dryRun ? 'The dry run passed' : 'Synced' };
}

/** Cleans up the hooks of an attempt that has reached its end, and stores the outcome. */
async function conclude(reconcile: OperationReconcile): Promise<void> {
  const { attempt, access } = reconcile;
  const terminated = attempt.operationState.phase === 'Terminating';
  let ending = terminated ? { phase: 'Failed' as const, message: terminationOf(attempt) } : endingOf(attempt);
  if (!attempt.cleaned && attempt.hooks.length > 0) {
    const left = access.kind === 'open' ? await cleanUp(access.reconcile, attempt, ending) : undefined;
    if (left?.kind === 'wait' && !(terminated && attempt.faults > 4)) return saveWait(reconcile, left);
    const cause = left && 'message' in left ? left.message : 'problem' in access ? access.problem?.message : undefined;
    if (left?.kind !== 'done') {
      ending = { phase: 'Error', message: `${ending.message}; its hooks were not cleaned up: ${cause}` };
    }
  }
  await finish(reconcile, ending);
}

async function cleanUp(reconcile: ClusterReconcile, attempt: OperationAttempt, ending: Ending): Promise<ActionResult> {
  try {
    // The outcome is stored first: once its hooks are deleted it could not be told again.
    if (attempt.operationState.phase === 'Running') await saveAttempt(reconcile, attempt);
    const policy = ending.phase === 'Succeeded' ? 'HookSucceeded' : 'HookFailed';
    await cleanUpHooks(reconcile, attempt, attempt.operationState.phase === 'Terminating' ? undefined : policy);
    return DONE;
  } catch (error) {
    return resultOfError(reconcile, attempt, error);
  }
}

function terminationOf({ operationState: { message } }: OperationAttempt): string {
  return message ? `Operation terminated. Its last state: ${message}` : 'Operation terminated';
}

/** Between two attempts the application is compared as usual. */
async function awaitRetry(reconcile: OperationReconcile, stored: OperationState): Promise<void> {
  const { attempt, access, appState, clock, store } = reconcile;
  const wait = retryAt(stored) - clock.now();
  if (wait > 0) {
    reconcile.requeueAfter(wait);
    const report = await reportFor(access);
    if (report) await store.save(changeFor(reconcile, report));
    return;
  }
  appState.invalidateSources(clock.now());
  const operationState = nextAttempt(store.application, { ...stored, progress: attempt.progress });
  await store.save({ status: { operationState } });
}

async function advance({ attempt, access, clock }: OperationReconcile): Promise<ActionResult> {
  const now = clock.now();
  if (attempt.progress.format !== PROGRESS_FORMAT)
    return endWithError(attempt, 'another version of Fleetstep began this operation', now);
  if (access.kind === 'pending') return access;
  if (access.kind === 'blocked') {
    const over = hasReachedCleanup(attempt.progress) && attempt.progress.failure !== undefined;
    return over ? DONE : { kind: 'wait', message: `Waiting: ${access.problem.message}` };
  }
  if (access.problem) return endWithError(attempt, access.problem.message, now);
  return access.kind === 'open' ? advanceAttempt(access.reconcile, attempt) : PENDING;
}

/** Carries the Application's operation forward. */
export async function reconcileOperation(reconcile: OperationReconcile): Promise<void> {
  const { attempt, access } = reconcile;
  const { metadata, status } = reconcile.store.application;
  const stored = status?.operationState;
  if (metadata.deletionTimestamp) attempt.operationState = { ...attempt.operationState, phase: 'Terminating' };
  if (attempt.operationState.phase === 'Terminating')
    return access.kind === 'pending' && attempt.hooks.length > 0 ? undefined : conclude(reconcile);
  if (isRunning(stored) && stored.finishedAt !== undefined) return awaitRetry(reconcile, stored);
  const result = await advance(reconcile);
  return result.kind === 'done' ? conclude(reconcile) : saveWait(reconcile, result);
}
