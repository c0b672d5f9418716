import type { Application } from '../../api/application.js';
import { expiryOf, holdOn, type Hold } from '../../api/hold.js';
import { isSkipped } from '../history/history.js';
import type { Situation } from '../snapshot.js';
import { earliest, marksOf, type Mark, type Standing } from './assessment.js';
import { issueFor, isWork, needsTicket, obstacleTo, wantedBy, type Member } from './eligibility.js';
import { hasDrifted, isWaitingToRetry } from './evidence.js';
import { predecessorOf, type Predecessor } from './newcomers.js';
import { hear, type Exclusion, type Heard } from './reconcile-ticket.js';
import { adoption } from './repair.js';
import type { Assignment, Issue } from './writes.js';

type Display = Pick<Standing, 'state' | 'reason' | 'message' | 'since'>;
type Turn = Display & Pick<Standing, 'marks' | 'issue' | 'restore' | 'eviction' | 'awaits' | 'wakeAt'>;

/** What a member is owed now, and what keeps it from having it. */
interface Need {
  hold: Hold | undefined;
  exclusion: Exclusion | undefined;
  work: boolean;
  /** The ticket that it needs. */
  needed: Issue | undefined;
  /** The target that its status speaks of: the one being rolled out, or on its way. */
  ahead: Assignment | undefined;
}

export function heldBy({ by, until, reason, at }: Hold): Exclusion {
  const message = `held${by ? ` by ${by}` : ''}${until ? ` until ${until}` : ''}${reason ? `: ${reason}` : ''}`;
  return { reason: 'Held', message, since: at };
}

function needOf(situation: Situation, name: string, member: Member, now: number): Need {
  const { live, stage, next, newest } = member;
  const hold = holdOn(live, now);
  const wanted = wantedBy(member);
  const skipped = wanted && isSkipped(situation.history.numbered(wanted.rollout), name);
  const skip = skipped ? ({ reason: 'Skipped', message: `skipped in rollout ${wanted.rollout}` } as const) : undefined;
  const exclusion = hold ? heldBy(hold) : skip;
  const work = isWork(member, hold !== undefined);
  const issue = wanted && !exclusion ? issueFor(member, wanted, work && wanted === next) : undefined;
  const needed = issue && needsTicket(situation, member, issue) ? issue : undefined;
  return { hold, exclusion, work, needed, ahead: stage?.started ? next : (next ?? newest) };
}

/** The predecessor may wait for a person, so its follower keeps no Rollout from passing that does not have it. */
function behind({ name, failed, reason, message }: Predecessor, { stage, next }: Member): Turn {
  const marks = marksOf({ failing: failed, open: !failed && stage?.started && next });
  return { state: failed ? 'Failed' : 'Waiting', reason, message, marks, awaits: name };
}

function awaitingTicket(situation: Situation, member: Member, issue: Issue, now: number): Turn {
  const { live, ticket, released, entry } = member;
  const predecessor = live ? undefined : predecessorOf(situation, entry, now);
  if (predecessor) return behind(predecessor, member);
  const obstacle = obstacleTo(situation, member, issue, now);
  if ('reason' in obstacle) {
    return { state: 'Waiting', ...obstacle, marks: marksOf({ open: true, occupied: obstacle.eviction }) };
  }
  const dueInPlace = ticket?.kind === 'sync' && !ticket.outcome;
  const dueAgain = ticket?.outcome?.state === 'Failed';
  const restore = !live && released ? issueFor(member, released, false) : undefined;
  const marks = marksOf({ open: true, dueInPlace, dueAgain, due: !dueInPlace && !dueAgain, missing: restore });
  return {
    state: 'Waiting',
    reason: 'AwaitingSlot',
    message: 'waiting for its turn in the step',
    marks,
    issue,
    restore,
    ...obstacle,
  };
}

/** Since when one that has passed has not been well, while that does not count as a failure yet. */
function ailingSince({ state, ticket }: Heard): string | undefined {
  return state === 'Healthy' ? (ticket.unhealthySince ?? ticket.unavailableSince) : undefined;
}

const isWell = (live: Application | undefined, heard: Heard): boolean =>
  !ailingSince(heard) && live?.status?.health?.status === 'Healthy';

function ticketDisplay(heard: Heard): Display {
  const { state, reason, message, ticket } = heard;
  const since = ailingSince(heard);
  if (since) return { state: 'Progressing', reason: 'AwaitingHealth', message, since };
  return { state, reason, message, since: ticket.relapse?.since ?? ticket.outcome?.at ?? ticket.issuedAt };
}

