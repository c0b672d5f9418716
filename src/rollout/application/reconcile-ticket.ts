import { REFRESH } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { Ticket } from '../../api/ticket.js';
import { earliest } from '../../lib/time.js';
import type { PipelineView } from '../pipeline.js';
import { deadlineOf } from '../step/strategy.js';
import { evaluateTicket, type Evaluation, type EvaluationInput } from './evaluate-ticket.js';
import { hasOwnOperation, isRunningHook } from './evidence.js';
import { hasPassed, type MachineState } from './machine.js';
import type { Availability } from './relapse.js';
import { repairWrite, ticketWrite } from './repair.js';
import { setAnnotations, terminateOperation } from './writes.js';

/** A person's reason to leave an application out. */
export interface Exclusion {
  reason: 'Held' | 'Skipped';
  message: string;
  since?: string;
}

export interface TicketInput {
  live: Application;
  ticket: Ticket;
  /** The step that it is in now. */
  step?: string;
  exclusion?: Exclusion;
  /** Another ticket is waiting to take its place. */
  superseded: boolean;
}

export type TicketResult = Evaluation & { write?: Application; inFlight: boolean; availability: Availability };

function endingOf({ history }: PipelineView, { ticket, exclusion }: TicketInput): EvaluationInput['ending'] {
  const rollout = history.numbered(ticket.rollout);
  if (rollout && history.isAborted(rollout)) {
    return { event: 'aborted', reason: 'Aborted', message: `rollout ${ticket.rollout} was aborted` };
  }
  return exclusion && { event: 'set aside', ...exclusion };
}

/** `retry` raises the count in the Rollout that a step has last taken, which may be newer than a ticket's. */
export function lastRetry({ history }: PipelineView, step: string): string | undefined {
  const { number, retries } = history.taken(step)?.spec ?? {};
  return retries ? `${number}.${retries}` : undefined;
}

function holdsSlot({ kind }: Ticket, at: MachineState): boolean {
  return at.state === 'Pending' ? kind === 'sync' : at.state === 'Progressing' && !hasPassed(at);
}

/** A failed or skipped ticket's operation is stopped. A hold lets it run to its deadline; so does a running hook. */
function mustStop(live: Application, ticket: Ticket, overdue: boolean, superseded: boolean): boolean {
  if (!hasOwnOperation(live, ticket)) return false;
  const { state, reason } = ticket.outcome ?? {};
  if (state === 'Skipped') return reason !== 'Held' || overdue;
  return state === 'Failed' || (superseded && !isRunningHook(live));
}

/** The write that an evaluation calls for: storing the ticket, stopping the operation, or both. */
function outcomeWrite(
  pipeline: PipelineView,
  input: TicketInput & { overdue: boolean },
  { ticket, refresh }: Evaluation,
  now: number,
): Application | undefined {
  const { live, superseded, overdue } = input;
  const stored = ticket === input.ticket ? undefined : ticketWrite(pipeline, live, ticket, now);
  const write = stored && refresh ? setAnnotations(stored, { [REFRESH]: 'normal' }) : stored;
  return (mustStop(live, ticket, overdue, superseded) ? terminateOperation(write ?? live) : undefined) ?? write;
}

/** Evaluates a ticket, whichever Rollout it is of, and says what is to be written about it. */
export function reconcileTicket(pipeline: PipelineView, input: TicketInput, now: number): TicketResult {
  const { history, steps, snapshot, observed } = pipeline;
  const { live, ticket } = input;
  const deadline = deadlineOf(steps.get(ticket.step)?.step);
  const retries = history.numbered(ticket.rollout)?.spec.retries ?? 0;
  const availability = observed.availabilityOf(live);
  const evaluation = evaluateTicket({
    application: live,
    ticket,
    engine: snapshot.engine,
    deadline,
    retries,
    retry: lastRetry(pipeline, input.step ?? ticket.step),
    availability,
    hooks: () => observed.hooksOf(live),
    ending: endingOf(pipeline, input),
    now,
  });
  const running = hasOwnOperation(live, ticket);
  const endsAt = Date.parse(ticket.issuedAt) + deadline;
  const overdue = now >= endsAt;
  const leaving = live.metadata.deletionTimestamp !== undefined;
  const unfinished = running || (leaving && !ticket.outcome);
  const write = (): Application | undefined => outcomeWrite(pipeline, { ...input, overdue }, evaluation, now);
  // What a deletion does to an application is no evidence about its target, so only the deadline ends its ticket.
  const lapse = leaving && unfinished && overdue ? write() : undefined;
  // Evidence is about the ticketed spec, so a spec that has been changed by hand is put right before its outcome is stored.
  const due = leaving ? lapse : (repairWrite(pipeline, live, ticket, now) ?? write());
  return {
    ...evaluation,
    write: due,
    availability,
    inFlight: running || holdsSlot(ticket, evaluation),
    wakeAt: earliest(evaluation.wakeAt, unfinished && !overdue ? endsAt : undefined),
  };
}
