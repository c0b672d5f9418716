import type { Application } from '../../api/application.js';
import { healthWarningsOf } from '../../api/application-state.js';
import { expiryOf, holdOn } from '../../api/hold.js';
import { controllerOf } from '../../api/object.js';
import { FieldPathError } from '../../lib/field-paths.js';
import { lacks } from '../desired.js';
import { mayDelete } from '../policy.js';
import type { Situation } from '../snapshot.js';
import { deadlineOf, stepByItself } from '../step/strategy.js';
import { plainStanding } from './assess-all-at-once.js';
import { leaverNamed, leavingOf } from './assess-leaver.js';
import { memberStanding } from './assess-member.js';
import { earliest, marksOf, type Mark, type Standing, type Subject } from './assessment.js';
import { deletionWait } from './deletion-wait.js';
import { withKeeper } from './namespace-owner.js';
import { hear } from './reconcile-ticket.js';
import { assignmentsFor } from './targets.js';
import { isOwned, ticketIn } from './writes.js';

/** An owned application that no step has: its ticket is still seen to its end, and it may be deleted. */
function strayStanding(situation: Situation, live: Application, now: number): Standing {
  const { name } = live.metadata;
  const ticket = ticketIn(situation, live);
  const heard = ticket && hear(situation, { live, ticket, superseded: false }, now);
  const steps = [...situation.stages.values()].map(({ step }) => step);
  const leaver = leaverNamed(situation, name);
  const leaving = leavingOf(situation, live, now);
  return {
    name,
    step: (leaver ? leaver.former?.step : stepByItself(steps, live)?.name) ?? '',
    live,
    ticket,
    state: 'Skipped',
    message: '',
    revisions: [],
    ...leaving,
    marks: [...marksOf({ inFlight: heard?.inFlight, write: heard?.write }), ...(leaving?.marks ?? [])],
    write: heard?.write,
    wakeAt: earliest(heard?.wakeAt, leaving?.wakeAt),
  };
}

/** What stays true of an application to which nothing can be written. */
const LASTING: Mark[] = ['member', 'work', 'inFlight', 'failing', 'relapsed', 'leaver', 'unwanted', 'departing'];

/** Nothing is written to an application that another owns, or for a while after the API server has refused it. */
function obstructed(standing: Standing, reason: 'OwnedByAnother' | 'WriteRefused', message: string): Standing {
  const kept = standing.marks.filter((mark) => LASTING.includes(mark));
  const { name, step, live, ticket, revisions } = standing;
  const marks = [
    ...kept,
    ...marksOf({ obstructed: true, Waiting: kept.includes('member'), open: kept.includes('member') }),
  ];
  return { name, step, live, ticket, revisions, marks, state: 'Waiting', reason, message };
}

/** An Application outlives its set while it is held, or if the set may not delete it. */
function withOwners(situation: Situation, standing: Standing, now: number): Standing {
  const { live, write = live, marks } = standing;
  if (!live || !write || live.metadata.deletionTimestamp || !isOwned(situation, write)) return standing;
  const hold = holdOn(live, now);
  const kept = withKeeper(write, hold || !mayDelete(situation.set.spec) ? situation.keeper : undefined);
  const wakeAt = earliest(standing.wakeAt, expiryOf(hold));
  if (kept === write) return hold ? { ...standing, wakeAt } : standing;
  return { ...standing, write: kept, wakeAt, marks: [...new Set<Mark>([...marks, 'write'])] };
}

/** Past its step's deadline, an application whose finalizers do not clear has failed, unless people have left it out. */
function withDeletionDeadline(situation: Situation, standing: Standing, now: number): Standing {
  const { name, step, live, ticket, revisions, marks } = standing;
  if (!live?.metadata.deletionTimestamp) return standing;
  const { note, endsAt, overdue } = deletionWait(live, deadlineOf(situation.stages.get(step)?.step), now);
  const write = standing.write ?? note;
  const member = marks.includes('member');
  if (!overdue || (member && standing.state === 'Skipped')) {
    const wakeAt = earliest(standing.wakeAt, endsAt);
    // A leaver holds a slot until it has gone, or until this deadline.
    const added = marksOf({ write, inFlight: marks.includes('leaving') });
    return { ...standing, write, wakeAt, marks: [...new Set([...marks, ...added])] };
  }
  const kept = marks.filter((mark) => ['member', 'work', 'inFlight', 'leaver', 'leaving', 'write'].includes(mark));
  const failed = [...kept, ...marksOf({ Failed: member, failing: member })];
  return {
    name,
    step,
    live,
    ticket,
    revisions,
    write,
    wakeAt: standing.wakeAt,
    marks: failed,
    state: 'Failed',
    ...overdue,
  };
}

function standingOf(situation: Situation, { name, live }: Subject, now: number): Standing | undefined {
  if (situation.stages.size === 0) return plainStanding(situation, name, live, now);
  const ticket = ticketIn(situation, live);
  const assignments = lacks(situation.desired, name) ? undefined : assignmentsFor(situation, name, ticket);
  if (assignments) return memberStanding(situation, name, { ...assignments, live, ticket }, now);
  return live && isOwned(situation, live) ? strayStanding(situation, live, now) : undefined;
}

/** Where an application stands. Undefined if the set neither wants nor owns it. */
export function assess(situation: Situation, subject: Subject, now: number): Standing | undefined {
  const { name, live, refusal } = subject;
  let standing: Standing | undefined;
  try {
    standing = standingOf(situation, subject, now);
  } catch (error) {
    if (!(error instanceof FieldPathError)) throw error;
    const step = assignmentsFor(situation, name)?.stage?.step.name ?? '';
    const blank: Standing = { name, step, live, marks: ['member'], state: 'Waiting', message: '', revisions: [] };
    return obstructed(
      blank,
      'WriteRefused',
      `ignoreApplicationDifferences cannot be applied to ${name}: ${error.message}`,
    );
  }
  if (!standing) return undefined;
  if (healthWarningsOf(live).length > 0) standing = { ...standing, marks: [...standing.marks, 'healthWarning'] };
  const owner = live && !isOwned(situation, live) ? controllerOf(live) : undefined;
  if (owner) {
    return obstructed(
      standing,
      'OwnedByAnother',
      `Application ${name} belongs to ${owner.kind} ${owner.name} (UID ${owner.uid})`,
    );
  }
  if (!refusal || now >= refusal.retryAt)
    return withDeletionDeadline(situation, withOwners(situation, standing, now), now);
  return { ...obstructed(standing, 'WriteRefused', refusal.message), wakeAt: refusal.retryAt };
}
