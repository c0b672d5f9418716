import type { Application } from '../../api/application.js';
import type { Ticket } from '../../api/ticket.js';
import type { Pipeline } from '../snapshot.js';
import { deadlineOf } from '../step/strategy.js';
import { earliest } from './assessment.js';
import { evaluateTicket, type Evaluation, type EvaluationInput } from './evaluate-ticket.js';
import { hasOwnOperation } from './evidence.js';
import type { Availability } from './relapse.js';
import { outcomeWrite, repairWrite } from './repair.js';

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

function endingOf({ history }: Pipeline, { ticket, exclusion }: TicketInput): EvaluationInput['ending'] {
  const rollout = history.numbered(ticket.rollout);
  if (rollout && history.isAborted(rollout)) {
    return { event: 'failed', reason: 'Aborted', message: `rollout ${ticket.rollout} was aborted` };
  }
  return exclusion && { event: 'set aside', ...exclusion };
}

/** `retry` raises the count in the Rollout that a step has last taken, which may be newer than a ticket's. */
function lastRetry({ history }: Pipeline, step: string): string | undefined {
  const { number, retries } = history.taken(step)?.spec ?? {};
  return retries ? `${number}.${retries}` : undefined;
}

const holdsSlot = ({ kind }: Ticket, { state }: Evaluation): boolean =>
  state === 'Progressing' || (state === 'Pending' && kind === 'sync');

/** Judges a ticket, whichever Rollout it is of, and says what is to be written about it. */
export function reconcileTicket(pipeline: Pipeline, input: TicketInput, now: number): TicketResult {
  const { history, steps: activeSteps, engine } = pipeline;
  const { live, ticket, superseded } = input;
  const deadline = deadlineOf(activeSteps.get(ticket.step)?.step);
  const retries = history.numbered(ticket.rollout)?.spec.retries ?? 0;
  const availability = pipeline.availabilityOf(live);
  const evaluation = evaluateTicket({
    application: live,
    ticket,
    engine,
    deadline,
    retries,
    retry: lastRetry(pipeline, input.step ?? ticket.step),
    availability,
    hooks: () => pipeline.hooksOf(live),
    ending: endingOf(pipeline, input),
    now,
  });
  const running = hasOwnOperation(live, ticket);
  const endsAt = Date.parse(ticket.issuedAt) + deadline;
  const overdue = now >= endsAt;
  const leaving = live.metadata.deletionTimestamp !== undefined;
  const unfinished = running || (leaving && !ticket.outcome);
  const verdict = (): Application | undefined =>
    outcomeWrite(pipeline, { live, ticket, evaluation, superseded, overdue }, now);
  // What a deletion does to an application is no evidence about its target, so only the deadline ends its ticket.
  const lapse = leaving && unfinished && overdue ? verdict() : undefined;
  // Evidence is about the ticketed spec, so a spec that has been changed by hand is put right before it is judged.
  const write = leaving ? lapse : (repairWrite(pipeline, live, ticket, now) ?? verdict());
  return {
    ...evaluation,
    write,
    availability,
    inFlight: running || holdsSlot(ticket, evaluation),
    wakeAt: earliest(evaluation.wakeAt, unfinished && !overdue ? endsAt : undefined),
  };
}
