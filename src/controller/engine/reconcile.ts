import { skipsReconcile } from '../../api/cluster.js';
import { revisionFields } from '../../api/source.js';
import { sameJson } from '../../lib/json.js';
import { automate } from '../../sync/automation.js';
import { COMPARISON_ERROR, SYNC_ERROR } from '../../sync/conditions.js';
import { including } from '../../sync/inventory.js';
import { isRunning } from '../../sync/operation-state.js';
import { WriteRefusedError } from '../require-write.js';
import { isTenant } from '../tenancy.js';
import { accessFor, invalid, type ClusterAccess } from './cluster/access.js';
import { forbiddenReason, permissionOf } from './cluster/permissions.js';
import {
  changeFor,
  compare,
  comparedTo,
  namespaceChanged,
  noteRefresh,
  unknownStatus,
  type StatusReport,
} from './compare/status.js';
import { loadInventory, save, type AppReconcile, type ClusterReconcile } from './context.js';
import { windowBlock } from './operation/advance.js';
import { removeStrayFinalizers } from './operation/hooks.js';
import { beginAttempt, reconcileOperation, saveAttempt } from './operation/operation.js';
import { pruneConfirmed } from './prune/confirmed.js';
import { finalize } from './prune/finalize.js';
import { OUTAGE_TOLERANCE } from './render/render.js';

/** Lets automated sync act on a comparison. Returns whether it has stored an operation. */
async function automateFrom(reconcile: ClusterReconcile, report: StatusReport): Promise<boolean> {
  const { comparison, revisions } = report;
  if (report.sync !== 'OutOfSync' || !comparison || !revisions) return false;
  const now = reconcile.clock.now();
  const automation = automate(
    reconcile.application,
    { revisions, findings: comparison.findings, namespaceChanged: namespaceChanged(reconcile) },
    now,
  );
  if (automation.kind === 'later') reconcile.requeueAfter(automation.at - now);
  if (automation.kind === 'refuse') report.conditions.push({ type: SYNC_ERROR, message: automation.message });
  if (automation.kind !== 'start' || windowBlock(reconcile, { manual: false }) !== undefined) return false;
  const { operation } = automation;
  const attempt = beginAttempt(reconcile, operation);
  // Recording its revisions and its objects now spares the operation a write of its own.
  attempt.operationState.syncResult = {
    ...attempt.operationState.syncResult,
    ...revisionFields(reconcile.application.spec, revisions),
  };
  const permitted = report.desired?.syncObjects.objects.filter(
    ({ ref }) => forbiddenReason(reconcile, ref) === undefined,
  );
  reconcile.inventory = including(reconcile.inventory, permitted ?? []);
  await saveAttempt(reconcile, attempt, undefined, { ...changeFor(reconcile, report), operation });
  return true;
}

/** What an application without an operation no longer needs. */
function dropUnused(
  { appState, clusterCache, key, liveObjects: objects }: ClusterReconcile,
  { comparison, desired }: StatusReport,
): void {
  clusterCache.retain(key, objects.used);
  const uids = new Set([...(comparison?.subjects.values() ?? [])].map(({ live }) => live.metadata.uid));
  for (const uid of appState.healthHistory.keys()) if (!uids.has(uid)) appState.healthHistory.delete(uid);
  for (const id of appState.drift.keys()) if (!desired?.syncObjects.declared.has(id)) appState.drift.delete(id);
  appState.declared.clear();
}

/** Just after a start, an outage of the repository is no reason to take back what the last leader found. */
function standsDuringOutage(reconcile: AppReconcile): boolean {
  const { appState, clock, application } = reconcile;
  const { status, comparedTo: compared } = application.status?.sync ?? {};
  if (status === 'Unknown' || !sameJson(compared, comparedTo(reconcile))) return false;
  return !appState.rendered && appState.refreshing === undefined && clock.now() - appState.since < OUTAGE_TOLERANCE;
}

async function reconcileIdle(reconcile: ClusterReconcile): Promise<void> {
  const { appState } = reconcile;
  appState.polled = false;
  const report = await compare(reconcile);
  appState.polled ||= report?.sync !== 'Synced';
  if (!report || (report.outage && standsDuringOutage(reconcile))) return;
  appState.rendered ||= report.desired !== undefined;
  if (await automateFrom(reconcile, report)) return;
  await save(reconcile, changeFor(reconcile, report));
  if (!report.comparison) return;
  await removeStrayFinalizers(reconcile, report.desired?.syncObjects.hooks ?? []);
  await pruneConfirmed(reconcile, report);
  dropUnused(reconcile, report);
}

/** Whether a comparison is on its way. If not, the inventory is all that others can know of what it declares. */
function willCompare({ application: { metadata, operation, status } }: AppReconcile, access: ClusterAccess): boolean {
  if (metadata.deletionTimestamp || operation || isRunning(status?.operationState)) return false;
  return access.kind === 'pending' || access.problem === undefined;
}

async function act(reconcile: AppReconcile, access: ClusterAccess): Promise<void> {
  const { application, appState, key } = reconcile;
  noteRefresh(reconcile);
  if (await reconcileOperation(reconcile, access)) return;
  if (application.metadata.deletionTimestamp) return finalize(reconcile, access);
  appState.attempt = undefined;
  appState.clusterCache?.ownership.update(key, { operation: undefined });
  if (access.kind === 'pending') return;
  if (access.problem) await save(reconcile, changeFor(reconcile, unknownStatus(access.problem)));
  else if (access.kind === 'open') await reconcileIdle(access.reconcile);
}

/** One pass: reads the present, does what can be done now, and writes the Application if anything changed. */
export async function reconcileApplication(reconcile: AppReconcile): Promise<void> {
  const { application, appState, key } = reconcile;
  const unreadable = await loadInventory(reconcile);
  appState.clusterCache?.ownership.update(key, { inventory: reconcile.inventory });
  const skipped = skipsReconcile(application);
  const access = unreadable === undefined ? accessFor(reconcile) : invalid(unreadable);
  // Without a project to ask, only the administrators' own applications keep their claims.
  if (access.kind === 'open') appState.clusterCache?.ownership.permit(key, permissionOf(access.reconcile));
  else if (!isTenant(reconcile.context, application.metadata.namespace))
    appState.clusterCache?.ownership.permit(key, () => true);
  else if (access.kind === 'invalid') appState.clusterCache?.ownership.permit(key, () => false);
  if (skipped || !willCompare(reconcile, access)) appState.clusterCache?.ownership.markReported(key);
  if (skipped) return;
  await act(reconcile, access).catch(async (error: unknown) => {
    if (error instanceof WriteRefusedError)
      await save(reconcile, changeFor(reconcile, unknownStatus({ type: COMPARISON_ERROR, message: error.message })));
    throw error;
  });
}
