/** Sends the machine what an Application shows about its ticket, and says how the ticket should read after that. */
import { isSettled, unhealthyMessage, type HookReading } from '../../api/application-state.js';
import type { Reason } from '../../api/reasons.js';
import type { Ticket } from '../../api/ticket.js';
import { clip } from '../../lib/json.js';
import { earliest, formatDuration, instant } from '../../lib/time.js';
import { hasOwnOperation, statusDescribes, syncEvidence, type SyncEvidence } from './evidence.js';
import { outcomeToStore, resume, send, type MachineState } from './machine.js';
import { confirmationOf, reminderOf } from './nudges.js';
import { DEGRADED_GRACE, evaluatePassed, type HealthInput } from './relapse.js';

/** The least time that a confirming refresh gets, even if the deadline passed while no controller ran. */
const CONFIRMATION_TIME = 60_000;
/** How often a hook is read that still runs after its sync has reported success. */
export const HOOK_INTERVAL = 2000;

export interface EvaluationInput extends HealthInput {
  /** `spec.retries` of the ticket's Rollout. */
  retries: number;
  /** Asked only once the sync has succeeded, since the answer can take a read of the cluster. */
  hooks(): HookReading;
  /** Why the ticket is to end whatever the evidence, if it is. */
  ending?: { event: 'aborted' | 'set aside'; reason: Reason; message: string };
}

export interface Evaluation extends MachineState {
  reason?: string;
  message: string;
  /** The ticket as it should now read. The same object if nothing is to be written. */
  ticket: Ticket;
  /** The write is to ask the engine for a refresh. */
  refresh?: boolean;
  wakeAt?: number;
}

/** Keeps `degradedSince` true, and tells the machine when Degraded has lasted. */
function checkDegraded({ application, ticket, now }: EvaluationInput, waiting: Evaluation): Evaluation {
  if (application.status?.health?.status !== 'Degraded')
    return ticket.degradedSince ? { ...waiting, ticket: { ...ticket, degradedSince: undefined } } : waiting;
  if (!ticket.degradedSince) return { ...waiting, ticket: { ...ticket, degradedSince: instant(now) } };
  const countsAt = Date.parse(ticket.degradedSince) + DEGRADED_GRACE;
  if (now < countsAt) return { ...waiting, wakeAt: countsAt };
  return { ...waiting, ...send(waiting, { type: 'stayed unhealthy' }), reason: 'Degraded' };
}

/** After a sync has succeeded: its hooks have to have finished, and the health has to be about its pins. */
function verify(input: EvaluationInput, at: MachineState, sync: string): Evaluation {
  const { application, ticket, engine, now } = input;
  const waiting = { ...at, ticket, reason: 'AwaitingHealth', message: unhealthyMessage(application) };
  const confirming = engine.healthLags ? confirmationOf(input, sync) : undefined;
  if (confirming) return { ...waiting, message: 'confirming its health with a refresh', ...confirming };
  if (application.operation || !statusDescribes(application, ticket.revisions)) return waiting;

  const hooks = input.hooks();
  if (hooks.kind === 'failed')
    return { ...send(at, { type: 'hook failed' }), ticket, reason: 'SyncFailed', message: hooks.message };
  if (hooks.kind === 'unfinished') return { ...waiting, message: hooks.message, wakeAt: now + HOOK_INTERVAL };
  if (!isSettled(application)) return checkDegraded(input, waiting);
  const byAnotherSync = sync !== ticket.operationId && sync !== ticket.outcome?.sync;
  return { ...send(at, { type: 'healthy', byAnotherSync }), ticket, message: '' };
}

function followSync(input: EvaluationInput, { at, id = '', message }: SyncEvidence): Evaluation {
  const { application, ticket } = input;
  if (at.node === 'Progressing.Verifying') return verify(input, at, id);
  if (at.node === 'Progressing.Failing') return { ...at, ticket, reason: 'SyncFailed', message };
  if (at.node === 'Progressing.Syncing') return { ...at, ticket, reason: 'Progressing', message: message || 'syncing' };
  if (ticket.kind === 'manual')
    return { ...at, ticket, reason: 'AwaitingManualSync', message: 'pinned, and waiting for a person to sync it' };
  const reminder = hasOwnOperation(application, ticket) ? reminderOf(input, Date.parse(ticket.issuedAt)) : {};
  const silence = 'the engine has not reported on its operation';
  return { ...at, ticket, reason: 'AwaitingEngine', message: silence, ...reminder };
}

