import { REFRESH } from '../../api/annotations.js';
import type { ApplicationState } from '../../api/application-set-status.js';
import { ailment, isSettled, type HookReading } from '../../api/application-state.js';
import type { Reason } from '../../api/reasons.js';
import type { Ticket } from '../../api/ticket.js';
import { clip } from '../../lib/json.js';
import { formatDuration, instant } from '../../lib/time.js';
import { hasOwnOperation, statusDescribes, syncEvidence, type SyncEvidence } from './evidence.js';
import { stateAfter, type MachineEvent } from './machine.js';
import { DEGRADED_GRACE, judgePassed, type Checkup } from './relapse.js';

/** How long an engine's cache gets to catch up with a sync before the confirming refresh. */
const CONFIRMATION_DELAY = 1000;
/** The least time that a confirming refresh gets, even if the deadline passed while no controller ran. */
const CONFIRMATION_TIME = 60_000;
/** How long an engine gets to act on a request before it is first reminded. */
const PATIENCE = 15_000;
/** How often a hook is read that still runs after its sync has reported success. */
export const HOOK_INTERVAL = 2000;

export interface Hearing extends Checkup {
  /** `spec.retries` of the ticket's Rollout. */
  retries: number;
  /** Asked only once the sync has succeeded, since the answer can take a read of the cluster. */
  hooks(): HookReading;
  /** Why the ticket is to end whatever the evidence, if it is. */
  ending?: { event: 'failed' | 'set aside'; reason: Reason; message: string };
}

