/** A sync leaves what it may delete only with a confirmation. If a person gives that later, no second sync is needed. */
import type { Application } from '../../../api/application.js';
import type { OperationState } from '../../../api/application-status.js';
import { isApplied } from '../../../sync/automation.js';
import { idOf } from '../../../sync/identity.js';
import { startOf } from '../../../sync/operation-state.js';
import { deletionApproved } from '../../../sync/options.js';
import { diffContextFor } from '../compare/drift.js';
import type { StatusReport } from '../compare/status.js';
import type { ClusterReconcile } from '../context.js';
import { SyncAttempt } from '../operation/attempt.js';
import { prunable, prune } from './prune.js';

/** The last operation, if it pruned and a person has confirmed its deletions since it began. */
function confirmedOperation(application: Application): OperationState | undefined {
  const last = application.status?.operationState;
  const { prune: prunes, dryRun } = last?.operation.sync ?? {};
  return last && prunes && !dryRun && deletionApproved(application, last.startedAt) ? last : undefined;
}

export async function pruneConfirmed(
  reconcile: ClusterReconcile,
  { comparison, desired, revisions = [] }: StatusReport,
): Promise<void> {
  const { appState, clock } = reconcile;
  const { application } = reconcile.store;
  const last = confirmedOperation(application);
  const left = comparison?.findings.filter(({ removal }) => removal?.kind === 'confirm').map(({ ref }) => idOf(ref));
  if (!desired || !left?.length || !last || !isApplied(application, revisions)) return;

  const { startedAt } = last;
  const operation = { sync: { prune: true, syncOptions: last.operation.sync?.syncOptions } };
  if (appState.confirmed?.startedAt !== startedAt)
    appState.confirmed = new SyncAttempt(operation, startOf(application, startedAt), { startedAt }, clock.now());
  const { syncObjects, answers } = desired;
  const checkpoint = (): Promise<void> => reconcile.store.save({});
  const sync = { ...diffContextFor(reconcile, true, syncObjects), attempt: appState.confirmed, answers, checkpoint };
  const { leftovers } = await prunable(sync);
  const confirmed = leftovers.filter(({ id }) => left.includes(id));
  const result = await prune(sync, confirmed, false);
  if (result.kind === 'more') reconcile.requeue();
}