function waitingDisplay({ stage, entry }: Member, ahead: Assignment | undefined): Display {
  const waiting = (reason: string, message: string): Display => ({ state: 'Waiting', reason, message });
  if (!ahead)
    return entry.frozen
      ? waiting('Frozen', entry.frozen.message)
      : waiting('Aborted', 'no rollout has a target for it');
  return stage
    ? waiting(
        stage.next ? 'AwaitingGate' : 'AwaitingEarlierStep',
        `step ${stage.step.name} has not started rollout ${ahead.rollout}`,
      )
    : waiting('Unmatched', `it matches no step, and the last step has not passed rollout ${ahead.rollout}`);
}

/** A member that needs no ticket now is shown by the one that it has, unless a newer target is on its way to it. */
function restingDisplay(member: Member, heard: Heard | undefined, ahead: Assignment | undefined): Display {
  if (member.frozen) return { state: 'Waiting', reason: 'Frozen', message: member.frozen.message };
  const outdated = heard?.state === 'Healthy' && ahead !== undefined && ahead.target.digest !== heard.ticket.digest;
  // Its pin is from a time when it was in no step, and nobody is to sync that now.
  const returned = heard?.state === 'Pending' && heard.ticket.step === '' && member.stage !== undefined;
  return heard && !outdated && !returned ? ticketDisplay(heard) : waitingDisplay(member, ahead);
}

/** What a ticket says of an application, whichever Rollout its step is on. */
function ticketMarks({ live }: Member, heard: Heard): Mark[] {
  const { state, ticket, availability } = heard;
  const ailing = ailingSince(heard);
  return marksOf({
    failing: state === 'Failed',
    retrying: live && isWaitingToRetry(live),
    ailing,
    doubtful: ailing && (ticket.degradedSince ?? availability.kind !== 'available'),
  });
}

/** What it says for the Rollout that its step works on. */
function progressMarks({ live, stage, next, released }: Member, heard: Heard, work: boolean): Mark[] {
  const { state, ticket } = heard;
  if (!stage?.started || ticket.digest !== next?.target.digest) return [];
  const adopted = ticket.kind === 'adopted' && released?.target.digest !== ticket.digest;
  const proven = (work || adopted) && state === 'Healthy';
  return marksOf({
    adopted,
    proven,
    unsettled: proven && !isWell(live, heard),
    drifted: proven && live && hasDrifted(live),
    open: state === 'Healthy' ? ticket.degradedSince : ['Pending', 'Progressing'].includes(state),
    touched: work && state !== 'Pending',
  });
}

function turnOf(situation: Situation, member: Member, need: Need & { heard?: Heard }, now: number): Turn {
  const { needed, exclusion, heard, ahead, work } = need;
  if (exclusion) return { state: 'Skipped', ...exclusion, marks: [] };
  if (needed) return awaitingTicket(situation, member, needed, now);
  const marks = heard ? [...ticketMarks(member, heard), ...progressMarks(member, heard, work)] : [];
  return { ...restingDisplay(member, heard, ahead), marks };
}

function takeOver(situation: Situation, { live, newest, entry }: Member, now: number): Application | undefined {
  const frozen = entry.frozen && !situation.desired.applications.get(entry.metadata.name)?.target;
  return live && newest && !frozen && !live.metadata.deletionTimestamp
    ? adoption(situation, live, newest, now)
    : undefined;
}

function revisionsFor({ ticket }: Member, { ahead, needed }: Need): string[] {
  const target = (needed?.assignment ?? ahead)?.target;
  return (target && target.digest !== ticket?.digest ? target.revisions : ticket?.revisions) ?? [];
}

const isAtChildGate = (heard: Heard | undefined): boolean => heard?.reason === 'AwaitingChild';

/** Where an application of the newest plan stands. */
export function memberStanding(situation: Situation, name: string, member: Member, now: number): Standing {
  const { live, ticket, stage, frozen } = member;
  const need = needOf(situation, name, member, now);
  const { hold, exclusion, needed, work } = need;
  const matter = { step: stage?.step.name, exclusion, superseded: needed !== undefined };
  const heard = live && ticket && hear(situation, { ...matter, live, ticket }, now);
  const write = heard ? heard.write : takeOver(situation, member, now);
  const turn = turnOf(situation, member, { ...need, heard }, now);
  const marks = marksOf({
    member: true,
    work,
    write,
    inFlight: heard?.inFlight,
    atChildGate: isAtChildGate(heard),
    relapsed: heard?.state === 'Failed' && ticket?.outcome?.state === 'Healthy',
    frozen,
    frozenWork: frozen?.mayBeWork,
  });
  return {
    ...turn,
    name,
    step: stage?.step.name ?? '',
    marks: [turn.reason === 'ClusterUnreachable' ? 'Unreachable' : turn.state, ...marks, ...turn.marks],
    live,
    ticket,
    revisions: revisionsFor(member, need),
    write,
    wakeAt: earliest(turn.wakeAt, heard?.wakeAt, expiryOf(hold)),
  };
}
