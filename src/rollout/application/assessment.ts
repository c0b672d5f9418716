import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationState } from '../../api/application-set-status.js';
import type { Prerequisite, Target } from '../../api/plan.js';
import type { Ticket } from '../../api/ticket.js';
import { clip } from '../../lib/json.js';
import type { MachineState } from './machine.js';

/** The index keeps a list for each flag and step, so that a step decides from counts and first entries alone. */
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
  /** Unhealthy in a way that will count within seconds, if it lasts. */
  | 'degrading'
  /** It has passed and failed since, whether or not a person has left it out. */
  | 'relapsed'
  /** Holds one of its step's slots. */
  | 'inFlight'
  /** In flight, with its deadline stopped by a child that waits at a gate. */
  | 'atChildGate'
  /** Ready for a ticket. One that failed before goes first, and one that replaces an open ticket keeps that ticket's slot. */
  | 'needsTicket'
  | 'needsRetryTicket'
  | 'replacesTicket'
  /** Waits for a dependency that is not on its way, so a newer Rollout may be what ends the wait. */
  | 'behindDependency'
  /** Waits for a dependency, of whatever kind, or has failed for want of one. */
  | 'awaitingDependency'
  /** Its Application has no ticket of this set, so a new pin may let it be adopted. */
  | 'unadopted'
  /** Deleted by hand, with a released target to return to if the step's Rollout is at a halt. */
  | 'missing'
  /** Has a `preemptWrite` to make. */
  | 'blockedByOperation'
  /** Its operation is between two attempts. */
  | 'retrying'
  /** A person has synced it under the step's Rollout. */
  | 'syncedManually'
  /** Generation has missed it. With `frozenWork`, its target may have changed unseen. */
  | 'frozen'
  | 'frozenWork'
  /** Cannot be written: another owns it, or the API server refuses. */
  | 'obstructed'
  /** Its engine has a warning about how its health is judged. */
  | 'healthWarning'
  /** It waits for a Rollout, and is healthy on what it runs meanwhile. Only status reads this, and the next. */
  | 'waitingHealthy'
  /** Has a `problem`. */
  | 'problem'
  /** Has a `write` to make. */
  | 'write'
  /** Owned, and no longer generated. All the flags below are a leaver's. */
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

/** A target that a Rollout has for an application. */
export interface AssignedTarget {
  rollout: number;
  metadata: GeneratedApplication['metadata'];
  /** Empty if it matches no step. */
  step: string;
  target: Target;
  prerequisites?: Prerequisite[];
}

export interface TicketRequest {
  assigned: AssignedTarget;
  kind: Ticket['kind'];
  catchUp: boolean;
}

/** Where one application stands. It depends on the pipeline, that Application, the one that it awaits, and the time. */
export interface AppAssessment extends MachineState {
  name: string;
  /** Empty if it is in none. */
  step: string;
  flags: AppFlag[];
  /** The Application that this was derived from. */
  live?: Application;
  ticket?: Ticket;
  reason?: string;
  message: string;
  since?: string;
  /** What is wrong with what it runs, if its state does not say so. */
  problem?: string;
  revisions: string[];
  /** A write that needs no slot and no gate: an outcome, a termination, an adoption, a repair of spec or labels. */
  write?: Application;
  /** The ticket that it is ready for. */
  request?: TicketRequest;
  /** For one that is `missing`: the ticket for its released target. */
  restore?: TicketRequest;
  /** A write against another's operation that keeps its ticket waiting. */
  preemptWrite?: Application;
  /** The application whose next change may change this assessment. */
  awaits?: string;
  /** A dependency that has not looked at the same commit as this one's set. Both are to be asked to look again. */
  unseen?: string;
  /** When time alone will change this assessment. */
  wakeAt?: number;
}

/** The API server's refusal of a write to an application, and when to try again. */
export interface WriteRefusal {
  message: string;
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

/** The flags whose conditions hold. */
export function flagsOf(conditions: Partial<Record<AppFlag, unknown>>): AppFlag[] {
  return (Object.keys(conditions) as AppFlag[]).filter((flag) => conditions[flag]);
}
