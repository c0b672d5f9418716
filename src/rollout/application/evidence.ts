import { operationIdOf, type Application } from '../../api/application.js';
import { isComparedToSpec, isSettled, sameSources } from '../../api/application-state.js';
import type { OperationState } from '../../api/application-status.js';
import { revisionsOf, sourcesOf } from '../../api/source.js';
import type { Ticket } from '../../api/ticket.js';
import { digestOf, sameJson } from '../../lib/json.js';
import { PENDING, send, type MachineState } from './machine.js';

/**
 * What an Application shows of a sync for its ticket.
 *
 * The ticket's write cleared `operationState` while there was no operation, so whatever is there now came after the
 * ticket. That is why nothing here reads a timestamp as a time, and why the engine's clock does not matter.
 */
export interface SyncEvidence {
  /** Where the sync takes a Pending application. */
  at: MachineState;
  /** Tells one finished sync from another. */
  id?: string;
  message: string;
}

export function hasOwnOperation(application: Application, ticket: Ticket): boolean {
  return operationIdOf(application.operation) === ticket.operationId;
}

export function isRunningHook({ status }: Application): boolean {
  const results = status?.operationState?.syncResult?.resources ?? [];
  return results.some(({ hookType, hookPhase }) => hookType !== undefined && hookPhase === 'Running');
}

/** Between attempts an operation stays Running, with `finishedAt` set. */
export function isWaitingToRetry({ operation, status }: Application): boolean {
  const state = status?.operationState;
  return operation !== undefined && state?.phase === 'Running' && state.finishedAt !== undefined;
}

/** Whoever started it: not partial, not a dry run, with hooks, and of the pinned sources at the pinned revisions. */
function isFullSync({ operation, syncResult }: OperationState, application: Application, ticket: Ticket): boolean {
  const { sync } = operation;
  if (!sync || sync.dryRun || sync.resources?.length || sync.manifests?.length || sync.syncStrategy?.apply)
    return false;
  const [revisions = ticket.revisions] = [revisionsOf(syncResult), revisionsOf(sync)].filter(({ length }) => length);
  const sources = [syncResult ?? {}, sync].find((holder) => sourcesOf(holder).length > 0);
  return sameJson(revisions, ticket.revisions) && (!sources || sameSources(application, sources));
}

/** Undefined if the machine does not take this operation for the ticket's sync. */
function fromOperation(operation: OperationState, application: Application, ticket: Ticket): SyncEvidence | undefined {
  const { phase, message = '', syncResult, startedAt } = operation;
  const ownOperationId = operationIdOf(operation.operation) === ticket.operationId;
  const full = isFullSync(operation, application, ticket);
  const seen = send(PENDING, { type: 'sync seen', ownOperationId, pinnedRevision: full });
  if (seen.node === PENDING.node) return undefined;
  if (phase === 'Running' || phase === 'Terminating') return { at: seen, message };

  const id = ownOperationId ? ticket.operationId : digestOf([startedAt, operation.operation]);
  // What was asked for is enough to fail a ticket. To pass it, the result itself has to name the pins.
  const pinnedRevision = full && sameJson(revisionsOf(syncResult), ticket.revisions);
  const succeeded = { type: 'sync succeeded', ownOperationId, pinnedRevision } as const;
  const at = send(seen, phase === 'Succeeded' ? succeeded : { type: 'sync failed' });
  return at.node === seen.node ? undefined : { at, id, message };
}

/** A later operation replaces `operationState`, but history keeps the ID of one that succeeded. */
function fromHistory({ status }: Application, ticket: Ticket): SyncEvidence {
  const last = status?.history?.at(-1);
  const at = send(PENDING, {
    type: 'sync in history',
    ownOperationId: last?.initiatedBy?.username === ticket.operationId,
    pinnedRevision: sameJson(revisionsOf(last), ticket.revisions),
  });
  return { at, id: at.node === PENDING.node ? undefined : ticket.operationId, message: '' };
}

export function syncEvidence(application: Application, ticket: Ticket): SyncEvidence {
  const operation = application.status?.operationState;
  return (operation && fromOperation(operation, application, ticket)) ?? fromHistory(application, ticket);
}

/** The status was computed from the present spec, at these revisions. */
export function statusDescribes(application: Application, revisions: string[]): boolean {
  return sameJson(revisionsOf(application.status?.sync), revisions) && isComparedToSpec(application);
}

/** Healthy, but not with its pinned manifests: as after `kubectl rollout undo`. That health says nothing of the release. */
export function hasDrifted(application: Application): boolean {
  const { health, sync } = application.status ?? {};
  return health?.status === 'Healthy' && sync?.status === 'OutOfSync' && !isSettled(application);
}
