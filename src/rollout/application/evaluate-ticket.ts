import { REFRESH } from '../../api/annotations.js';
import type { ApplicationState } from '../../api/application-set-status.js';
import { isSettled, unhealthyMessage, type HookReading } from '../../api/application-state.js';
import type { Reason } from '../../api/reasons.js';
import type { Ticket } from '../../api/ticket.js';
import { clip } from '../../lib/json.js';
import { formatDuration, instant } from '../../lib/time.js';
import { hasOwnOperation, statusDescribes, syncEvidence, type SyncEvidence } from './evidence.js';
import { stateAfter, type MachineEvent } from './machine.js';
import { DEGRADED_GRACE, evaluatePassed, type HealthInput } from './relapse.js';

/** How long an engine's cache gets to catch up with a sync before the confirming refresh. */
const CONFIRMATION_DELAY = 1000;
/** The least time that a confirming refresh gets, even if the deadline passed while no controller ran. */
const CONFIRMATION_TIME = 60_000;
/** How long an engine gets to act on a request before it is first reminded. */
const REMINDER_DELAY = 15_000;
/** How often a hook is read that still runs after its sync has reported success. */
export const HOOK_INTERVAL = 2000;

export interface EvaluationInput extends HealthInput {
  /** `spec.retries` of the ticket's Rollout. */
  retries: number;
  /** Asked only once the sync has succeeded, since the answer can take a read of the cluster. */
  hooks(): HookReading;
  /** Why the ticket is to end whatever the evidence, if it is. */
  ending?: { event: 'failed' | 'set aside'; reason: Reason; message: string };
}

export interface Evaluation {
  /** An outcome counts only once it is latched, so this lags behind `ticket` by one write. */
  state: ApplicationState;
  reason?: string;
  message: string;
  /** The ticket as it should now read. The same object if nothing is to be written. */
  ticket: Ticket;
  /** The write is to ask the engine for a refresh. */
  refresh?: boolean;
  wakeAt?: number;
}

interface Observation extends Partial<Omit<Evaluation, 'state'>> {
  event?: MachineEvent;
}

/** Keeps `degradedSince` true, and tells when Degraded has lasted. */
function degradation({ application, ticket, now }: EvaluationInput): Observation | undefined {
  if (application.status?.health?.status !== 'Degraded') {
    return ticket.degradedSince ? { ticket: { ...ticket, degradedSince: undefined } } : undefined;
  }
  if (!ticket.degradedSince) return { ticket: { ...ticket, degradedSince: instant(now) } };
  const countsAt = Date.parse(ticket.degradedSince) + DEGRADED_GRACE;
  if (now < countsAt) return { wakeAt: countsAt };
  return { event: { type: 'stayed degraded' }, reason: 'Degraded', message: unhealthyMessage(application) };
}

/** Any write shows an engine a request that it missed. The waits double, since it may only be busy. */
function reminder({ ticket, engine, now }: EvaluationInput, askedAt: number): Observation {
  if (!engine.missesWrites) return {};
  const waited = ticket.remindedAt ? Date.parse(ticket.remindedAt) - askedAt : 0;
  const dueAt = askedAt + Math.max(REMINDER_DELAY, 2 * waited);
  return now < dueAt ? { wakeAt: dueAt } : { ticket: { ...ticket, remindedAt: instant(now) } };
}

/** The next move towards a refresh that began after the sync ended, or undefined once there has been one. */
function confirmation(input: EvaluationInput, sync: string): Observation | undefined {
  const { application, ticket, now } = input;
  const known = ticket.confirmation;
  if (known?.sync !== sync)
    return { ticket: { ...ticket, confirmation: { sync, seenAt: instant(now), asked: false } } };
  const askAt = Date.parse(known.seenAt) + CONFIRMATION_DELAY;
  if (known.asked)
    return application.metadata.annotations?.[REFRESH] === undefined ? undefined : reminder(input, askAt);
  return now < askAt
    ? { wakeAt: askAt }
    : { ticket: { ...ticket, confirmation: { ...known, asked: true } }, refresh: true };
}

function afterSync(input: EvaluationInput, sync: string): Observation {
  const { application, ticket, engine, now } = input;
  const waiting = {
    event: { type: 'operation seen' },
    reason: 'AwaitingHealth',
    message: unhealthyMessage(application),
  } as const;
  const confirming = engine.healthLags ? confirmation(input, sync) : undefined;
  if (confirming) return { ...waiting, message: 'confirming its health with a refresh', ...confirming };
  if (application.operation || !statusDescribes(application, ticket.revisions)) return waiting;
  const hooks = input.hooks();
  if (hooks.kind === 'failed') return { event: { type: 'failed' }, reason: 'SyncFailed', message: hooks.message };
  if (hooks.kind === 'unfinished') return { ...waiting, message: hooks.message, wakeAt: now + HOOK_INTERVAL };
  if (!isSettled(application)) return { ...waiting, ...degradation(input) };
  return { event: { type: 'proven', byAnotherSync: sync !== ticket.operationId && sync !== ticket.outcome?.sync } };
}