export interface Judgement {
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

interface Finding extends Partial<Omit<Judgement, 'state'>> {
  event?: MachineEvent;
}

/** Keeps `degradedSince` true, and tells when Degraded has lasted. */
function degradation({ application, ticket, now }: Hearing): Finding | undefined {
  if (application.status?.health?.status !== 'Degraded') {
    return ticket.degradedSince ? { ticket: { ...ticket, degradedSince: undefined } } : undefined;
  }
  if (!ticket.degradedSince) return { ticket: { ...ticket, degradedSince: instant(now) } };
  const countsAt = Date.parse(ticket.degradedSince) + DEGRADED_GRACE;
  if (now < countsAt) return { wakeAt: countsAt };
  return { event: { type: 'stayed degraded' }, reason: 'Degraded', message: ailment(application) };
}

/** Any write shows an engine a request that it missed. The waits double, since it may only be busy. */
function reminder({ ticket, engine, now }: Hearing, askedAt: number): Finding {
  if (!engine.missesWrites) return {};
  const waited = ticket.remindedAt ? Date.parse(ticket.remindedAt) - askedAt : 0;
  const dueAt = askedAt + Math.max(PATIENCE, 2 * waited);
  return now < dueAt ? { wakeAt: dueAt } : { ticket: { ...ticket, remindedAt: instant(now) } };
}

/** The next move towards a refresh that began after the sync ended, or undefined once there has been one. */
function confirmation(hearing: Hearing, sync: string): Finding | undefined {
  const { application, ticket, now } = hearing;
  const known = ticket.confirmation;
  if (known?.sync !== sync)
    return { ticket: { ...ticket, confirmation: { sync, seenAt: instant(now), asked: false } } };
  const askAt = Date.parse(known.seenAt) + CONFIRMATION_DELAY;
  if (known.asked)
    return application.metadata.annotations?.[REFRESH] === undefined ? undefined : reminder(hearing, askAt);
  return now < askAt
    ? { wakeAt: askAt }
    : { ticket: { ...ticket, confirmation: { ...known, asked: true } }, refresh: true };
}

function afterSync(hearing: Hearing, sync: string): Finding {
  const { application, ticket, engine, now } = hearing;
  const waiting = {
    event: { type: 'operation seen' },
    reason: 'AwaitingHealth',
    message: ailment(application),
  } as const;
  const confirming = engine.healthLags ? confirmation(hearing, sync) : undefined;
  if (confirming) return { ...waiting, message: 'confirming its health with a refresh', ...confirming };
  if (application.operation || !statusDescribes(application, ticket.revisions)) return waiting;
  const hooks = hearing.hooks();
  if (hooks.kind === 'failed') return { event: { type: 'failed' }, reason: 'SyncFailed', message: hooks.message };
  if (hooks.kind === 'unfinished') return { ...waiting, message: hooks.message, wakeAt: now + HOOK_INTERVAL };
  if (!isSettled(application)) return { ...waiting, ...degradation(hearing) };
  return { event: { type: 'proven', byAnotherSync: sync !== ticket.operationId && sync !== ticket.outcome?.sync } };
}

function beforeSync(hearing: Hearing): Finding {
  const { application, ticket } = hearing;
  if (ticket.kind === 'manual')
    return { reason: 'AwaitingManualSync', message: 'pinned, and waiting for a person to sync it' };
  const reminding = hasOwnOperation(application, ticket) ? reminder(hearing, Date.parse(ticket.issuedAt)) : {};
  return { reason: 'AwaitingEngine', message: 'the engine has not reported on its operation', ...reminding };
}

function findingOf(hearing: Hearing, sync: SyncEvidence): Finding {
  switch (sync.kind) {
    case 'none':
      return beforeSync(hearing);
    case 'running':
      return { event: { type: 'operation seen' }, reason: 'Progressing', message: sync.message || 'syncing' };
    case 'failed':
      return { event: { type: 'failed' }, reason: 'SyncFailed', message: sync.message };
    case 'succeeded':
      return afterSync(hearing, sync.id);
  }
}

/** Keeps `childGate` true. A gate that the status names before the engine has seen our operation is an old one. */
function withChildGate({ application, ticket: before, now }: Hearing, open: Finding): Finding {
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
function cutShort(hearing: Hearing, found: Finding): Finding {
  const { ticket, ending, deadline, now } = hearing;
  if (ending) return { ...ending, event: { type: ending.event } };
  if (ticket.kind === 'manual') return found;
  const open = withChildGate(hearing, found);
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
  hearing: Hearing,
  state: 'Healthy' | 'Failed' | 'Skipped',
  finding: Finding,
  sync: SyncEvidence,
): Ticket {
  const { application, engine, retries, now } = hearing;
  const { confirmation, degradedSince, childGate, remindedAt, ...ticket } = hearing.ticket;
  if (state === 'Healthy') return { ...ticket, outcome: { state, at: instant(now) } };
  const offline = state === 'Failed' && !hearing.ending && engine.isUnreachable(application);
  const reason = offline ? 'ClusterUnreachable' : finding.reason;
  const judged = 'id' in sync ? sync.id : undefined;
  return {
    ...ticket,
    outcome: { state, at: instant(now), reason, message: clip(finding.message ?? '', 512), retries, sync: judged },
  };
}

const isOutcome = (state: ApplicationState): state is 'Healthy' | 'Failed' | 'Skipped' =>
  state === 'Healthy' || state === 'Failed' || state === 'Skipped';

function judgeOpen(hearing: Hearing): Judgement {
  const { application, ticket } = hearing;
  const after = ({ event }: Finding): ApplicationState => (event ? stateAfter('Pending', event) : 'Pending');
  const sync = syncEvidence(application, ticket);
  const found = findingOf(hearing, sync);
  const { event, ...finding } = isOutcome(after(found)) ? found : cutShort(hearing, found);
  const state = after({ event });
  if (!isOutcome(state)) return { message: '', ticket, ...finding, state };
  const message = finding.message || 'its outcome is being recorded';
  return { state: 'Progressing', message, ticket: latched(hearing, state, finding, sync) };
}

/** A failure stands until a different full sync of the same target proves it wrong. */
function judgeFailed(hearing: Hearing, standing: Judgement): Judgement {
  const { application, ticket } = hearing;
  const sync = syncEvidence(application, ticket);
  if (sync.kind !== 'succeeded') return standing;
  const { event, ticket: noted = ticket, refresh, wakeAt } = afterSync(hearing, sync.id);
  const recovered = event !== undefined && stateAfter('Failed', event) === 'Healthy';
  return { ...standing, ticket: recovered ? latched(hearing, 'Healthy', {}, sync) : noted, refresh, wakeAt };
}

/** Runs the machine over a ticket and what its Application shows. */
export function judge(hearing: Hearing): Judgement {
  const { ticket } = hearing;
  if (!ticket.outcome) return judgeOpen(hearing);
  const { state, reason, message = '' } = ticket.outcome;
  const standing = { state, reason, message, ticket };
  if (state === 'Healthy') return judgePassed(hearing);
  return state === 'Failed' ? judgeFailed(hearing, standing) : standing;
}
