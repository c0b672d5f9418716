import type { Application } from '../api/application.js';
import { FieldPathError } from '../api/field-paths.js';
import { expiryOf, holdOn } from '../api/hold.js';
import { controllerOf } from '../api/object.js';
import { memberStanding } from './assess-member.js';
import { plainStanding } from './assess-plain.js';
import { assignmentsFor } from './assignments.js';
import { deletionWait } from './deletion-wait.js';
import { deletionMarks } from './deletion.js';
import { lacks } from './desired.js';
import { hear } from './hearing.js';
import { withKeeper } from './keeper.js';
import { mayDelete } from './policy.js';
import type { Situation } from './situation.js';
import { earliest, marksOf, type Mark, type Standing, type Subject } from './standing.js';
import { deadlineOf, stepFor } from './steps.js';
import { isOwned, ticketIn } from './writes.js';

/** An owned application that no step has: its ticket is still seen to its end, and it may be deleted. */
function strayStanding(situation: Situation, live: Application, now: number): Standing {
  const { name, labels } = live.metadata;
  const ticket = ticketIn(situation, live);
  const heard = ticket && hear(situation, { live, ticket, superseded: false }, now);
  const steps = [...situation.stages.values()].map(({ step }) => step);
  return {
    name,
    step: (ticket && situation.stages.has(ticket.step) ? ticket.step : stepFor(steps, labels)?.name) ?? '',
    marks: [...marksOf({ inFlight: heard?.inFlight, write: heard?.write }), ...deletionMarks(situation, live)],
    live,
    ticket,
    state: 'Skipped',
    message: '',
    revisions: [],
    write: heard?.write,
    wakeAt: heard?.wakeAt,
  };
}

/** Nothing is written to an application that another owns, or for a while after the API server has refused it. */
function obstructed(standing: Standing, reason: 'OwnedByAnother' | 'WriteRefused', message: string): Standing {
  const kept = standing.marks.filter((mark) => ['member', 'work', 'inFlight', 'failing', 'unwanted'].includes(mark));
  const { name, step, live, ticket, revisions } = standing;
  const marks = [
    ...kept,
    ...marksOf({ obstructed: true, Waiting: kept.includes('member'), open: kept.includes('member') }),
  ];
  return { name, step, live, ticket, revisions, marks, state: 'Waiting', reason, message };
}

/** A hold keeps an application from being deleted, too. */
function sparedIfHeld(standing: Standing, now: number): Standing {
  const hold = standing.marks.includes('deletable') ? holdOn(standing.live, now) : undefined;
  if (!hold) return standing;
  const marks = standing.marks.filter((mark) => mark !== 'deletable');
  return { ...standing, marks, wakeAt: earliest(standing.wakeAt, expiryOf(hold)) };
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
    return { ...standing, write, wakeAt, marks: [...new Set([...marks, ...marksOf({ write })])] };
  }
  const kept = marks.filter((mark) => ['member', 'work', 'inFlight', 'leaving', 'write'].includes(mark));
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
  if (situation.stages.size === 0) return plainStanding(situation, name, live);
  // What a complete generation lacks is nobody's work.
  const assignments = lacks(situation.desired, name) ? undefined : assignmentsFor(situation, name);
  if (assignments)
    return memberStanding(situation, name, { ...assignments, live, ticket: ticketIn(situation, live) }, now);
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
  const owner = live && !isOwned(situation, live) ? controllerOf(live) : undefined;
  if (owner) {
    return obstructed(
      standing,
      'OwnedByAnother',
      `Application ${name} belongs to ${owner.kind} ${owner.name} (UID ${owner.uid})`,
    );
  }
  if (!refusal || now >= refusal.retryAt)
    return withDeletionDeadline(situation, withOwners(situation, sparedIfHeld(standing, now), now), now);
  return { ...obstructed(standing, 'WriteRefused', refusal.message), wakeAt: refusal.retryAt };
}
