import type { ApplicationCondition } from '../../api/application-status.js';
import { clip } from '../../lib/json.js';
import { someOf } from '../../lib/lists.js';
import { conditionsFrom, DELETION_ERROR } from '../../sync/conditions.js';
import { cascadeOf, isEngines, isForHooks } from '../../sync/finalizers.js';
import { nameOf } from '../../sync/identity.js';
import { including } from '../../sync/inventory.js';
import type { SyncObject } from '../../sync/objects.js';
import { startOf } from '../../sync/operation-state.js';
import { deletionOptions } from '../../sync/removal.js';
import { PENDING, type ActionResult } from '../../sync/sequence.js';
import { planDeletion } from '../../sync/waves.js';
import type { ClusterAccess } from './cluster/access.js';
import { forbiddenReason } from './cluster/permissions.js';
import { diffContextFor } from './compare/drift.js';
import { withoutRefresh } from './compare/status.js';
import type { AppReconcile, ClusterReconcile } from './context.js';
import { awaitDependants } from './dependencies.js';
import { runSequence } from './operation/actions.js';
import { resultOfError } from './operation/advance.js';
import { SyncAttempt } from './operation/attempt.js';
import { cleanUpHooks } from './operation/hooks.js';
import { awaitSuccessor } from './prune/successor.js';
import { currentRevisions, mapRender, renderOf, revisionsIn, type MappedRender } from './render/render.js';

const HOW_TO_GO_ON = 'Refresh the Application to try again, or remove its finalizers to leave its objects';

async function removeFinalizers({ store }: AppReconcile): Promise<void> {
  const finalizers = store.application.metadata.finalizers?.filter((name) => !isEngines(name));
  store.keepStoredInventory();
  await store.save({ metadata: { finalizers } });
}

async function abandon(reconcile: AppReconcile, cause: string): Promise<void> {
  const { context, log, store } = reconcile;
  const names = [...store.inventory.values()].map(({ ref }) => nameOf(ref));
  const message = `Deleted without its ${names.length} objects (${someOf(names, 10)}): ${cause}`;
  await removeFinalizers(reconcile);
  context.events.record(store.application, { type: 'Warning', reason: 'ResourcesAbandoned', message });
  log.warn({ objects: names.length, cause: message }, 'objects abandoned');
}

async function saveDeletion(
  reconcile: AppReconcile,
  attempt: SyncAttempt,
  message?: string,
  problem?: ApplicationCondition,
): Promise<void> {
  const { status } = reconcile.store.application;
  const { hooks, progress } = attempt;
  const deletion = { progress, message: message && clip(message), hooks: hooks.length > 0 ? hooks : undefined };
  const conditions = conditionsFrom(problem ? [problem] : [], status?.conditions, reconcile.clock.now());
  const health = {
    ...status?.health,
    status: 'Progressing' as const,
    message: deletion.message ?? 'It is being deleted',
  };
  reconcile.store.keepStoredInventory();
  const annotations = withoutRefresh(reconcile);
  await reconcile.store.save({ metadata: { annotations }, status: { deletion, conditions, health } });
  attempt.savedAt = reconcile.clock.now();
}

/** A refresh starts a failed deletion again. */
function currentAttempt({ appState, clock, store: { application } }: AppReconcile): SyncAttempt {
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

interface DeletionRender {
  desired?: MappedRender;
  revision?: string;
}

/** The render, if the deletion needs one: for its hooks, or in place of a lost inventory. */
async function desiredFor(
  reconcile: ClusterReconcile,
  problem: string | undefined,
): Promise<DeletionRender | ActionResult> {
  const hooked = reconcile.store.application.metadata.finalizers?.some(isForHooks);
  if (!hooked && (reconcile.store.inventory.size > 0 || problem !== undefined)) return {};
  if (problem !== undefined) return { kind: 'wait', message: `Its deletion hooks cannot run: ${problem}` };
  const current = currentRevisions(reconcile);
  const revisions = current.kind === 'ready' ? revisionsIn(current.value) : [];
  const render = current.kind === 'ready' ? renderOf(reconcile, reconcile.store.application.spec, revisions) : current;
  if (render.kind === 'pending') return PENDING;
  if (render.kind === 'ready') return { desired: await mapRender(reconcile, render.value), revision: revisions[0] };
  if (hooked) return { kind: 'wait', message: `Its deletion hooks cannot be rendered: ${render.message}` };
  return render.transient ? { kind: 'wait', message: `Waiting: ${render.message}` } : {};
}

async function runDeletion(
  reconcile: ClusterReconcile,
  attempt: SyncAttempt,
  rendered: DeletionRender,
): Promise<ActionResult> {
  const { store, clusterCache, key } = reconcile;
  const { syncObjects, answers = new Map() } = rendered.desired ?? {};
  const permitted = (): SyncObject[] =>
    syncObjects?.objects.filter(({ ref }) => !forbiddenReason(reconcile, ref)) ?? [];
  if (store.inventory.size === 0) store.inventory = including(store.inventory, permitted());
  store.keepStoredInventory();
  clusterCache.ownership.update(key, { inventory: store.inventory, leaving: true });

  const checkpoint = (): Promise<void> => saveDeletion(reconcile, attempt, store.application.status?.deletion?.message);
  const sync = { ...diffContextFor(reconcile, false, syncObjects), attempt, answers, checkpoint };
  const naming = { revision: rendered.revision ?? '', startedAt: attempt.startedAt };
  const hooks = store.application.metadata.finalizers?.some(isForHooks) ? (syncObjects?.hooks ?? []) : [];
  const cascades = cascadeOf(store.application) !== undefined;
  const result = await runSequence(sync, 'deletion', () => planDeletion(hooks, cascades, naming));
  if (result.kind !== 'done' && result.kind !== 'fail') return result;

  // The outcome is stored first: once its hooks are deleted it could not be told again.
  if (result.kind === 'fail' || attempt.hooks.length > 0) await checkpoint();
  await cleanUpHooks(reconcile, attempt, result.kind === 'done' ? 'HookSucceeded' : 'HookFailed');
  return result;
}

async function advanceDeletion(
  reconcile: ClusterReconcile,
  attempt: SyncAttempt,
  problem: string | undefined,
): Promise<ActionResult> {
  if (attempt.progress.failure !== undefined) return { kind: 'fail', message: attempt.progress.failure };
  const rendered =
    awaitDependants(reconcile) ?? (await awaitSuccessor(reconcile, attempt)) ?? (await desiredFor(reconcile, problem));
  return 'kind' in rendered ? rendered : runDeletion(reconcile, attempt, rendered);
}

async function recordResult(reconcile: AppReconcile, attempt: SyncAttempt, result: ActionResult): Promise<void> {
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
  const { appState } = reconcile;
  const { application } = reconcile.store;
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
  const result = await advanceDeletion(access.reconcile, attempt, access.problem?.message).catch((error: unknown) =>
    resultOfError(access.reconcile, attempt, error),
  );
  await recordResult(reconcile, attempt, result);
}
