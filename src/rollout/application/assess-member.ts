import type { Application } from '../../api/application.js';
import { expiryOf, holdOn, type Hold } from '../../api/hold.js';
import type { Reason } from '../../api/reasons.js';
import { earliest } from '../../lib/time.js';
import { isSkipped } from '../history/history.js';
import type { PipelineView } from '../pipeline.js';
import { adoptApplication } from './adopt.js';
import { awaitingDependency } from './assess-dependant.js';
import { flagsOf, type AppAssessment, type AppFlag, type AssignedTarget, type TicketRequest } from './assessment.js';
import { blockerOf, isWork, needsTicket, ticketRequestFor, wantedTarget, type StepMember } from './eligibility.js';
import { hasDrifted, isWaitingToRetry } from './evidence.js';
import { hasPassed, send, WAITING, type MachineState } from './machine.js';
import { predecessorOf, type Predecessor } from './newcomers.js';
import { reconcileTicket, type Exclusion, type TicketResult } from './reconcile-ticket.js';

type Display = MachineState & Pick<AppAssessment, 'reason' | 'message' | 'since'>;

type Progress = Display & Pick<AppAssessment, 'flags' | 'request' | 'restore' | 'preemptWrite' | 'awaits' | 'wakeAt'>;

/** Whether a member needs a ticket now, and for which target. */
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

