import type { Application } from '../../api/application.js';
import type { Ticket } from '../../api/ticket.js';
import type { Situation } from '../snapshot.js';
import { deadlineOf } from '../step/strategy.js';
import { earliest } from './assessment.js';
import { judge, type Hearing, type Judgement } from './evaluate-ticket.js';
import { hasOwnOperation } from './evidence.js';
import type { Availability } from './relapse.js';
import { repair, verdictWrite } from './repair.js';

/** A person's reason to leave an application out. */
export interface Exclusion {
  reason: 'Held' | 'Skipped';
  message: string;
  since?: string;
}

export interface TicketCase {
  live: Application;
  ticket: Ticket;
  /** The step that it is in now. */
  step?: string;
  exclusion?: Exclusion;
  /** Another ticket is waiting to take its place. */
  superseded: boolean;
}

export type Heard = Judgement & { write?: Application; inFlight: boolean; availability: Availability };

function endingOf({ history }: Situation, { ticket, exclusion }: TicketCase): Hearing['ending'] {
  const rollout = history.numbered(ticket.rollout);
  if (rollout && history.isAborted(rollout)) {
    return { event: 'failed', reason: 'Aborted', message: `rollout ${ticket.rollout} was aborted` };
  }
  return exclusion && { event: 'set aside', ...exclusion };
}

/** `retry` raises the count in the Rollout that a step has last taken, which may be newer than a ticket's. */
function lastRetry({ history }: Situation, step: string): string | undefined {
  const { number, retries } = history.taken(step)?.spec ?? {};
  return retries ? `${number}.${retries}` : undefined;
}

const holdsSlot = ({ kind }: Ticket, { state }: Judgement): boolean =>
  state === 'Progressing' || (state === 'Pending' && kind === 'sync');

/** Judges a ticket, whichever Rollout it is of, and says what is to be written about it. */
export function hear(situation: Situation, matter: TicketCase, now: number): Heard {
  const { history, stages, engine } = situation;
  const { live, ticket, superseded } = matter;
  const deadline = deadlineOf(stages.get(ticket.step)?.step);
  const retries = history.numbered(ticket.rollout)?.spec.retries ?? 0;
  const availability = situation.availabilityOf(live);
  const judgement = judge({
    application: live,
    ticket,
    engine,
    deadline,
    retries,
    retry: lastRetry(situation, matter.step ?? ticket.step),
    availability,
    hooks: () => situation.hooksOf(live),
    ending: endingOf(situation, matter),
    now,
  });
  const running = hasOwnOperation(live, ticket);
  const endsAt = Date.parse(ticket.issuedAt) + deadline;
  const overdue = now >= endsAt;
  const leaving = live.metadata.deletionTimestamp !== undefined;
  const unfinished = running || (leaving && !ticket.outcome);
  const verdict = (): Application | undefined =>
    verdictWrite(situation, { live, ticket, judgement, superseded, overdue }, now);
  // What a deletion does to an application is no evidence about its target, so only the deadline ends its ticket.
  const lapse = leaving && unfinished && overdue ? verdict() : undefined;
  // Evidence is about the ticketed spec, so a spec that has been changed by hand is put right before it is judged.
  const write = leaving ? lapse : (repair(situation, live, ticket, now) ?? verdict());
  return {
    ...judgement,
    write,
    availability,
    inFlight: running || holdsSlot(ticket, judgement),
    wakeAt: earliest(judgement.wakeAt, unfinished && !overdue ? endsAt : undefined),
  };
}