/** Keeps `childGate` true. A gate that the status names before the engine has seen our operation is an old one. */
function withChildGate({ application, now }: EvaluationInput, open: Evaluation): Evaluation {
  const { ticket } = open;
  const gate = open.node === 'Pending' ? undefined : application.status?.childGate;
  const stopped = ticket.childGate !== undefined && ticket.childGate.passedAt === undefined;
  if (gate === undefined)
    return stopped ? { ...open, ticket: { ...ticket, childGate: { passedAt: instant(now) } } } : open;
  return { ...open, reason: 'AwaitingChild', message: gate, ticket: stopped ? ticket : { ...ticket, childGate: {} } };
}

/** Ends a ticket that has no outcome yet: by a command, or at the deadline. */
function applyDeadline(input: EvaluationInput, found: Evaluation): Evaluation {
  const { ticket, ending, deadline, now } = input;
  if (ending) return { ...send(found, { type: ending.event }), ticket, reason: ending.reason, message: ending.message };
  if (ticket.kind === 'manual') return found;
  const open = withChildGate(input, found);
  if (open.reason === 'AwaitingChild') return open;

  const { confirmation, childGate } = open.ticket;
  const endsAt = Math.max(
    Date.parse(childGate?.passedAt ?? ticket.issuedAt) + deadline,
    confirmation ? Date.parse(confirmation.seenAt) + Math.min(deadline, CONFIRMATION_TIME) : 0,
  );
  if (now < endsAt) return { ...open, wakeAt: earliest(open.wakeAt, endsAt) };
  const message = `not healthy within ${formatDuration(deadline)}: ${open.message}`;
  return { ...send(open, { type: 'deadline passed' }), ticket, reason: 'DeadlineExceeded', message };
}

/** The ticket with the outcome that the machine has reached, if it has reached one. */
function withOutcome(input: EvaluationInput, ended: Evaluation, sync: SyncEvidence): Ticket | undefined {
  const state = outcomeToStore(ended);
  if (!state) return undefined;
  const { application, engine, retries, now } = input;
  const { confirmation, degradedSince, childGate, remindedAt, ...ticket } = input.ticket;
  if (state === 'Healthy') return { ...ticket, outcome: { state, at: instant(now) } };
  const offline = state === 'Failed' && !input.ending && engine.isUnreachable(application);
  const reason = offline ? 'ClusterUnreachable' : ended.reason;
  const message = clip(ended.message, 512);
  return { ...ticket, outcome: { state, at: instant(now), reason, message, retries, sync: sync.id } };
}

/** Evidence that is in counts before a command or the deadline does. */
function evaluateOpen(input: EvaluationInput): Evaluation {
  const sync = syncEvidence(input.application, input.ticket);
  const found = followSync(input, sync);
  const result = outcomeToStore(found) ? found : applyDeadline(input, found);
  const ticket = withOutcome(input, result, sync);
  const { node, state, message } = result;
  return ticket ? { node, state, ticket, message: message || 'its outcome is being recorded' } : result;
}

/** A failure stands until another full sync of the same target proves it wrong. */
function evaluateFailed(input: EvaluationInput, stored: Evaluation): Evaluation {
  const sync = syncEvidence(input.application, input.ticket);
  if (sync.at.node !== 'Progressing.Verifying') return stored;
  const verified = verify(input, stored, sync.id ?? '');
  const { reason, message } = stored;
  return { ...verified, reason, message, ticket: withOutcome(input, verified, sync) ?? verified.ticket };
}

export function evaluateTicket(input: EvaluationInput): Evaluation {
  const { ticket } = input;
  const { outcome } = ticket;
  if (!outcome) return evaluateOpen(input);
  if (outcome.state === 'Healthy') return evaluatePassed(input);
  const stored = { ...resume(ticket), ticket, reason: outcome.reason, message: outcome.message ?? '' };
  return outcome.state === 'Failed' ? evaluateFailed(input, stored) : stored;
}
