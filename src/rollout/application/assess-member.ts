import type { Application } from '../../api/application.js';
import { expiryOf, holdOn, type Hold } from '../../api/hold.js';
import { isSkipped } from '../history/history.js';
import type { Pipeline } from '../snapshot.js';
import { earliest, flagsOf, type AppAssessment, type AppFlag } from './assessment.js';
import { blockerOf, isWork, needsTicket, ticketRequestFor, wantedTarget, type StepMember } from './eligibility.js';
import { hasDrifted, isWaitingToRetry } from './evidence.js';
import { predecessorOf, type Predecessor } from './newcomers.js';
import { reconcileTicket, type Exclusion, type TicketResult } from './reconcile-ticket.js';
import { adoptApplication } from './repair.js';
import type { AssignedTarget, TicketRequest } from './writes.js';

type Display = Pick<AppAssessment, 'state' | 'reason' | 'message' | 'since'>;
type Turn = Display & Pick<AppAssessment, 'flags' | 'request' | 'restore' | 'preemptWrite' | 'awaits' | 'wakeAt'>;

/** What a member is owed now, and what keeps it from having it. */
interface TicketNeed {
  hold: Hold | undefined;
  exclusion: Exclusion | undefined;
  work: boolean;
  /** The ticket that it needs. */
  needed: TicketRequest | undefined;
  /** The target that its status speaks of: the one being rolled out, or on its way. */
  ahead: AssignedTarget | undefined;
}

export function heldBy({ by, until, reason, at }: Hold): Exclusion {
  const message = `held${by ? ` by ${by}` : ''}${until ? ` until ${until}` : ''}${reason ? `: ${reason}` : ''}`;
  return { reason: 'Held', message, since: at };
}

function needOf(pipeline: Pipeline, name: string, member: StepMember, now: number): TicketNeed {
  const { live, activeStep, next, newest } = member;
  const hold = holdOn(live, now);
  const wanted = wantedTarget(member);
  const skipped = wanted && isSkipped(pipeline.history.numbered(wanted.rollout), name);
  const skip = skipped ? ({ reason: 'Skipped', message: `skipped in rollout ${wanted.rollout}` } as const) : undefined;
  const exclusion = hold ? heldBy(hold) : skip;
  const work = isWork(member, hold !== undefined);
  const request = wanted && !exclusion ? ticketRequestFor(member, wanted, work && wanted === next) : undefined;
  const needed = request && needsTicket(pipeline, member, request) ? request : undefined;
  return { hold, exclusion, work, needed, ahead: activeStep?.started ? next : (next ?? newest) };
}

/** The predecessor may wait for a person, so its follower keeps no Rollout from passing that does not have it. */
function behind({ name, failed, reason, message }: Predecessor, { activeStep, next }: StepMember): Turn {
  const flags = flagsOf({ failing: failed, awaitingOutcome: !failed && activeStep?.started && next });
  return { state: failed ? 'Failed' : 'Waiting', reason, message, flags, awaits: name };
}

function awaitingTicket(pipeline: Pipeline, member: StepMember, request: TicketRequest, now: number): Turn {
  const { live, ticket, released, entry } = member;
  const predecessor = live ? undefined : predecessorOf(pipeline, entry, now);
  if (predecessor) return behind(predecessor, member);
  const blocker = blockerOf(pipeline, member, request, now);
  if ('reason' in blocker) {
    return {
      state: 'Waiting',
      ...blocker,
      flags: flagsOf({ awaitingOutcome: true, blockedByOperation: blocker.preemptWrite }),
    };
  }
  const replacesTicket = ticket?.kind === 'sync' && !ticket.outcome;
  const needsRetryTicket = ticket?.outcome?.state === 'Failed';
  const restore = !live && released ? ticketRequestFor(member, released, false) : undefined;
  const flags = flagsOf({
    awaitingOutcome: true,
    replacesTicket,
    needsRetryTicket,
    needsTicket: !replacesTicket && !needsRetryTicket,
    missing: restore,
  });
  return {
    state: 'Waiting',
    reason: 'AwaitingSlot',
    message: 'waiting for its turn in the step',
    flags,
    request,
    restore,
    ...blocker,
  };
}

/** Since when one that has passed has not been well, while that does not count as a failure yet. */
function unhealthySince({ state, ticket }: TicketResult): string | undefined {
  return state === 'Healthy' ? (ticket.unhealthySince ?? ticket.unavailableSince) : undefined;
}

const isWell = (live: Application | undefined, ticketResult: TicketResult): boolean =>
  !unhealthySince(ticketResult) && live?.status?.health?.status === 'Healthy';

function ticketDisplay(ticketResult: TicketResult): Display {
  const { state, reason, message, ticket } = ticketResult;
  const since = unhealthySince(ticketResult);
  if (since) return { state: 'Progressing', reason: 'AwaitingHealth', message, since };
  return { state, reason, message, since: ticket.relapse?.since ?? ticket.outcome?.at ?? ticket.issuedAt };
}