function beforeSync(input: EvaluationInput): Observation {
  const { application, ticket } = input;
  if (ticket.kind === 'manual')
    return { reason: 'AwaitingManualSync', message: 'pinned, and waiting for a person to sync it' };
  const reminding = hasOwnOperation(application, ticket) ? reminder(input, Date.parse(ticket.issuedAt)) : {};
  return { reason: 'AwaitingEngine', message: 'the engine has not reported on its operation', ...reminding };
}

function findingOf(input: EvaluationInput, sync: SyncEvidence): Observation {
  switch (sync.kind) {
    case 'none':
      return beforeSync(input);
    case 'running':
      return { event: { type: 'operation seen' }, reason: 'Progressing', message: sync.message || 'syncing' };
    case 'failed':
      return { event: { type: 'failed' }, reason: 'SyncFailed', message: sync.message };
    case 'succeeded':
      return afterSync(input, sync.id);
  }
}

/** Keeps `childGate` true. A gate that the status names before the engine has seen our operation is an old one. */
function withChildGate({ application, ticket: before, now }: EvaluationInput, open: Observation): Observation {
  const ticket = open.ticket ?? before;
  const gate = open.event && application.status?.childGate;
  const standsStill = ticket.childGate !== undefined && ticket.childGate.passedAt === undefined;
  if (gate === undefined)
    return standsStill ? { ...open, ticket: { ...ticket, childGate: { passedAt: instant(now) } } } : open;
  return {
    ...open,
    reason: 'AwaitingChild',
    message: gate,
    ticket: standsStill ? ticket : { ...ticket, childGate: {} },
  };
}

/** Ends a finding that is still open: by a command, or at the deadline. Evidence that is in by then counts first. */
function applyDeadline(input: EvaluationInput, found: Observation): Observation {
  const { ticket, ending, deadline, now } = input;
  if (ending) return { ...ending, event: { type: ending.event } };
  if (ticket.kind === 'manual') return found;
  const open = withChildGate(input, found);
  if (open.reason === 'AwaitingChild') return open;
  const { confirmation: confirming, childGate } = open.ticket ?? ticket;
  const endsAt = Math.max(
    Date.parse(childGate?.passedAt ?? ticket.issuedAt) + deadline,
    confirming ? Date.parse(confirming.seenAt) + Math.min(deadline, CONFIRMATION_TIME) : 0,
  );
  if (now < endsAt) return { ...open, wakeAt: Math.min(open.wakeAt ?? Infinity, endsAt) };
  const message = `not healthy within ${formatDuration(deadline)}: ${open.message}`;
  return { event: { type: 'deadline passed' }, reason: 'DeadlineExceeded', message };
}

function latched(
  input: EvaluationInput,
  state: 'Healthy' | 'Failed' | 'Skipped',
  observation: Observation,
  sync: SyncEvidence,
): Ticket {
  const { application, engine, retries, now } = input;
  const { confirmation, degradedSince, childGate, remindedAt, ...ticket } = input.ticket;
  if (state === 'Healthy') return { ...ticket, outcome: { state, at: instant(now) } };
  const offline = state === 'Failed' && !input.ending && engine.isUnreachable(application);
  const reason = offline ? 'ClusterUnreachable' : observation.reason;
  const evaluated = 'id' in sync ? sync.id : undefined;
  return {
    ...ticket,
    outcome: {
      state,
      at: instant(now),
      reason,
      message: clip(observation.message ?? '', 512),
      retries,
      sync: evaluated,
    },
  };
}

const isOutcome = (state: ApplicationState): state is 'Healthy' | 'Failed' | 'Skipped' =>
  state === 'Healthy' || state === 'Failed' || state === 'Skipped';

function evaluateOpen(input: EvaluationInput): Evaluation {
  const { application, ticket } = input;
  const after = ({ event }: Observation): ApplicationState => (event ? stateAfter('Pending', event) : 'Pending');
  const sync = syncEvidence(application, ticket);
  const found = findingOf(input, sync);
  const { event, ...observation } = isOutcome(after(found)) ? found : applyDeadline(input, found);
  const state = after({ event });
  if (!isOutcome(state)) return { message: '', ticket, ...observation, state };
  const message = observation.message || 'its outcome is being recorded';
  return { state: 'Progressing', message, ticket: latched(input, state, observation, sync) };
}

/** A failure stands until a different full sync of the same target proves it wrong. */
function evaluateFailed(input: EvaluationInput, app: Evaluation): Evaluation {
  const { application, ticket } = input;
  const sync = syncEvidence(application, ticket);
  if (sync.kind !== 'succeeded') return app;
  const { event, ticket: noted = ticket, refresh, wakeAt } = afterSync(input, sync.id);
  const recovered = event !== undefined && stateAfter('Failed', event) === 'Healthy';
  return { ...app, ticket: recovered ? latched(input, 'Healthy', {}, sync) : noted, refresh, wakeAt };
}

/** Runs the machine over a ticket and what its Application shows. */
export function evaluateTicket(input: EvaluationInput): Evaluation {
  const { ticket } = input;
  if (!ticket.outcome) return evaluateOpen(input);
  const { state, reason, message = '' } = ticket.outcome;
  const app = { state, reason, message, ticket };
  if (state === 'Healthy') return evaluatePassed(input);
  return state === 'Failed' ? evaluateFailed(input, app) : app;
}
