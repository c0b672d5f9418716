import type { Application } from '../../api/application.js';
import type { Operation } from '../../api/application-spec.js';
import type { Reason } from '../../api/reasons.js';
import type { Ticket } from '../../api/ticket.js';
import { clip, digestOf } from '../../lib/json.js';
import type { PipelineView } from '../pipeline.js';
import { deadlineOf, isManual } from '../step/strategy.js';
import type { AssignedTarget, TicketRequest } from './assessment.js';
import { hasOwnOperation } from './evidence.js';
import { projectWindow } from './project-window.js';
import type { TargetCandidates } from './targets.js';
import { blockedSince, terminateOperation, withBlock } from './writes.js';

/** One application of the newest plan, with its ticket of this set. */
export interface StepMember extends TargetCandidates {
  live: Application | undefined;
  ticket: Ticket | undefined;
}

/** Its target in the next Rollout differs from its released one, or from its ticket's, or no pass has covered that. */
export function isWork({ next, released, ticket }: StepMember, held: boolean): boolean {
  if (!next) return false;
  const { digest } = next.target;
  if (ticket?.kind === 'adopted' && ticket.digest === digest) return false;
  if (released?.target.digest !== digest) return true;
  if (!ticket || held) return false;
  return ticket.digest !== digest || (ticket.rollout > released.rollout && !ticket.catchUp);
}

/** The target that it is to run now: its step's Rollout once that has started, else what the step last passed. */
export function wantedTarget({
  activeStep,
  next,
  released,
  newest,
  live,
  ticket,
}: StepMember): AssignedTarget | undefined {
  if (activeStep?.started && next) return next;
  // An Application without a ticket may be ahead of the released target, and is never taken back to it.
  return live && !ticket && released?.target.digest !== newest?.target.digest ? undefined : released;
}

function isWorthRetrying(
  pipeline: PipelineView,
  { live, ticket }: StepMember,
  wanted: AssignedTarget,
  work: boolean,
): boolean {
  if (!live || !ticket?.outcome) return false;
  if (ticket.outcome.reason === 'ClusterUnreachable' && !pipeline.snapshot.engine.isUnreachable(live)) return true;
  const { retries = 0, regroups } = pipeline.history.numbered(wanted.rollout)?.spec ?? {};
  return ticket.rollout === wanted.rollout
    ? retries > (ticket.outcome.retries ?? 0)
    : (work && !regroups) || retries > 0;
}

export function ticketRequestFor({ activeStep }: StepMember, assigned: AssignedTarget, work: boolean): TicketRequest {
  return { assigned, kind: !activeStep || isManual(activeStep.step) ? 'manual' : 'sync', catchUp: !work };
}

export function needsTicket(pipeline: PipelineView, member: StepMember, request: TicketRequest): boolean {
  const { ticket } = member;
  const { assigned, kind, catchUp } = request;
  if (!ticket) return true;
  if (ticket.rollout > assigned.rollout) return false;
  if (ticket.digest !== assigned.target.digest) return true;
  switch (ticket.outcome?.state) {
    case 'Healthy':
      return false;
    case 'Skipped':
      return true;
    case 'Failed':
      return isWorthRetrying(pipeline, member, assigned, !catchUp);
    case undefined:
      return ticket.kind === 'manual' && kind === 'sync';
  }
}

export interface Blocker {
  reason: Reason;
  message: string;
  wakeAt?: number;
  preemptWrite?: Application;
}

function describeOperation({ sync, initiatedBy }: Operation = {}): string {
  if (sync?.autoHealAttemptsCount !== undefined) return 'its self-heal';
  // Argo CD leaves the count out of the first self-heal, but names the objects.
  if (initiatedBy?.automated && !initiatedBy.username)
    return sync?.resources?.length ? 'its self-heal' : 'its automated sync';
  return `a sync by ${initiatedBy?.username ?? 'someone else'}`;
}

/** Another's operation gets as long as ours would, counted from when we first found it in the way. */
function foreignOperationBlocker(live: Application, deadline: number, now: number): Blocker {
  const running = live.status?.operationState;
  const cause = running?.phase === 'Running' && running.message ? `: ${clip(running.message, 300)}` : '';
  const message = `${describeOperation(live.operation)} has to end first${cause}`;
  const blocker = { reason: 'OperationInTheWay', message } as const;
  const operation = digestOf(live.operation).slice(0, 8);
  const since = blockedSince(live, operation);
  if (since === undefined) return { ...blocker, preemptWrite: withBlock(live, operation, now) };
  const endsAt = Date.parse(since) + deadline;
  return now < endsAt ? { ...blocker, wakeAt: endsAt } : { ...blocker, preemptWrite: terminateOperation(live) };
}

/** What keeps a ticket that is needed from being written, whatever the step's own gates say. No slot is taken. */
export function blockerOf(
  pipeline: PipelineView,
  member: StepMember,
  request: TicketRequest,
  now: number,
): Blocker | { wakeAt?: number } {
  const { live, ticket, activeStep } = member;
  if (live?.metadata.deletionTimestamp) {
    return { reason: 'BeingDeleted', message: 'it is being deleted, and will be created again' };
  }
  const skipped = pipeline.clusters.whySkipped(request.assigned.target.spec.destination);
  if (skipped !== undefined) return { reason: 'ReconcileSkipped', message: skipped };
  if (live?.operation) {
    if (!ticket || !hasOwnOperation(live, ticket))
      return foreignOperationBlocker(live, deadlineOf(activeStep?.step), now);
    return { reason: 'OperationInTheWay', message: `its operation for rollout ${ticket.rollout} has to end first` };
  }
  const { metadata, target } = request.assigned;
  return request.kind === 'sync' ? projectWindow(pipeline, { metadata, spec: target.spec }, now) : {};
}
