import type { Application } from '../../api/application.js';
import { healthWarningsOf } from '../../api/application-state.js';
import { expiryOf, holdOn } from '../../api/hold.js';
import { controllerOf } from '../../api/object.js';
import { FieldPathError } from '../../lib/field-paths.js';
import { earliest } from '../../lib/time.js';
import { lacks } from '../desired.js';
import type { PipelineView } from '../pipeline.js';
import { mayDelete } from '../policy.js';
import { deadlineOf, stepByItself } from '../step/strategy.js';
import { assessAllAtOnce } from './assess-all-at-once.js';
import { assessDeparture, leaverNamed } from './assess-leaver.js';
import { assessMember } from './assess-member.js';
import { flagsOf, type AppAssessment, type AppFlag, type AppInput } from './assessment.js';
import { deletionWait } from './deletion-wait.js';
import { send, WAITING } from './machine.js';
import { withNamespaceOwner } from './namespace-owner.js';
import { withProblem } from './problem.js';
import { reconcileTicket } from './reconcile-ticket.js';
import { targetCandidatesFor } from './targets.js';
import { isOwned, ticketIn } from './writes.js';

/** An owned application that no step has: its ticket is still seen to its end, and it may be deleted. */
function assessUnplanned(pipeline: PipelineView, live: Application, now: number): AppAssessment {
  const { name } = live.metadata;
  const ticket = ticketIn(pipeline, live);
  const result = ticket && reconcileTicket(pipeline, { live, ticket, superseded: false }, now);
  const steps = [...pipeline.steps.values()].map(({ step }) => step);
  const leaver = leaverNamed(pipeline, name);
  const at = result ?? WAITING;
  const leaving = assessDeparture(pipeline, live, at, now);
  return {
    name,
    step: (leaver ? leaver.former?.step : stepByItself(steps, live)?.name) ?? '',
    live,
    ticket,
    ...send(at, { type: 'set aside' }),
    message: '',
    revisions: [],
    ...leaving,
    flags: [...flagsOf({ inFlight: result?.inFlight, write: result?.write }), ...(leaving?.flags ?? [])],
    write: result?.write,
    wakeAt: earliest(result?.wakeAt, leaving?.wakeAt),
  };
}

/** What stays true of an application to which nothing can be written. */
const LASTING: AppFlag[] = ['member', 'work', 'inFlight', 'failing', 'relapsed', 'leaver', 'unwanted', 'departing'];

/** Nothing is written to an application that another owns, or for a while after the API server has refused it. */
function obstructed(app: AppAssessment, reason: 'OwnedByAnother' | 'WriteRefused', message: string): AppAssessment {
  const kept = app.flags.filter((flag) => LASTING.includes(flag));
  const { name, step, live, ticket, revisions } = app;
  const member = kept.includes('member');
  const flags = [...kept, ...flagsOf({ obstructed: true, Waiting: member, awaitingOutcome: member })];
  return { name, step, live, ticket, revisions, flags, ...send(app, { type: 'must wait' }), reason, message };
}

/** An Application outlives its set while it is held, or if the set may not delete it. */
function withOwners(pipeline: PipelineView, app: AppAssessment, now: number): AppAssessment {
  const { live, write = live, flags } = app;
  if (!live || !write || live.metadata.deletionTimestamp || !isOwned(pipeline.snapshot, write)) return app;
  const hold = holdOn(live, now);
  const { set, namespaceOwner } = pipeline.snapshot;
  const kept = withNamespaceOwner(write, hold || !mayDelete(set.spec) ? namespaceOwner : undefined);
  const wakeAt = earliest(app.wakeAt, expiryOf(hold));
  if (kept === write) return hold ? { ...app, wakeAt } : app;
  return { ...app, write: kept, wakeAt, flags: [...new Set<AppFlag>([...flags, 'write'])] };
}

/** Past its step's deadline, an application whose finalizers do not clear has failed, unless people have left it out. */
function withDeletionDeadline(pipeline: PipelineView, app: AppAssessment, now: number): AppAssessment {
  const { name, step, live, ticket, revisions, flags } = app;
  if (!live?.metadata.deletionTimestamp) return app;
  const { note, endsAt, overdue } = deletionWait(live, deadlineOf(pipeline.steps.get(step)?.step), now);
  const write = app.write ?? note;
  const member = flags.includes('member');
  if (!overdue || (member && app.state === 'Skipped')) {
    const wakeAt = earliest(app.wakeAt, endsAt);
    // A leaver holds a slot until it has gone, or until this deadline.
    const added = flagsOf({ write, inFlight: flags.includes('terminating') });
    return { ...app, write, wakeAt, flags: [...new Set([...flags, ...added])] };
  }
  const kept = flags.filter((flag) => ['member', 'work', 'inFlight', 'leaver', 'terminating', 'write'].includes(flag));
  const failed = [...kept, ...flagsOf({ Failed: member, failing: member })];
  const stuck = send(app, { type: 'deletion stuck' });
  return { name, step, live, ticket, revisions, write, wakeAt: app.wakeAt, flags: failed, ...stuck, ...overdue };
}

function assessByRole(pipeline: PipelineView, { name, live }: AppInput, now: number): AppAssessment | undefined {
  if (pipeline.steps.size === 0) return assessAllAtOnce(pipeline, name, live, now);
  const ticket = ticketIn(pipeline, live);
  const candidates = lacks(pipeline.desired, name) ? undefined : targetCandidatesFor(pipeline, name, ticket);
  if (candidates) return assessMember(pipeline, name, { ...candidates, live, ticket }, now);
  return live && isOwned(pipeline.snapshot, live) ? assessUnplanned(pipeline, live, now) : undefined;
}

function assessStanding(pipeline: PipelineView, input: AppInput, now: number): AppAssessment | undefined {
  const { name, live, refusal } = input;
  let app: AppAssessment | undefined;
  try {
    app = assessByRole(pipeline, input, now);
  } catch (error) {
    if (!(error instanceof FieldPathError)) throw error;
    const step = targetCandidatesFor(pipeline, name)?.activeStep?.step.name ?? '';
    const blank: AppAssessment = { name, step, live, flags: ['member'], ...WAITING, message: '', revisions: [] };
    const message = `ignoreApplicationDifferences cannot be applied to ${name}: ${error.message}`;
    return obstructed(blank, 'WriteRefused', message);
  }
  if (!app) return undefined;
  if (healthWarningsOf(live).length > 0) app = { ...app, flags: [...app.flags, 'healthWarning'] };
  const owner = live && !isOwned(pipeline.snapshot, live) ? controllerOf(live) : undefined;
  if (owner) {
    const message = `Application ${name} belongs to ${owner.kind} ${owner.name} (UID ${owner.uid})`;
    return obstructed(app, 'OwnedByAnother', message);
  }
  if (!refusal || now >= refusal.retryAt) return withDeletionDeadline(pipeline, withOwners(pipeline, app, now), now);
  return { ...obstructed(app, 'WriteRefused', refusal.message), wakeAt: refusal.retryAt };
}

/** Where an application stands. Undefined if the set neither wants nor owns it. */
export function assess(pipeline: PipelineView, input: AppInput, now: number): AppAssessment | undefined {
  const app = assessStanding(pipeline, input, now);
  return app && withProblem(app);
}
