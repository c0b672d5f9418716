import type { ApplicationCondition } from '../../../api/application-status.js';
import type { Manifest } from '../../../api/object.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { clip } from '../../../lib/json.js';
import { someOf } from '../../../lib/lists.js';
import { conditionsFrom, DELETION_ERROR } from '../../../sync/conditions.js';
import { cascadeOf, isEngines, isForHooks } from '../../../sync/finalizers.js';
import { holdsData, nameOf } from '../../../sync/identity.js';
import { including } from '../../../sync/inventory.js';
import { startOf } from '../../../sync/operation-state.js';
import { deletionOf, deletionOptions, type Removal } from '../../../sync/removal.js';
import { instanceOf, marked } from '../../../sync/tracking.js';
import { planDeletion, waveAfter, waveFrom, type Wave } from '../../../sync/waves.js';
import type { ClusterAccess } from '../cluster/access.js';
import { addressOf, PARALLEL } from '../cluster/live-objects.js';
import { forbiddenReason } from '../cluster/permissions.js';
import { diffOptionsFor } from '../compare/drift.js';
import { withoutRefresh } from '../compare/status.js';
import { save, type AppReconcile, type ClusterReconcile } from '../context.js';
import { advancePermitted, CLEANUP, planned } from '../operation/actions.js';
import { resultOfError } from '../operation/advance.js';
import { DONE, PENDING, SyncAttempt, type StepResult } from '../operation/attempt.js';
import type { SyncContext } from '../operation/context.js';
import { cleanUpHooks } from '../operation/hooks.js';
import { currentRevisions, mapRender, renderOf, type MappedRender } from '../render/render.js';
import { findPruneCandidates, type LiveLeftover, type PruneCandidates } from './candidates.js';
import { removeAll, waitIfUnknown } from './prune.js';
import { awaitSuccessor } from './successor.js';

const HOW_TO_GO_ON = 'Refresh the Application to try again, or remove its finalizers to leave its objects';

/** Chunks written now would be collected with the Application, so the stored inventory is left as it is. */
function keepStoredInventory(reconcile: AppReconcile): void {
  if (reconcile.appState.inventory)
    reconcile.appState.inventory = { ...reconcile.appState.inventory, entries: reconcile.inventory };
}

async function removeFinalizers(reconcile: AppReconcile): Promise<void> {
  keepStoredInventory(reconcile);
  await save(reconcile, {
    metadata: { finalizers: reconcile.application.metadata.finalizers?.filter((name) => !isEngines(name)) },
  });
}

async function abandon(reconcile: AppReconcile, cause: string): Promise<void> {
  const names = [...reconcile.inventory.values()].map(({ ref }) => nameOf(ref));
  const message = `Deleted without its ${names.length} objects (${someOf(names, 10)}): ${cause}`;
  await removeFinalizers(reconcile);
  reconcile.context.events.record(reconcile.application, { type: 'Warning', reason: 'ResourcesAbandoned', message });
  reconcile.log.warn({ objects: names.length, cause: message }, 'objects abandoned');
}

async function saveDeletion(
  reconcile: AppReconcile,
  attempt: SyncAttempt,
  message?: string,
  problem?: ApplicationCondition,
): Promise<void> {
  const { status } = reconcile.application;
  const { hooks } = attempt;
  const deletion = {
    progress: attempt.progress,
    message: message && clip(message),
    hooks: hooks.length > 0 ? hooks : undefined,
  };
  const conditions = conditionsFrom(problem ? [problem] : [], status?.conditions, reconcile.clock.now());
  const health = {
    ...status?.health,
    status: 'Progressing' as const,
    message: deletion.message ?? 'It is being deleted',
  };
  keepStoredInventory(reconcile);
  await save(reconcile, {
    metadata: { annotations: withoutRefresh(reconcile) },
    status: { deletion, conditions, health },
  });
  attempt.savedAt = reconcile.clock.now();
}