function waitingDisplay({ activeStep, entry }: StepMember, ahead: AssignedTarget | undefined): Display {
  const waiting = (reason: string, message: string): Display => ({ state: 'Waiting', reason, message });
  if (!ahead)
    return entry.frozen
      ? waiting('Frozen', entry.frozen.message)
      : waiting('Aborted', 'no rollout has a target for it');
  return activeStep
    ? waiting(
        activeStep.next ? 'AwaitingGate' : 'AwaitingEarlierStep',
        `step ${activeStep.step.name} has not started rollout ${ahead.rollout}`,
      )
    : waiting('Unmatched', `it matches no step, and the last step has not passed rollout ${ahead.rollout}`);
}

/** A member that needs no ticket now is shown by the one that it has, unless a newer target is on its way to it. */
function restingDisplay(
  member: StepMember,
  ticketResult: TicketResult | undefined,
  ahead: AssignedTarget | undefined,
): Display {
  if (member.frozen) return { state: 'Waiting', reason: 'Frozen', message: member.frozen.message };
  const outdated =
    ticketResult?.state === 'Healthy' && ahead !== undefined && ahead.target.digest !== ticketResult.ticket.digest;
  // Its pin is from a time when it was in no step, and nobody is to sync that now.
  const returned =
    ticketResult?.state === 'Pending' && ticketResult.ticket.step === '' && member.activeStep !== undefined;
  return ticketResult && !outdated && !returned ? ticketDisplay(ticketResult) : waitingDisplay(member, ahead);
}

/** What a ticket says of an application, whichever Rollout its step is on. */
function ticketMarks({ live }: StepMember, ticketResult: TicketResult): AppFlag[] {
  const { state, ticket, availability } = ticketResult;
  const unhealthy = unhealthySince(ticketResult);
  return flagsOf({
    failing: state === 'Failed',
    retrying: live && isWaitingToRetry(live),
    unhealthy,
    degrading: unhealthy && (ticket.degradedSince ?? availability.kind !== 'available'),
  });
}

/** What it says for the Rollout that its step works on. */
function progressMarks(
  { live, activeStep, next, released }: StepMember,
  ticketResult: TicketResult,
  work: boolean,
): AppFlag[] {
  const { state, ticket } = ticketResult;
  if (!activeStep?.started || ticket.digest !== next?.target.digest) return [];
  const adopted = ticket.kind === 'adopted' && released?.target.digest !== ticket.digest;
  const proven = (work || adopted) && state === 'Healthy';
  return flagsOf({
    adopted,
    proven,
    unsettled: proven && !isWell(live, ticketResult),
    drifted: proven && live && hasDrifted(live),
    awaitingOutcome: state === 'Healthy' ? ticket.degradedSince : ['Pending', 'Progressing'].includes(state),
    syncedManually: work && state !== 'Pending',
  });
}

function turnOf(
  pipeline: Pipeline,
  member: StepMember,
  need: TicketNeed & { ticketResult?: TicketResult },
  now: number,
): Turn {
  const { needed, exclusion, ticketResult, ahead, work } = need;
  if (exclusion) return { state: 'Skipped', ...exclusion, flags: [] };
  if (needed) return awaitingTicket(pipeline, member, needed, now);
  const flags = ticketResult
    ? [...ticketMarks(member, ticketResult), ...progressMarks(member, ticketResult, work)]
    : [];
  return { ...restingDisplay(member, ticketResult, ahead), flags };
}

function adoptionWrite(pipeline: Pipeline, { live, newest, entry }: StepMember, now: number): Application | undefined {
  const frozen = entry.frozen && !pipeline.desired.applications.get(entry.metadata.name)?.target;
  return live && newest && !frozen && !live.metadata.deletionTimestamp
    ? adoptApplication(pipeline, live, newest, now)
    : undefined;
}

function revisionsFor({ ticket }: StepMember, { ahead, needed }: TicketNeed): string[] {
  const target = (needed?.assigned ?? ahead)?.target;
  return (target && target.digest !== ticket?.digest ? target.revisions : ticket?.revisions) ?? [];
}

const isAtChildGate = (ticketResult: TicketResult | undefined): boolean => ticketResult?.reason === 'AwaitingChild';

/** Where an application of the newest plan stands. */
export function assessMember(pipeline: Pipeline, name: string, member: StepMember, now: number): AppAssessment {
  const { live, ticket, activeStep, frozen } = member;
  const need = needOf(pipeline, name, member, now);
  const { hold, exclusion, needed, work } = need;
  const input = { step: activeStep?.step.name, exclusion, superseded: needed !== undefined };
  const ticketResult = live && ticket && reconcileTicket(pipeline, { ...input, live, ticket }, now);
  const write = ticketResult ? ticketResult.write : adoptionWrite(pipeline, member, now);
  const turn = turnOf(pipeline, member, { ...need, ticketResult }, now);
  const flags = flagsOf({
    member: true,
    work,
    write,
    inFlight: ticketResult?.inFlight,
    atChildGate: isAtChildGate(ticketResult),
    relapsed: ticketResult?.state === 'Failed' && ticket?.outcome?.state === 'Healthy',
    frozen,
    frozenWork: frozen?.mayBeWork,
  });
  return {
    ...turn,
    name,
    step: activeStep?.step.name ?? '',
    flags: [turn.reason === 'ClusterUnreachable' ? 'Unreachable' : turn.state, ...flags, ...turn.flags],
    live,
    ticket,
    revisions: revisionsFor(member, need),
    write,
    wakeAt: earliest(turn.wakeAt, ticketResult?.wakeAt, expiryOf(hold)),
  };
}
