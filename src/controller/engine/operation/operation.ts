import { operationIdOf, type Operation } from '../../../api/application.js';
import { CLUSTER_UNREACHABLE, RECONCILE_SKIPPED, type OperationState } from '../../../api/application-status.js';
import { revisionsOf } from '../../../api/source.js';
import { clip, sameJson } from '../../../lib/json.js';
import { formatDuration } from '../../../lib/time.js';
import { OPERATION_FINALIZER, toggled } from '../../../sync/finalizers.js';
import {
  afterAttempt,
  begin,
  historyAfter,
  isRunning,
  listedResults,
  nextAttempt,
  PROGRESS_FORMAT,
  retryAt,
  startOf,
  type Ending,
} from '../../../sync/operation-state.js';
import type { Access } from '../cluster/access.js';
import { blindReport, changeFor, compare, type Report } from '../compare/status.js';
import { save, type Change, type ClusterPass, type Pass } from '../context.js';
import { CLEANUP } from './actions.js';
import { advanceAttempt, faultOf, noteError, type SyncRun } from './advance.js';
import { Run, type Advance } from './attempt.js';
import { cleanUpHooks } from './hooks.js';

/** Progress that is only for people to see is written no more often than this. */
const REPORT_EVERY = 2000;

function runFor({ application, clock }: Pass, state: OperationState): SyncRun {
  const progress = state.progress ?? startOf(application, state.startedAt);
  const stored = { startedAt: state.startedAt, results: state.syncResult?.resources };
  const syncResult = state.syncResult ?? begin(application, state.operation, 0).syncResult;
  return Object.assign(new Run(state.operation, progress, stored, clock.now()), { state: { ...state, syncResult } });
}

/** Makes an operation the application's run. Nothing is stored yet, and nothing is changed until it is. */
export function takeUp(pass: Pass, operation: Operation): SyncRun {
  const run = runFor(pass, begin(pass.application, operation, pass.clock.now()));
  pass.memory.run = run;
  return run;
}

/** The run in memory is ahead of the stored one, except in what others may write. */
function resume(pass: Pass, stored: OperationState, known: SyncRun | undefined): SyncRun {
  const { progress, startedAt, phase, finishedAt, retryCount, message } = stored;
  const same = known && (progress ? known.id === progress.run : known.startedAt === startedAt);
  const run = same ? known : runFor(pass, stored);
  run.inherited ||= !same;
  run.state = { ...run.state, phase, finishedAt, retryCount, message };
  return run;
}

/** The run for the stored operation state, or for an operation that waits to be picked up. */
function currentRun(pass: Pass): SyncRun | undefined {
  const { application, memory, clock } = pass;
  const stored = application.status?.operationState;
  const known = memory.run?.state ? (memory.run as SyncRun) : undefined;
  if (isRunning(stored)) return (memory.run = resume(pass, stored, known));
  if (!application.operation) return undefined;
  const unstarted = known && known.id !== stored?.progress?.run && known.progress.stage === 'Check';
  if (unstarted && sameJson(known.operation, application.operation) && sameJson(memory.takenUpWith, application.spec))
    return known;
  // What was seen of the sources may be older than the operation, and the result must not be compared with that.
  memory.distrustSources(clock.now());
  memory.takenUpWith = application.spec;
  return takeUp(pass, application.operation);
}

function stateOf({ state, progress, results }: SyncRun, message = state.message): OperationState {
  const syncResult = { ...state.syncResult, resources: listedResults(results.values()) };
  return { ...state, message: message && clip(message), progress, syncResult };
}

/** Stores a run that goes on. */
export async function saveRun(pass: Pass, run: SyncRun, message?: string, change: Change = {}): Promise<void> {
  const { metadata, status } = pass.application;
  const first = !isRunning(status?.operationState);
  const finalizers = change.metadata?.finalizers ?? metadata.finalizers;
  const guarded = !metadata.deletionTimestamp && (run.planned?.claim?.hooks.length ?? 0) > 0;
  await save(pass, {
    ...change,
    metadata: { ...change.metadata, finalizers: guarded ? toggled(finalizers, OPERATION_FINALIZER, true) : finalizers },
    status: { ...change.status, operationState: stateOf(run, message) },
  });
  run.savedAt = pass.clock.now();
  if (first) pass.log.info({ revisions: revisionsOf(run.state.syncResult) }, 'operation started');
}