/** A refresh starts a failed deletion again. */
function currentAttempt({ application, appState, clock }: AppReconcile): SyncAttempt {
  const { metadata, spec, status } = application;
  const stored = status?.deletion;
  const again = stored?.progress.failure !== undefined && appState.refreshing !== undefined;
  const fresh = startOf(application, ['deletion', stored?.progress.run]);
  const stage = stored?.progress.stage ?? 'PreDelete';
  const progress = stored && !again ? stored.progress : { ...fresh, stage, wave: Number.MIN_SAFE_INTEGER };
  if (appState.attempt?.id === progress.run) return appState.attempt;
  const operation = { sync: { syncOptions: deletionOptions(application, spec.syncPolicy?.syncOptions) } };
  const record = { startedAt: metadata.deletionTimestamp ?? '', results: again ? [] : stored?.hooks };
  return (appState.attempt = new SyncAttempt(operation, progress, record, clock.now()));
}

/** Marks shared objects as the other application's, so that it can prune them one day. */
async function handOver(
  { writer, liveObjects: objects, context, tracking }: SyncContext,
  shared: PruneCandidates['shared'],
): Promise<void> {
  await mapLimit(shared, PARALLEL, async (found) => {
    const newOwner = context.applications.get(found.with);
    if (!newOwner) return;
    const by = {
      ...tracking,
      instance: instanceOf(newOwner, context.namespace),
      namespace: newOwner.spec.destination.namespace ?? '',
    };
    const { labels, annotations } = marked(
      { ...found.live, metadata: { name: found.ref.name } },
      found.ref,
      by,
    ).metadata;
    const merge = { metadata: { uid: found.live.metadata.uid, labels, annotations } };
    objects.observe(found, await writer.patch<Manifest>(found.resource, addressOf(found), { merge }));
  });
}

/** Nothing else will tell of these once the Application has gone. What holds data is named first. */
function announceKept({ context, application, attempt, log }: SyncContext, kept: LiveLeftover[]): void {
  if (kept.length === 0) return;
  const ranked = kept.toSorted((a, b) => Number(holdsData(b.ref)) - Number(holdsData(a.ref)));
  const names = ranked.map(({ id, ref }) => {
    const why = attempt.objections.get(id);
    return `${ref.kind} ${ref.namespace && `${ref.namespace}/`}${ref.name}${why ? ` (${why})` : ''}`;
  });
  const message = `These stay after the Application: ${someOf(names, 10)}`;
  context.events.record(application, { type: 'Normal', reason: 'ResourcesKept', message });
  log.info({ objects: kept.length, kept: message }, 'objects kept');
}

async function advanceDelete(sync: SyncContext): Promise<StepResult> {
  const candidates = await findPruneCandidates(sync);
  const wait = waitIfUnknown(sync, candidates);
  if (wait) return wait;
  await handOver(sync, candidates.shared);
  const removalOf = (found: LiveLeftover): Removal => {
    const why = forbiddenReason(sync, found.ref);
    return why === undefined ? deletionOf(found.live, sync.attempt.options) : { kind: 'keep', why };
  };
  const how = { removalOf, propagation: cascadeOf(sync.application), awaitLast: true };
  const result = await removeAll(sync, candidates.leftovers, how);
  if (result.kind === 'done') announceKept(sync, candidates.leftovers);
  return result;
}

/** The render, if the deletion needs one: for its hooks, or in place of a lost inventory. */
async function desiredFor(
  reconcile: ClusterReconcile,
  problem: string | undefined,
): Promise<{ desired?: MappedRender; revision?: string } | StepResult> {
  const hooked = reconcile.application.metadata.finalizers?.some(isForHooks);
  if (!hooked && (reconcile.inventory.size > 0 || problem !== undefined)) return {};
  if (problem !== undefined) return { kind: 'wait', message: `Its deletion hooks cannot run: ${problem}` };
  const current = currentRevisions(reconcile);
  const render = current.kind === 'ready' ? renderOf(reconcile, reconcile.application.spec, current.value) : current;
  if (render.kind === 'pending') return PENDING;
  if (render.kind === 'ready')
    return {
      desired: await mapRender(reconcile, render.value),
      revision: current.kind === 'ready' ? current.value[0] : '',
    };
  if (hooked) return { kind: 'wait', message: `Its deletion hooks cannot be rendered: ${render.message}` };
  return render.transient ? { kind: 'wait', message: `Waiting: ${render.message}` } : {};
}

