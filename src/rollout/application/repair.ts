import type { Application, ApplicationSpec } from '../../api/application.js';
import { isSettled } from '../../api/application-state.js';
import { holdOn } from '../../api/hold.js';
import { normaliseSpec } from '../../api/normal-spec.js';
import { revisionsOf } from '../../api/source.js';
import { ticketOf, type Ticket } from '../../api/ticket.js';
import { sameJson } from '../../lib/json.js';
import { instant } from '../../lib/time.js';
import { livePins } from '../desired.js';
import type { Pipeline } from '../snapshot.js';
import { wasRefused } from './empty-render.js';
import type { Evaluation } from './evaluate-ticket.js';
import { hasOwnOperation, isRunningHook, statusDescribes } from './evidence.js';
import {
  applyUpdatePolicy,
  asGenerated,
  differs,
  newTicket,
  pinSpec,
  terminateOperation,
  withAutomated,
  withoutAutomation,
  withTicket,
  type AssignedTarget,
} from './writes.js';

/** The spec that a plan in use has for a ticket. */
function plannedSpec({ plans }: Pipeline, name: string, ticket: Ticket): ApplicationSpec | undefined {
  for (const plan of plans.values()) {
    const target = plan.applications.get(name)?.target;
    if (target?.digest === ticket.digest) return target.spec;
  }
  return undefined;
}

/** The spec that a ticket stands for. One that joined at an earlier release is in no plan, but is still generated so. */
function specFor(pipeline: Pipeline, live: Application, ticket: Ticket): ApplicationSpec {
  const { name } = live.metadata;
  const planned = plannedSpec(pipeline, name, ticket);
  if (planned) return planned;
  const { spec = live.spec } = pipeline.desired.applications.get(name) ?? {};
  const held = (of: ApplicationSpec): unknown => normaliseSpec(withoutAutomation(pinSpec(of, ticket.revisions)));
  return sameJson(held(spec), held(live.spec)) ? spec : live.spec;
}

const hasPassed = (ticket: Ticket | undefined): boolean => ticket?.outcome?.state === 'Healthy';

/** An Application as its ticket says it should be: pinned, and automated only once it has passed and is not held. */
function withTicketSpec(pipeline: Pipeline, live: Application, ticket: Ticket, now: number): Application {
  if (live.metadata.deletionTimestamp) return live;
  if (wasRefused(ticket))
    return { ...applyUpdatePolicy(pipeline, live, undefined), spec: withoutAutomation(live.spec) };
  const metadata = pipeline.desired.applications.get(live.metadata.name)?.metadata;
  const generated = pinSpec(specFor(pipeline, live, ticket), ticket.revisions);
  const base = applyUpdatePolicy(pipeline, live, metadata && { metadata, spec: generated });
  const spec = pinSpec(base.spec, ticket.revisions);
  if (!hasPassed(ticket) || holdOn(live, now)) return { ...base, spec: withoutAutomation(spec) };
  // A set may leave `automated` to people, but what a ticket turned off, its pass turns on again.
  const ours = !metadata || !hasPassed(ticketOf(live)) || base.spec === live.spec;
  return { ...base, spec: ours ? withAutomated(spec, generated.syncPolicy?.automated) : spec };
}

/** The Applications that were found to need no repair, each with all else that the finding depended on. */
const sound = new WeakMap<Application, unknown[]>();

/** The write that undoes a change by hand to a ticketed Application, or brings it new labels, pins or a restored set. */
export function repairWrite(
  pipeline: Pipeline,
  live: Application,
  ticket: Ticket,
  now: number,
): Application | undefined {
  const { desired, set } = pipeline;
  const { metadata, spec } = desired.applications.get(live.metadata.name) ?? {};
  const basis = [
    set.metadata.uid,
    metadata,
    spec,
    !plannedSpec(pipeline, live.metadata.name, ticket),
    desired.lost.size > 0 && desired,
    set.metadata.generation,
    !holdOn(live, now),
  ];
  if (sound.get(live)?.every((known, index) => known === basis[index])) return undefined;
  const idle = ticket.outcome !== undefined && !live.operation;
  const revisions = idle ? livePins(pipeline.desired, live.metadata.name, ticket) : ticket.revisions;
  const { uid = '' } = set.metadata;
  const moved = revisions === ticket.revisions && ticket.set === uid ? undefined : { ...ticket, set: uid, revisions };
  const wanted = withTicketSpec(pipeline, live, moved ?? ticket, now);
  if (moved) return withTicket(wanted, moved);
  if (differs(live, wanted)) return wanted;
  sound.set(live, basis);
  return undefined;
}

