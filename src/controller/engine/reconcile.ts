/** One reconcile of an Application: it reads the present, does what can be done now, and writes what has changed. */
import type { Application } from '../../api/application.js';
import type { ApplicationCondition } from '../../api/application-status.js';
import { skipsReconcile } from '../../api/cluster.js';
import { COMPARISON_ERROR } from '../../sync/conditions.js';
import { isRunning } from '../../sync/operation-state.js';
import { WriteRefusedError } from '../require-write.js';
import { isTenant } from '../tenancy.js';
import { accessFor, invalid, type ClusterAccess } from './cluster/access.js';
import { permissionOf } from './cluster/permissions.js';
import { changeFor, noteRefresh, unknownStatus } from './compare/status.js';
import type { AppReconcile } from './context.js';
import { finalize } from './finalize.js';
import { reconcileIdle } from './idle.js';
import { reconcileOperation } from './operation/operation.js';
import { currentAttempt } from './operation/record.js';

/** Whether a comparison is on its way. If not, the inventory is all that others can know of what it declares. */
function willCompare(application: Application, access: ClusterAccess): boolean {
  const { metadata, operation, status } = application;
  if (skipsReconcile(application) || metadata.deletionTimestamp || operation || isRunning(status?.operationState))
    return false;
  return access.kind === 'pending' || access.problem === undefined;
}

/** Tells the cluster's other applications which objects this one has and may touch, so that they do not prune them. */
function reportOwnership({ appState, context, key, store }: AppReconcile, access: ClusterAccess): void {
  const ownership = appState.clusterCache?.ownership;
  if (!ownership) return;
  ownership.update(key, { inventory: store.inventory });
  // Without a project to ask, only the administrators' own applications keep their objects from others.
  if (access.kind === 'open') ownership.permit(key, permissionOf(access.reconcile));
  else if (!isTenant(context, store.application.metadata.namespace)) ownership.permit(key, () => true);
  else if (access.kind === 'invalid') ownership.permit(key, () => false);
  if (!willCompare(store.application, access)) ownership.markReported(key);
}

export async function reconcileApplication(reconcile: AppReconcile): Promise<void> {
  const { appState, key, store } = reconcile;
  const reportProblem = (problem: ApplicationCondition): Promise<void> =>
    store.save(changeFor(reconcile, unknownStatus(problem)));

  // 1. Find out what it has applied so far, and whether it can work on its cluster.
  const unreadable = await store.loadInventory();
  const access = unreadable === undefined ? accessFor(reconcile) : invalid(unreadable);
  reportOwnership(reconcile, access);
  if (skipsReconcile(store.application)) return;
  noteRefresh(reconcile);

  try {
    // 2. An operation comes first. If the Application is being deleted, this terminates it.
    const attempt = currentAttempt(reconcile);
    if (attempt) return await reconcileOperation({ ...reconcile, attempt, access });

    // 3. Then a deletion.
    if (store.application.metadata.deletionTimestamp) return await finalize(reconcile, access);

    // 4. Otherwise, compare it with its sources.
    appState.attempt = undefined;
    appState.clusterCache?.ownership.update(key, { operation: undefined });
    if (access.kind === 'pending') return;
    if (access.problem) await reportProblem(access.problem);
    else if (access.kind === 'open') await reconcileIdle(access.reconcile);
  } catch (error) {
    if (error instanceof WriteRefusedError) await reportProblem({ type: COMPARISON_ERROR, message: error.message });
    throw error;
  }
}
