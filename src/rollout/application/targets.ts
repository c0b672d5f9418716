import type { Plan, PlannedApplication } from '../../api/plan.js';
import type { Rollout } from '../../api/rollout.js';
import type { Ticket } from '../../api/ticket.js';
import { sameJson } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import { oncePer } from '../../lib/memo.js';
import type { History } from '../history/history.js';
import { joinedTarget } from '../history/plan.js';
import type { ActiveStep, PipelineView, Releases } from '../pipeline.js';
import type { AssignedTarget } from './assessment.js';

/** What the Rollouts in use have for one application. */
export interface TargetCandidates {
  /** Its place in the newest plan. */
  entry: PlannedApplication;
  activeStep: ActiveStep | undefined;
  /** From the Rollout that its step works on or waits to start. */
  next?: AssignedTarget;
  /** Why that Rollout has nothing for it that can be trusted. */
  frozen?: PlannedApplication['frozen'];
  /** What its step last passed. */
  released?: AssignedTarget;
  /** From the newest Rollout, while that is on its way or complete. */
  newest?: AssignedTarget;
}

function entryIn({ plans }: Releases, rollout: Rollout | undefined, name: string): PlannedApplication | undefined {
  return rollout && plans.get(rollout.spec.number)?.applications.get(name);
}

function assignedTargetOf(
  rollout: Rollout | undefined,
  entry: PlannedApplication | undefined,
): AssignedTarget | undefined {
  if (!rollout || !entry?.target) return undefined;
  return {
    rollout: rollout.spec.number,
    metadata: entry.metadata,
    step: entry.step ?? '',
    target: entry.target,
    prerequisites: entry.prerequisites,
  };
}

/** By earlier plan: its steps by the names that they have in a later one, for those that have kept their applications. */
const renamedSteps = oncePer((later: Plan) =>
  oncePer((earlier: Plan) => {
    const pairs = [...earlier.applications].flatMap(([name, { step }]) =>
      later.applications.has(name) ? [{ then: step, now: later.applications.get(name)?.step }] : [],
    );
    const [byThen, byNow] = [groupBy(pairs, ({ then }) => then), groupBy(pairs, ({ now }) => now)];
    const kept = [...byThen].flatMap(([then, members]) => {
      const now = members[0]?.now;
      const whole = members.every((member) => member.now === now) && byNow.get(now)?.length === members.length;
      return whole ? [[then, now] as const] : [];
    });
    return new Map(kept);
  }),
);

/** Whether the step that an application was in under a Rollout is the one that it is in now, by whatever name. */
function isSameStep({ history, plans }: Releases, rollout: Rollout, then?: string, now?: string): boolean {
  if (then === now) return true;
  const { newest } = history;
  const [earlier, later] = [rollout, newest].map((one) => plans.get(one?.spec.number ?? 0));
  if (then === undefined || !earlier || !later || sameJson(rollout.spec.steps, newest?.spec.steps)) return false;
  return renamedSteps(later)(earlier).get(then) === now;
}

const hasReleased = (history: History, rollout: Rollout, { step }: PlannedApplication): boolean =>
  step === undefined ? rollout.status?.phase === 'Completed' : history.hasPassed(rollout, step);

/**
 * A pass releases a target only to the applications that were in the step. One that has come from another step, or from
 * none, keeps what it has passed on, and whatever it missed is work. Nothing is synced to one that is in no step.
 */
export function releasedTargetOf(
  pipeline: Releases,
  current: PlannedApplication,
  ticket: Ticket | undefined,
): AssignedTarget | undefined {
  const { history, releases } = pipeline;
  const { metadata, step, arrival } = current;
  const proven = ticket?.outcome?.state === 'Healthy' ? ticket.digest : undefined;
  for (const rollout of arrival ? releases.filter(({ spec }) => spec.number > arrival.after) : releases) {
    const entry = entryIn(pipeline, rollout, metadata.name);
    if (!entry?.target) continue;
    if (!hasReleased(history, rollout, entry)) continue;
    if (proven === entry.target.digest || step === undefined || isSameStep(pipeline, rollout, entry.step, step))
      return assignedTargetOf(rollout, { ...entry, step });
  }
  return arrival ? broughtAlong(current, proven) : joinedAt(pipeline, current);
}

function broughtAlong(
  { metadata, step, arrival }: PlannedApplication,
  proven: string | undefined,
): AssignedTarget | undefined {
  const { released } = arrival ?? {};
  if (!released || (proven !== released.target.digest && step !== undefined && step !== released.step))
    return undefined;
  return { rollout: released.rollout, metadata, step: step ?? '', target: released.target };
}

function joinedAt({ history }: Releases, entry: PlannedApplication): AssignedTarget | undefined {
  const source = entry.joined && history.numbered(entry.joined.rollout);
  return source && !history.isAborted(source)
    ? assignedTargetOf(source, { ...entry, target: joinedTarget(entry), prerequisites: undefined })
    : undefined;
}

function frozenNow(
  { desired }: PipelineView,
  { metadata, target, frozen }: PlannedApplication,
  released: AssignedTarget | undefined,
): PlannedApplication['frozen'] {
  // A plan never changes, but an application thaws when a generation finds that its carried target was right.
  const thawed = target !== undefined && desired.applications.get(metadata.name)?.target?.digest === target.digest;
  if (thawed || !frozen) return undefined;
  // A pass releases a carried target too, so one that has not been released yet is work.
  return { ...frozen, mayBeWork: frozen.mayBeWork || target?.digest !== released?.target.digest };
}

export function targetCandidatesFor(
  pipeline: PipelineView,
  name: string,
  ticket?: Ticket,
): TargetCandidates | undefined {
  const { history, steps } = pipeline;
  const { newest } = history;
  const entry = entryIn(pipeline, newest, name);
  if (!newest || !entry) return undefined;
  const activeStep = steps.get(entry.step ?? '');
  const inNext = entryIn(pipeline, activeStep?.next, name);
  // An application that left the set and came back in another step is no part of the Rollout that this step has taken.
  const planned = inNext?.step === entry.step ? inNext : undefined;
  const released = releasedTargetOf(pipeline, entry, ticket);
  const frozen = planned && frozenNow(pipeline, planned, released);
  return {
    entry,
    activeStep,
    next: frozen ? undefined : assignedTargetOf(activeStep?.next, planned),
    frozen,
    released,
    newest: history.isAborted(newest) ? undefined : assignedTargetOf(newest, entry),
  };
}
