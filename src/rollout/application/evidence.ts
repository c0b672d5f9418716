import { operationIdOf, type Application } from '../../api/application.js';
import { isComparedToSpec, isSettled, sameSources } from '../../api/application-state.js';
import type { OperationState } from '../../api/application-status.js';
import { revisionsOf, sourcesOf } from '../../api/source.js';
import type { Ticket } from '../../api/ticket.js';
import { digestOf, sameJson } from '../../lib/json.js';

/**
 * What an Application shows of a full sync of its ticket's target. `id` tells one sync from another.
 *
 * The ticket's write cleared `operationState` while there was no operation, so whatever is there now came after the
 * ticket. That is why nothing here reads a timestamp as a time, and why the engine's clock does not matter.
 */
export type SyncEvidence =
  | { kind: 'none' }
  | { kind: 'running'; message: string }
  | { kind: 'succeeded'; id: string }
  | { kind: 'failed'; id: string; message: string };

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

function fromState(state: OperationState, application: Application, ticket: Ticket): SyncEvidence | undefined {
  const own = operationIdOf(state.operation) === ticket.operationId;
  const full = isFullSync(state, application, ticket);
  if (!own && !full) return undefined;
  const id = own ? ticket.operationId : digestOf([state.startedAt, state.operation]);
  const message = state.message ?? '';
  if (state.phase === 'Running' || state.phase === 'Terminating') return { kind: 'running', message };
  if (state.phase !== 'Succeeded') return { kind: 'failed', id, message };
  return full && sameJson(revisionsOf(state.syncResult), ticket.revisions) ? { kind: 'succeeded', id } : undefined;
}

export function syncEvidence(application: Application, ticket: Ticket): SyncEvidence {
  const { operationState, history } = application.status ?? {};
  const evidence = operationState && fromState(operationState, application, ticket);
  if (evidence) return evidence;
  // A later operation has replaced the state of ours, but history keeps our ID if ours succeeded.
  const last = history?.at(-1);
  const ours = last?.initiatedBy?.username === ticket.operationId && sameJson(revisionsOf(last), ticket.revisions);
  return ours ? { kind: 'succeeded', id: ticket.operationId } : { kind: 'none' };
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