/** The comparison to store beside an operation's state. Undefined while it cannot be made yet. */
async function reportFor(access: Access): Promise<Report | undefined> {
  if (access.kind === 'pending') return undefined;
  if (access.kind !== 'open') return blindReport(access.problem);
  if (access.problem) return blindReport(access.problem);
  const { application, memory } = access.pass;
  if (sameJson(memory.run?.progress.destination, application.spec.destination)) return compare(access.pass);
  return { ...blindReport({ type: '', message: 'The destination changed during the operation' }), conditions: [] };
}

/** The one write that ends an attempt. Sync and health in it are at least as new as the attempt's own writes. */
async function finish(pass: Pass, run: SyncRun, ending: Ending, access: Access): Promise<void> {
  const { application, clock, metrics, memory } = pass;
  const state = afterAttempt(stateOf(run), ending, clock.now());
  const ended = !isRunning(state);
  const status = { operationState: state, history: historyAfter(application, state) };
  // The comparison reads the outcome, to know what was applied.
  pass.application = { ...application, status: { ...application.status, ...status } };
  run.cleaned = true;
  const report = await reportFor(access).finally(() => (pass.application = application));
  // A failure claims nothing about the cluster, so it need not wait for a comparison.
  if (!report && ending.phase === 'Succeeded') return;
  const change = report && changeFor(pass, report);
  const finalizers = toggled(
    change ? change.metadata.finalizers : application.metadata.finalizers,
    OPERATION_FINALIZER,
    false,
  );
  await save(pass, {
    status: { ...change?.status, ...status },
    metadata: { ...change?.metadata, finalizers },
    // Another operation, written over this one while it ran, is next.
    operation: ended && sameJson(application.operation, state.operation) ? null : undefined,
  });
  pass.log[ending.phase === 'Succeeded' ? 'info' : 'warn'](
    { phase: state.phase, result: state.message },
    'operation ended',
  );
  if (!ended) return;
  memory.run = memory.takenUpWith = undefined;
  metrics.operations.inc({ phase: state.phase });
  metrics.duration.observe(Math.max(0, clock.now() - Date.parse(state.startedAt)) / 1000);
  // A success is not an Event: at fleet size that would be one more write for every application.
  if (state.phase === 'Succeeded') return;
  pass.context.events.record(application, { type: 'Warning', reason: 'OperationFailed', message: state.message ?? '' });
}

/** Ends a run that has got nowhere for too long. A rollout sets the deadline of its own operations. */
function enforceDeadline(pass: Pass, run: SyncRun, { message, open }: Advance & { kind: 'wait' }): void {
  const { clock, timings } = pass;
  if (open) run.movedAt = clock.now();
  if (open || operationIdOf(run.operation) !== undefined || run.progress.stage === CLEANUP.stage) return;
  const left = run.movedAt + timings.stall - clock.now();
  if (left > 0) return pass.later(left);
  const failure = run.progress.failure ?? `No progress for ${formatDuration(timings.stall)}. ${message}`;
  run.progress = { ...run.progress, failure };
  run.moveTo(CLEANUP, clock.now());
  pass.wake();
}

/** Stores why a run waits, with a comparison if one can be had. */
async function pause(pass: Pass, run: SyncRun, advance: Advance, access: Access): Promise<void> {
  const { operationState, conditions = [] } = pass.application.status ?? {};
  const due = run.savedAt + REPORT_EVERY - pass.clock.now();
  if (advance.kind === 'more') {
    pass.wake();
    // A run that has failed before its first write would otherwise be taken up anew, for ever.
    const unrecorded = run.progress.failure !== undefined && !isRunning(operationState);
    if (due <= 0 || unrecorded) await saveRun(pass, run, advance.message);
  } else if (advance.kind === 'wait') {
    enforceDeadline(pass, run, advance);
    const report = await reportFor(access);
    const others = conditions.filter(({ type }) => type !== CLUSTER_UNREACHABLE && type !== RECONCILE_SKIPPED);
    const reached = { status: { conditions: others.length > 0 ? others : undefined } };
    await saveRun(pass, run, advance.message, report ? changeFor(pass, report) : reached);
  } else if (!isRunning(operationState)) {
    if (due > 0) pass.later(due);
    else await saveRun(pass, run, 'Reading the source and the cluster');
  }
}

