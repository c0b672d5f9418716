/** A sync leaves what it may delete only with a confirmation. If a person gives that later, no second sync is needed. */
import type { Application } from '../../../api/application.js';
import type { OperationState } from '../../../api/application-status.js';
import { isApplied } from '../../../sync/automation.js';
import { idOf } from '../../../sync/identity.js';
import { startOf } from '../../../sync/operation-state.js';
import { deletionApproved } from '../../../sync/options.js';
import { judgingFor } from '../compare/drift.js';
import type { Report } from '../compare/status.js';
import { save, type ClusterPass } from '../context.js';
import { Run } from '../operation/attempt.js';
import { prunable, prune } from './prune.js';

/** The last operation, if it pruned and a person has confirmed its deletions since it began. */
function confirmedOperation(application: Application): OperationState | undefined {
  const last = application.status?.operationState;
  const { prune: prunes, dryRun } = last?.operation.sync ?? {};
  return last && prunes && !dryRun && deletionApproved(application, last.startedAt) ? last : undefined;
}

export async function pruneConfirmed(pass: ClusterPass, { survey, desired, revisions = [] }: Report): Promise<void> {
  const { application, memory, clock } = pass;
  const last = confirmedOperation(application);
  const left = survey?.findings.filter(({ removal }) => removal?.kind === 'confirm').map(({ ref }) => idOf(ref));
  if (!desired || !left?.length || !last || !isApplied(application, revisions)) return;

  const { startedAt } = last;
  const operation = { sync: { prune: true, syncOptions: last.operation.sync?.syncOptions } };
  if (memory.confirmed?.startedAt !== startedAt)
    memory.confirmed = new Run(operation, startOf(application, startedAt), { startedAt }, clock.now());
  const { targets, answers } = desired;
  const judging = judgingFor(pass, true, targets);
  const work = Object.assign(pass, {
    run: memory.confirmed,
    targets,
    answers,
    judging,
    checkpoint: () => save(pass, {}),
  });
  const { leftovers } = await prunable(work);
  const confirmed = leftovers.filter(({ id }) => left.includes(id));
  const advance = await prune(work, confirmed, false);
  if (advance.kind === 'more') pass.wake();
}