/** A failed or skipped ticket's operation is stopped. A hold lets it run to its deadline; so does a running hook. */
function mustStop(live: Application, ticket: Ticket, overdue: boolean, superseded: boolean): boolean {
  if (!hasOwnOperation(live, ticket)) return false;
  const { state, reason } = ticket.outcome ?? {};
  if (state === 'Skipped') return reason !== 'Held' || overdue;
  return state === 'Failed' || (superseded && !isRunningHook(live));
}

export interface OutcomeInput {
  live: Application;
  ticket: Ticket;
  evaluation: Evaluation;
  /** The step has started a Rollout with another target for it. */
  superseded: boolean;
  overdue: boolean;
}

/** The write that a judgement calls for: latching it, stopping the operation, or both. */
export function outcomeWrite(pipeline: Pipeline, input: OutcomeInput, now: number): Application | undefined {
  const { live, ticket, evaluation, superseded, overdue } = input;
  const evaluated = evaluation.ticket;
  const noted =
    evaluated === ticket
      ? undefined
      : withTicket(withTicketSpec(pipeline, live, evaluated, now), evaluated, evaluation.refresh);
  return (mustStop(live, evaluated, overdue, superseded) ? terminateOperation(noted ?? live) : undefined) ?? noted;
}

/** The revisions at which an Application without a ticket of this set is proven to run a target already. */
function runningRevisions(
  pipeline: Pipeline,
  live: Application,
  { metadata, target }: AssignedTarget,
): string[] | undefined {
  // A ticket of another UID comes from a backup of this set, and its status may not have been restored.
  const earlier = ticketOf(live);
  if (earlier?.outcome?.state === 'Healthy' && earlier.digest === target.digest) return earlier.revisions;
  const revisions = revisionsOf(live.status?.sync);
  const fresh = pipeline.desired.applications.get(metadata.name)?.target;
  const atTarget = [target, fresh].some(
    (known) => known?.digest === target.digest && sameJson(known.revisions, revisions),
  );
  if (!atTarget || live.status?.sync?.status !== 'Synced' || !isSettled(live)) return undefined;
  const wanted = asGenerated(pipeline, live, { metadata, spec: target.spec });
  const bare = ({ spec }: Application): unknown => withAutomated(pinSpec(spec, revisions), undefined);
  return statusDescribes(live, revisions) && sameJson(bare(live), bare(wanted)) ? revisions : undefined;
}

/**
 * Takes over an Application that has no ticket of this set. One that already runs its target is pinned as it is.
 * Any other is kept from syncing by itself, and waits for its turn.
 */
export function adoptApplication(
  pipeline: Pipeline,
  live: Application,
  assigned: AssignedTarget,
  now: number,
): Application | undefined {
  const revisions = live.operation ? undefined : runningRevisions(pipeline, live, assigned);
  if (revisions) {
    const issued = newTicket(pipeline, live, { assigned, kind: 'adopted', catchUp: false }, now);
    const ticket: Ticket = { ...issued, revisions, outcome: { state: 'Healthy', at: instant(now) } };
    return withTicket(withTicketSpec(pipeline, live, ticket, now), ticket);
  }
  const owned = applyUpdatePolicy(pipeline, live, undefined);
  const wanted = { ...owned, spec: withoutAutomation(owned.spec) };
  return differs(live, wanted) ? wanted : undefined;
}
