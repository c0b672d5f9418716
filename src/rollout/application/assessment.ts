import type { Application } from '../../api/application.js';
import type { ApplicationState } from '../../api/application-set-status.js';
import type { Ticket } from '../../api/ticket.js';
import { clip } from '../../lib/json.js';
import type { TicketRequest } from './writes.js';

/** The lists that a board keeps for each step, so that a step decides from sizes and first entries alone. */
export type AppFlag =
  | ApplicationState
  /** Failed because its cluster does not answer. Takes the place of `Failed`. */
  | 'Unreachable'
  | 'member'
  /** Its target is new to the step, so the step's gates apply. */
  | 'work'
  /** Work that is Healthy. */
  | 'proven'
  /** Proven, but not healthy at this moment. */
  | 'unsettled'
  /** Proven and Healthy, but changed in the cluster since. */
  | 'drifted'
  /** The step cannot pass until it has an outcome. */
  | 'awaitingOutcome'
  /** Counts against the budget. */
  | 'failing'
  /** Adopted at a target that its step has yet to pass. */
  | 'adopted'
  /** It has passed, is not Healthy now, and does not count as a failure yet. */
  | 'unhealthy'
  /** Ailing in a way that will count within seconds, if it lasts. */
  | 'degrading'
  /** It has passed and failed since, whether or not a person has left it out. */
  | 'relapsed'
  | 'inFlight'
  /** In flight, with its deadline stopped by a child that waits at a gate. */
  | 'atChildGate'
  /** Ready for a ticket. `dueAgain` failed before and goes first; `dueInPlace` already holds a slot. */
  | 'needsTicket'
  | 'needsRetryTicket'
  | 'replacesTicket'
  /** Deleted by hand, with a released target to return to if the step's Rollout is at a halt. */
  | 'missing'
  /** Has an `eviction` to write. */
  | 'blockedByOperation'
  | 'retrying'
  /** A person has synced it under the step's Rollout. */
  | 'syncedManually'
  | 'frozen'
  | 'frozenWork'
  /** Cannot be written: another owns it, or the API server refuses. */
  | 'obstructed'
  /** Its engine has a warning about how its health is judged. */
  | 'healthWarning'
  /** Has a `write` to make. */
  | 'write'
  /** Owned, and no longer generated. All the marks below are a leaver's. */
  | 'leaver'
  /** Lacking from a complete generation, and not deleted yet. */
  | 'unwanted'
  /** No Rollout has it as a leaver yet. */
  | 'unlisted'
  /** Its step's next pass would authorise its delete, so the step's approval applies. */
  | 'departing'
  /** Unwanted, and held by a person. */
  | 'heldLeaver'
  /** Unwanted, with its delete authorised and its project's windows open. */
  | 'deletable'
  /** Deleted, and waiting for its finalizers. */
  | 'terminating';

/** Where one application stands. It depends on the situation, that Application, the one that it awaits, and the time. */
export interface AppAssessment {
  name: string;
  /** Empty if it is in none. */
  step: string;
  flags: AppFlag[];
  /** The Application that this was derived from. */
  live?: Application;
  ticket?: Ticket;
  state: ApplicationState;
  reason?: string;
  message: string;
  since?: string;
  revisions: string[];
  /** A write that needs no slot and no gate: a latch, a termination, an adoption, a repair of spec or labels. */
  write?: Application;
  request?: TicketRequest;
  restore?: TicketRequest;
  /** A write against another's operation that keeps its ticket waiting. */
  preemptWrite?: Application;
  /** The application whose next change may change this standing. */
  awaits?: string;
  /** When time alone will change this standing. */
  wakeAt?: number;
}

/** The API server's refusal of a write to an application, and when to try again. */
export interface WriteRefusal {
  message: string;
  creating: boolean;
  retryAt: number;
}

export interface AppInput {
  name: string;
  live: Application | undefined;
  refusal: WriteRefusal | undefined;
}

/** What a step says of the application that it waits for. */
export function appMessage({ name, message, since }: AppAssessment): { message: string; since?: string } {
  return { message: clip(`${name}: ${message}`, 600), since };
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  let first: number | undefined;
  for (const time of times) if (time !== undefined) first = Math.min(first ?? time, time);
  return first;
}

/** The marks whose conditions hold. */
export function flagsOf(conditions: Partial<Record<AppFlag, unknown>>): AppFlag[] {
  return (Object.keys(conditions) as AppFlag[]).filter((flag) => conditions[flag]);
}
