/** An Application without an operation: compare it, report, and let automated sync act. */
import type { Operation } from '../../api/application-spec.js';
import type { ApplicationCondition } from '../../api/application-status.js';
import { revisionFields } from '../../api/source.js';
import { sameJson } from '../../lib/json.js';
import { automate } from '../../sync/automation.js';
import { SYNC_ERROR } from '../../sync/conditions.js';
import { including } from '../../sync/inventory.js';
import { isSelfHeal } from '../../sync/operation-state.js';
import { forbiddenReason } from './cluster/permissions.js';
import { changeFor, compare, comparedTo, namespaceChanged, type StatusReport } from './compare/status.js';
import type { AppReconcile, ClusterReconcile } from './context.js';
import { dependencyCondition } from './dependencies.js';
import { windowBlock } from './operation/advance.js';
import { removeStrayFinalizers } from './operation/hooks.js';
import { beginAttempt, saveAttempt } from './operation/record.js';
import { pruneConfirmed } from './prune/confirmed.js';
import { OUTAGE_TOLERANCE } from './render/render.js';

/** What automated sync makes of a comparison: an operation to start, or a condition that says why not. */
function automationFor(
  reconcile: ClusterReconcile,
  { sync, comparison, revisions }: StatusReport,
): { operation?: Operation; refusal?: ApplicationCondition } {
  if (sync !== 'OutOfSync' || !comparison || !revisions) return {};
  const now = reconcile.clock.now();
  const divergence = { revisions, findings: comparison.findings, namespaceChanged: namespaceChanged(reconcile) };
  const automation = automate(reconcile.store.application, divergence, now);
  if (automation.kind === 'later') reconcile.requeueAfter(automation.at - now);
  if (automation.kind === 'refuse') return { refusal: { type: SYNC_ERROR, message: automation.message } };
  return automation.kind === 'start' && windowBlock(reconcile, { manual: false }) === undefined ? automation : {};
}

/** A sync waits for the application's dependencies. A repair only puts back what has been synced, and does not. */
async function orderedAutomation(
  reconcile: ClusterReconcile,
  report: StatusReport,
): Promise<ReturnType<typeof automationFor>> {
  const automation = automationFor(reconcile, report);
  const { operation } = automation;
  const refusal =
    operation && !isSelfHeal(operation) ? await dependencyCondition(reconcile, report.revisions ?? []) : undefined;
  if (!refusal) reconcile.appState.stuckSince = undefined;
  return refusal ? { refusal } : automation;
}

/** Recording its revisions and its objects with the comparison spares the operation a write of its own. */
async function startOperation(reconcile: ClusterReconcile, operation: Operation, report: StatusReport): Promise<void> {
  const { store } = reconcile;
  const attempt = beginAttempt(reconcile, operation);
  const revisions = revisionFields(store.application.spec, report.revisions ?? []);
  attempt.operationState.syncResult = { ...attempt.operationState.syncResult, ...revisions };
  const permitted = report.desired?.syncObjects.objects.filter(
    ({ ref }) => forbiddenReason(reconcile, ref) === undefined,
  );
  store.inventory = including(store.inventory, permitted ?? []);
  await saveAttempt(reconcile, attempt, undefined, { ...changeFor(reconcile, report), operation });
}

/** What an application without an operation no longer needs. */
function dropUnused(
  { appState, clusterCache, key, liveObjects }: ClusterReconcile,
  { comparison, desired }: StatusReport,
): void {
  clusterCache.retain(key, liveObjects.used);
  const uids = new Set(comparison?.subjects.map(({ live }) => live.metadata.uid));
  for (const uid of appState.healthHistory.keys()) if (!uids.has(uid)) appState.healthHistory.delete(uid);
  for (const id of appState.drift.keys()) if (!desired?.syncObjects.declared.has(id)) appState.drift.delete(id);
  appState.declared.clear();
}

/** Just after a start, an outage of the repository is no reason to take back what the last leader found. */
function standsDuringOutage(reconcile: AppReconcile): boolean {
  const { appState, clock } = reconcile;
  const { application } = reconcile.store;
  const { status, comparedTo: compared } = application.status?.sync ?? {};
  if (status === 'Unknown' || !sameJson(compared, comparedTo(reconcile))) return false;
  return !appState.rendered && appState.refreshing === undefined && clock.now() - appState.since < OUTAGE_TOLERANCE;
}

export async function reconcileIdle(reconcile: ClusterReconcile): Promise<void> {
  const { appState, store } = reconcile;
  appState.polled = false;
  const report = await compare(reconcile);
  appState.polled ||= report?.sync !== 'Synced';
  if (!report || (report.outage && standsDuringOutage(reconcile))) return;
  appState.rendered ||= report.desired !== undefined;

  const { operation, refusal } = await orderedAutomation(reconcile, report);
  if (operation) return startOperation(reconcile, operation, report);
  await store.save(changeFor(reconcile, { ...report, conditions: report.conditions.concat(refusal ?? []) }));
  if (!report.comparison) return;

  await removeStrayFinalizers(reconcile, report.desired?.syncObjects.hooks ?? []);
  await pruneConfirmed(reconcile, report);
  dropUnused(reconcile, report);
}
