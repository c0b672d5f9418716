import type { Application } from '../../api/application.js';
import type { Reason } from '../../api/reasons.js';
import type { Ticket } from '../../api/ticket.js';
import { digestOf } from '../../lib/json.js';
import { projectWindow } from '../gates/windows.js';
import type { Situation } from '../snapshot.js';
import { deadlineOf, isManual } from '../step/strategy.js';
import { hasOwnOperation } from './evidence.js';
import type { Assignments } from './targets.js';
import { blockedSince, terminated, withBlock, type Assignment, type Issue } from './writes.js';

/** One application of the newest plan, with its ticket of this set. */
export interface Member extends Assignments {
  live: Application | undefined;
  ticket: Ticket | undefined;
}

/** Its target in the next Rollout differs from its released one, or from its ticket's, or no pass has covered that. */
export function isWork({ next, released, ticket }: Member, held: boolean): boolean {
  if (!next) return false;
  const { digest } = next.target;
  if (ticket?.kind === 'adopted' && ticket.digest === digest) return false;
  if (released?.target.digest !== digest) return true;
  if (!ticket || held) return false;
  return ticket.digest !== digest || (ticket.rollout > released.rollout && !ticket.catchUp);
}

/** The target that it is to run now: its step's Rollout once that has started, else what the step last passed. */
export function wantedBy({ stage, next, released, newest, live, ticket }: Member): Assignment | undefined {
  if (stage?.started && next) return next;
  // An Application without a ticket may be ahead of the released target, and is never taken back to it.
  return live && !ticket && released?.target.digest !== newest?.target.digest ? undefined : released;
}

function isWorthRetrying(situation: Situation, { live, ticket }: Member, wanted: Assignment, work: boolean): boolean {
  if (!live || !ticket?.outcome) return false;
  if (ticket.outcome.reason === 'ClusterUnreachable' && !situation.engine.isUnreachable(live)) return true;
  const retries = situation.history.numbered(wanted.rollout)?.spec.retries ?? 0;
  return ticket.rollout === wanted.rollout ? retries > (ticket.outcome.retries ?? 0) : work || retries > 0;
}

export function issueFor({ stage }: Member, assignment: Assignment, work: boolean): Issue {
  return { assignment, kind: !stage || isManual(stage.step) ? 'manual' : 'sync', catchUp: !work };
}

export function needsTicket(situation: Situation, member: Member, issue: Issue): boolean {
  const { ticket } = member;
  const { assignment, kind, catchUp } = issue;
  if (!ticket) return true;
  if (ticket.rollout > assignment.rollout) return false;
  if (ticket.digest !== assignment.target.digest) return true;
  switch (ticket.outcome?.state) {
    case 'Healthy':
      return false;
    case 'Skipped':
      return true;
    case 'Failed':
      return isWorthRetrying(situation, member, assignment, !catchUp);
    case undefined:
      return ticket.kind === 'manual' && kind === 'sync';
  }
}

export interface Obstacle {
  reason: Reason;
  message: string;
  wakeAt?: number;
  eviction?: Application;
}

/** Another's operation gets as long as ours would, counted from when we first found it in the way. */
function othersOperation(live: Application, deadline: number, now: number): Obstacle {
  const obstacle = {
    reason: 'OperationInTheWay',
    message: `a sync by ${live.operation?.initiatedBy?.username ?? 'someone else'} has to end first`,
  } as const;
  const operation = digestOf(live.operation).slice(0, 8);
  const since = blockedSince(live, operation);
  if (since === undefined) return { ...obstacle, eviction: withBlock(live, operation, now) };
  const endsAt = Date.parse(since) + deadline;
  return now < endsAt ? { ...obstacle, wakeAt: endsAt } : { ...obstacle, eviction: terminated(live) };
}

/** What keeps a ticket that is needed from being written, whatever the step's own gates say. No slot is taken. */
export function obstacleTo(
  situation: Situation,
  member: Member,
  issue: Issue,
  now: number,
): Obstacle | { wakeAt?: number } {
  const { live, ticket, stage } = member;
  if (live?.metadata.deletionTimestamp) {
    return { reason: 'BeingDeleted', message: 'it is being deleted, and will be created again' };
  }
  const skipped = situation.whySkipped(issue.assignment.target.spec.destination);
  if (skipped !== undefined) return { reason: 'ReconcileSkipped', message: skipped };
  if (live?.operation) {
    if (!ticket || !hasOwnOperation(live, ticket)) return othersOperation(live, deadlineOf(stage?.step), now);
    return { reason: 'OperationInTheWay', message: `its operation for rollout ${ticket.rollout} has to end first` };
  }
  const { metadata, target } = issue.assignment;
  return issue.kind === 'sync' ? projectWindow(situation, { metadata, spec: target.spec }, now) : {};
}