async function advanceSteps(sync: SyncContext, waves: Wave[]): Promise<StepResult> {
  const { attempt, clock } = sync;
  for (let wave = waveFrom(waves, attempt.progress); wave; wave = waveAfter(waves, wave)) {
    attempt.moveTo(wave, clock.now());
    const result = await (wave.stage === 'Delete'
      ? advanceDelete(sync)
      : advancePermitted(sync, wave, () => Promise.resolve('health')));
    if (result.kind !== 'done') return result;
  }
  attempt.moveTo(CLEANUP, clock.now());
  if (attempt.hooks.length > 0) await sync.checkpoint();
  await cleanUpHooks(sync, attempt, 'HookSucceeded');
  return DONE;
}

async function advanceDeletion(
  reconcile: ClusterReconcile,
  attempt: SyncAttempt,
  problem: string | undefined,
): Promise<StepResult> {
  if (attempt.progress.failure !== undefined) return { kind: 'fail', message: attempt.progress.failure };
  const rendered = (await awaitSuccessor(reconcile, attempt)) ?? (await desiredFor(reconcile, problem));
  if ('kind' in rendered) return rendered;
  const { syncObjects, answers = new Map() } = rendered.desired ?? {};
  if (reconcile.inventory.size === 0)
    reconcile.inventory = including(
      reconcile.inventory,
      syncObjects?.objects.filter(({ ref }) => !forbiddenReason(reconcile, ref)) ?? [],
    );
  keepStoredInventory(reconcile);
  reconcile.clusterCache.ownership.update(reconcile.key, { inventory: reconcile.inventory, leaving: true });
  const checkpoint = (): Promise<void> =>
    saveDeletion(reconcile, attempt, reconcile.application.status?.deletion?.message);
  const sync = Object.assign(reconcile, {
    attempt,
    syncObjects,
    answers,
    diffOptions: diffOptionsFor(reconcile, false, syncObjects),
    checkpoint,
  });
  const naming = { revision: rendered.revision ?? '', startedAt: attempt.startedAt };
  const hooks = reconcile.application.metadata.finalizers?.some(isForHooks) ? (syncObjects?.hooks ?? []) : [];
  const result = await advanceSteps(
    sync,
    planned(sync, () => planDeletion(hooks, cascadeOf(reconcile.application) !== undefined, naming)),
  );
  if (result.kind !== 'fail') return result;
  attempt.progress = { ...attempt.progress, failure: result.message };
  await checkpoint();
  await cleanUpHooks(reconcile, attempt, 'HookFailed');
  return result;
}

async function recordResult(reconcile: AppReconcile, attempt: SyncAttempt, result: StepResult): Promise<void> {
  if (result.kind === 'pending') return;
  if (result.kind === 'done') return removeFinalizers(reconcile);
  const { message } = result;
  if (result.kind === 'fail') {
    reconcile.appState.polled = true;
    return saveDeletion(reconcile, attempt, message, { type: DELETION_ERROR, message: `${message}. ${HOW_TO_GO_ON}` });
  }
  if (result.kind === 'more') reconcile.requeue();
  // Most waits for the garbage collector are over before they would be worth a write.
  const due = result.kind === 'wait' && result.open ? 0 : attempt.savedAt + 1000 - reconcile.clock.now();
  if (due > 0) reconcile.requeueAfter(due);
  else await saveDeletion(reconcile, attempt, message);
}

/** Carries out what the finalizers of a deleted Application ask for, and lifts them. Its operation has ended by now. */
export async function finalize(reconcile: AppReconcile, access: ClusterAccess): Promise<void> {
  const { application, appState } = reconcile;
  const finalizers = application.metadata.finalizers ?? [];
  if (!finalizers.some(isEngines)) return;
  if (cascadeOf(application) === undefined && !finalizers.some(isForHooks)) return removeFinalizers(reconcile);
  if (appState.noCluster?.unknown) return abandon(reconcile, appState.noCluster.problem);
  if (access.kind === 'pending') return;
  const attempt = currentAttempt(reconcile);
  if (access.kind !== 'open') {
    const problem = access.kind === 'invalid' ? { ...access.problem, type: DELETION_ERROR } : access.problem;
    return saveDeletion(reconcile, attempt, `Waiting: ${problem.message}`, problem);
  }
  const advancing = advanceDeletion(access.reconcile, attempt, access.problem?.message);
  await recordResult(
    reconcile,
    attempt,
    await advancing.catch((error: unknown) => resultOfError(access.reconcile, attempt, error)),
  );
}