function needOf(pipeline: PipelineView, name: string, member: StepMember, now: number): TicketNeed {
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

/** The predecessor may wait for a person, so its follower holds up only a Rollout that has a target for it. */
function behindPredecessor(
  waiting: MachineState,
  { name, failed, reason, message }: Predecessor,
  { activeStep, next }: StepMember,
): Progress {
  const flags = flagsOf({ failing: failed, awaitingOutcome: !failed && activeStep?.started && next });
  const at = failed ? send(waiting, { type: 'predecessor failed' }) : waiting;
  return { ...at, reason, message, flags, awaits: name };
}

function awaitingTicket(
  pipeline: PipelineView,
  member: StepMember,
  { waiting, request }: { waiting: MachineState; request: TicketRequest },
  now: number,
): Progress {
  const { live, ticket, released, entry } = member;
  const predecessor = live ? undefined : predecessorOf(pipeline, entry, now);
  if (predecessor) return behindPredecessor(waiting, predecessor, member);
  const dependency = awaitingDependency(pipeline, member, { waiting, request }, now);
  if (dependency) return dependency;
  const blocker = blockerOf(pipeline, member, request, now);
  if ('reason' in blocker)
    return {
      ...waiting,
      ...blocker,
      flags: flagsOf({ awaitingOutcome: true, blockedByOperation: blocker.preemptWrite }),
    };

  const replacesTicket = ticket?.kind === 'sync' && !ticket.outcome;
  const needsRetryTicket = ticket?.outcome?.state === 'Failed';
  const restore = !live && released ? ticketRequestFor(member, released, false) : undefined;
  const needsTicket = !replacesTicket && !needsRetryTicket;
  const flags = flagsOf({ awaitingOutcome: true, replacesTicket, needsRetryTicket, needsTicket, missing: restore });
  const message = 'waiting for its turn in the step';
  return { ...waiting, reason: 'AwaitingSlot', message, flags, request, restore, ...blocker };
}

function ticketDisplay({ node, state, reason, message, ticket }: TicketResult): Display {
  const unhealthySince =
    node === 'Progressing.Unhealthy' ? (ticket.unhealthySince ?? ticket.unavailableSince) : undefined;
  const since = unhealthySince ?? ticket.relapse?.since ?? ticket.outcome?.at ?? ticket.issuedAt;
  return { node, state, reason, message, since };
}

/** Why a member that needs no ticket now does not run the target that is on its way to it. */
function waitOf(
  { activeStep, entry, frozen }: StepMember,
  ahead: AssignedTarget | undefined,
): { reason: Reason; message: string } {
  const freeze = frozen ?? (ahead ? undefined : entry.frozen);
  if (freeze) return { reason: 'Frozen', message: freeze.message };
  if (!ahead) return { reason: 'Aborted', message: 'no rollout has a target for it' };
  if (!activeStep)
    return {
      reason: 'Unmatched',
      message: `it matches no step, and the last step has not passed rollout ${ahead.rollout}`,
    };
  const reason = activeStep.next ? 'AwaitingGate' : 'AwaitingEarlierStep';
  return { reason, message: `step ${activeStep.step.name} has not started rollout ${ahead.rollout}` };
}

/** Whether a member's ticket still tells where it stands. */
function isCurrent(
  { frozen, activeStep }: StepMember,
  result: TicketResult,
  ahead: AssignedTarget | undefined,
): boolean {
  const outdated = hasPassed(result) && ahead !== undefined && ahead.target.digest !== result.ticket.digest;
  // It was pinned while it matched no step. Now that it is back in one, nobody is to sync that pin.
  const returned = result.state === 'Pending' && result.ticket.step === '' && activeStep !== undefined;
  return !frozen && !outdated && !returned;
}

/** What a ticket says of an application, whichever Rollout its step is on. */
function ticketFlags({ live }: StepMember, { node, state, ticket, availability }: TicketResult): AppFlag[] {
  const unhealthy = node === 'Progressing.Unhealthy';
  return flagsOf({
    failing: state === 'Failed',
    retrying: live && isWaitingToRetry(live),
    unhealthy,
    degrading: unhealthy && (ticket.degradedSince ?? availability.kind !== 'available'),
  });
}

const isWell = (live: Application | undefined, { state }: TicketResult): boolean =>
  state === 'Healthy' && live?.status?.health?.status === 'Healthy';

/** What a ticket says about the Rollout that the step works on. */
function rolloutFlags(
  { live, activeStep, next, released }: StepMember,
  result: TicketResult,
  work: boolean,
): AppFlag[] {
  const { state, ticket } = result;
  if (!activeStep?.started || ticket.digest !== next?.target.digest) return [];
  const adopted = ticket.kind === 'adopted' && released?.target.digest !== ticket.digest;
  const proven = (work || adopted) && hasPassed(result);
  return flagsOf({
    adopted,
    proven,
    unsettled: proven && !isWell(live, result),
    drifted: proven && live && hasDrifted(live),
    awaitingOutcome: hasPassed(result) ? ticket.degradedSince : ['Pending', 'Progressing'].includes(state),
    syncedManually: work && state !== 'Pending',
  });
}

function memberProgress(
  pipeline: PipelineView,
  member: StepMember,
  need: TicketNeed & { result?: TicketResult },
  now: number,
): Progress {
  const { needed, exclusion, result, ahead, work } = need;
  const at = result ?? WAITING;
  if (exclusion) return { ...send(at, { type: 'set aside' }), ...exclusion, flags: [] };
  if (needed)
    return awaitingTicket(pipeline, member, { waiting: send(at, { type: 'must wait' }), request: needed }, now);
  const flags = result ? [...ticketFlags(member, result), ...rolloutFlags(member, result, work)] : [];
  if (result && isCurrent(member, result, ahead)) return { ...ticketDisplay(result), flags };
  return { ...send(at, { type: 'must wait' }), ...waitOf(member, ahead), flags };
}

function adoptionWrite(
  pipeline: PipelineView,
  { live, newest, entry }: StepMember,
  now: number,
): Application | undefined {
  const frozen = entry.frozen && !pipeline.desired.applications.get(entry.metadata.name)?.target;
  return live && newest && !frozen && !live.metadata.deletionTimestamp
    ? adoptApplication(pipeline, live, newest, now)
    : undefined;
}

function revisionsFor({ ticket }: StepMember, { ahead, needed }: TicketNeed): string[] {
  const target = (needed?.assigned ?? ahead)?.target;
  return (target && target.digest !== ticket?.digest ? target.revisions : ticket?.revisions) ?? [];
}

const isUnadopted = ({ live, ticket }: StepMember): boolean => live !== undefined && !ticket;

const isAtChildGate = (result: TicketResult | undefined): boolean => result?.reason === 'AwaitingChild';

/** Where an application of the newest plan stands. */
export function assessMember(pipeline: PipelineView, name: string, member: StepMember, now: number): AppAssessment {
  const { live, ticket, activeStep, frozen } = member;
  const need = needOf(pipeline, name, member, now);
  const { hold, exclusion, needed, work } = need;
  const input = { step: activeStep?.step.name, exclusion, superseded: needed !== undefined };
  const result = live && ticket && reconcileTicket(pipeline, { ...input, live, ticket }, now);
  const write = result ? result.write : adoptionWrite(pipeline, member, now);
  const progress = memberProgress(pipeline, member, { ...need, result }, now);
  const flags = flagsOf({
    member: true,
    work,
    write,
    inFlight: result?.inFlight,
    atChildGate: isAtChildGate(result),
    relapsed: result?.state === 'Failed' && ticket?.outcome?.state === 'Healthy',
    unadopted: isUnadopted(member),
    frozen,
    frozenWork: frozen?.mayBeWork,
  });
  return {
    ...progress,
    name,
    step: activeStep?.step.name ?? '',
    flags: [progress.reason === 'ClusterUnreachable' ? 'Unreachable' : progress.state, ...flags, ...progress.flags],
    live,
    ticket,
    revisions: revisionsFor(member, need),
    write,
    wakeAt: earliest(progress.wakeAt, result?.wakeAt, expiryOf(hold)),
  };
}
