import { operationIdOf, type Application } from '../api/application.js';
import type { OperationState } from '../api/application-status.js';
import { digestOf, sameJson } from '../api/json.js';
import { revisionsOf, sourcesOf, type Source } from '../api/source.js';
import type { Ticket } from '../api/ticket.js';
import { normaliseSpec } from '../generate/normalise.js';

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

function sameSources({ spec }: Application, other: { source?: Source; sources?: Source[] }): boolean {
  const normal = (sources: Source[]): unknown => normaliseSpec({ ...spec, source: undefined, sources }).sources;
  const [mine, theirs] = [sourcesOf(spec), sourcesOf(other)];
  return sameJson(mine, theirs) || sameJson(normal(mine), normal(theirs));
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
  const { spec, status } = application;
  const compared = status?.sync?.comparedTo;
  if (!compared || !sameJson(revisionsOf(status?.sync), revisions) || !sameSources(application, compared)) return false;
  const rest = ({ destination, ignoreDifferences }: typeof compared): unknown =>
    normaliseSpec({ project: spec.project, destination, ignoreDifferences });
  return sameJson(rest(spec), rest(compared));
}

/** Healthy, with nothing OutOfSync but leftovers that may not be pruned. */
export function isSettled({ status }: Application): boolean {
  if (status?.health?.status !== 'Healthy') return false;
  if (status.sync?.status === 'Synced') return true;
  const differing = (status.resources ?? []).filter((resource) => resource.status === 'OutOfSync');
  return (
    status.sync?.status === 'OutOfSync' && differing.length > 0 && differing.every((entry) => entry.requiresPruning)
  );
}

/** Healthy, but not with its pinned manifests: as after `kubectl rollout undo`. That health says nothing of the release. */
export function hasDrifted(application: Application): boolean {
  const { health, sync } = application.status ?? {};
  return health?.status === 'Healthy' && sync?.status === 'OutOfSync' && !isSettled(application);
}

/** What keeps an application from being settled, naming the object where the status does. */
export function ailment({ status = {} }: Application): string {
  const { health = {}, resources = [], conditions = [] } = status;
  const error = conditions.find(({ type }) => !type.endsWith('Warning'));
  if (error) return error.message;
  if (health.status !== 'Healthy') return health.message ?? `health is ${health.status ?? 'not yet known'}`;
  const differing = resources.find((resource) => resource.status === 'OutOfSync' && !resource.requiresPruning);
  return differing ? `${differing.kind} ${differing.name} is OutOfSync` : 'its status does not yet describe the pin';
}
