/** Finds the attempt that an Application's operation is at, and stores how far it has got. */
import type { Operation } from '../../../api/application-spec.js';
import type { OperationState } from '../../../api/application-status.js';
import { revisionsOf } from '../../../api/source.js';
import { clip, sameJson } from '../../../lib/json.js';
import { OPERATION_FINALIZER, toggled } from '../../../sync/finalizers.js';
import { begin, isRunning, listedResults, startOf } from '../../../sync/operation-state.js';
import type { ApplicationChange } from '../application-store.js';
import type { AppReconcile } from '../context.js';
import { OperationAttempt } from './attempt.js';

function attemptFor({ clock, store: { application } }: AppReconcile, state: OperationState): OperationAttempt {
  const progress = state.progress ?? startOf(application, state.startedAt);
  const syncResult = state.syncResult ?? begin(application, state.operation, 0).syncResult;
  return new OperationAttempt({ ...state, syncResult }, progress, clock.now());
}

/** Makes an operation the application's attempt. Nothing is stored yet, and nothing is changed until it is. */
export function beginAttempt(reconcile: AppReconcile, operation: Operation): OperationAttempt {
  const attempt = attemptFor(reconcile, begin(reconcile.store.application, operation, reconcile.clock.now()));
  reconcile.appState.attempt = attempt;
  return attempt;
}

/** The attempt in memory is ahead of the stored one, except in what others may write. */
function resume(
  reconcile: AppReconcile,
  stored: OperationState,
  known: OperationAttempt | undefined,
): OperationAttempt {
  const { progress, startedAt, phase, finishedAt, retryCount, message } = stored;
  const same = known && (progress ? known.id === progress.run : known.startedAt === startedAt);
  const attempt = same ? known : attemptFor(reconcile, stored);
  attempt.inherited ||= !same;
  attempt.operationState = { ...attempt.operationState, phase, finishedAt, retryCount, message };
  return attempt;
}

/** The attempt for the stored operation state, or for an operation that waits to be picked up. */
export function currentAttempt(reconcile: AppReconcile): OperationAttempt | undefined {
  const { appState, clock } = reconcile;
  const { application } = reconcile.store;
  const stored = application.status?.operationState;
  const known = appState.attempt instanceof OperationAttempt ? appState.attempt : undefined;
  if (isRunning(stored)) return (appState.attempt = resume(reconcile, stored, known));
  if (!application.operation) return undefined;
  const unstarted =
    known && known.id !== stored?.progress?.run && (known.progress.stage === 'Check' || known.unrecorded);
  if (unstarted && sameJson(known.operation, application.operation) && sameJson(appState.takenUpWith, application.spec))
    return known;
  // What was seen of the sources may be older than the operation, and the result must not be compared with that.
  appState.invalidateSources(clock.now());
  appState.takenUpWith = application.spec;
  return beginAttempt(reconcile, application.operation);
}

export function stateOf(
  { operationState: state, progress, results }: OperationAttempt,
  message = state.message,
): OperationState {
  const syncResult = { ...state.syncResult, resources: listedResults(results.values()) };
  return { ...state, message: message && clip(message), progress, syncResult };
}

/** Stores an attempt that goes on. */
export async function saveAttempt(
  reconcile: AppReconcile,
  attempt: OperationAttempt,
  message?: string,
  change: ApplicationChange = {},
): Promise<void> {
  const { metadata, status } = reconcile.store.application;
  const first = !isRunning(status?.operationState);
  const finalizers = change.metadata?.finalizers ?? metadata.finalizers;
  const guarded = !metadata.deletionTimestamp && (attempt.planned?.ownership.hooks.length ?? 0) > 0;
  await reconcile.store.save({
    ...change,
    metadata: { ...change.metadata, finalizers: guarded ? toggled(finalizers, OPERATION_FINALIZER, true) : finalizers },
    status: { ...change.status, operationState: stateOf(attempt, message) },
  });
  attempt.savedAt = reconcile.clock.now();
  attempt.unrecorded = false;
  if (first) reconcile.log.info({ revisions: revisionsOf(attempt.operationState.syncResult) }, 'operation started');
}