function endingOf({ progress: { failure, error }, operation }: Run): Ending {
  if (failure !== undefined) return { phase: error ? 'Error' : 'Failed', message: failure };
  return { phase: 'Succeeded', message: operation.sync?.dryRun ? 'The dry run passed' : 'Synced' };
}

/** Cleans up the hooks of an attempt that has reached its end, and stores the outcome. */
async function conclude(pass: Pass, run: SyncRun, access: Access): Promise<void> {
  const terminated = run.state.phase === 'Terminating';
  let ending = terminated ? { phase: 'Failed' as const, message: terminationOf(run) } : endingOf(run);
  if (!run.cleaned && run.hooks.length > 0) {
    const left = access.kind === 'open' ? await cleanUp(access.pass, run, ending) : undefined;
    if (left?.kind === 'wait' && !(terminated && run.faults > 4)) return pause(pass, run, left, access);
    const cause = left && 'message' in left ? left.message : 'problem' in access ? access.problem?.message : undefined;
    if (left?.kind !== 'done') {
      ending = { phase: 'Error', message: `${ending.message}; its hooks were not cleaned up: ${cause}` };
    }
  }
  await finish(pass, run, ending, access);
}

async function cleanUp(pass: ClusterPass, run: SyncRun, { phase }: Ending): Promise<Advance> {
  try {
    // The outcome is stored first: once its hooks are deleted it could not be told again.
    if (run.state.phase === 'Running') await saveRun(pass, run);
    await cleanUpHooks(
      pass,
      run,
      run.state.phase === 'Terminating' ? undefined : phase === 'Succeeded' ? 'HookSucceeded' : 'HookFailed',
    );
    return { kind: 'done' };
  } catch (error) {
    return faultOf(pass, run, error);
  }
}

function terminationOf({ state: { message } }: SyncRun): string {
  return message ? `Operation terminated. Its last state: ${message}` : 'Operation terminated';
}

/** Between two attempts the application is compared as usual. */
async function awaitRetry(pass: Pass, run: SyncRun, stored: OperationState, access: Access): Promise<void> {
  const wait = retryAt(stored) - pass.clock.now();
  if (wait > 0) {
    pass.later(wait);
    const report = await reportFor(access);
    if (report) await save(pass, changeFor(pass, report));
    return;
  }
  pass.memory.distrustSources(pass.clock.now());
  await save(pass, {
    status: { operationState: nextAttempt(pass.application, { ...stored, progress: run.progress }) },
  });
}

async function advance(pass: Pass, run: SyncRun, access: Access): Promise<Advance> {
  const now = pass.clock.now();
  if (run.progress.format !== PROGRESS_FORMAT)
    return noteError(run, 'another version of Fleetstep began this operation', now);
  if (access.kind === 'pending') return access;
  if (access.kind === 'blocked') {
    const over = run.progress.stage === CLEANUP.stage && run.progress.failure !== undefined;
    return over ? { kind: 'done' } : { kind: 'wait', message: `Waiting: ${access.problem.message}` };
  }
  if (access.problem) return noteError(run, access.problem.message, now);
  return access.kind === 'open' ? advanceAttempt(access.pass, run, () => saveRun(pass, run)) : { kind: 'pending' };
}

/** Carries the application's operation forward. Returns false if it has none. */
export async function operate(pass: Pass, access: Access): Promise<boolean> {
  const run = currentRun(pass);
  if (!run) return false;
  const stored = pass.application.status?.operationState;
  if (pass.application.metadata.deletionTimestamp) run.state = { ...run.state, phase: 'Terminating' };
  if (run.state.phase === 'Terminating') {
    if (access.kind !== 'pending' || run.hooks.length === 0) await conclude(pass, run, access);
  } else if (isRunning(stored) && stored.finishedAt !== undefined) {
    await awaitRetry(pass, run, stored, access);
  } else {
    const result = await advance(pass, run, access);
    await (result.kind === 'done' ? conclude(pass, run, access) : pause(pass, run, result, access));
  }
  return true;
}
