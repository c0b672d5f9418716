/** Keeps an Application as its ticket says it should be. */
import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationSpec } from '../../api/application-spec.js';
import { holdOn } from '../../api/hold.js';
import { normaliseSpec } from '../../api/normal-spec.js';
import { ticketOf, type Ticket } from '../../api/ticket.js';
import { sameJson } from '../../lib/json.js';
import { oncePer, whenChanged } from '../../lib/memo.js';
import { livePins } from '../desired.js';
import type { PipelineView } from '../pipeline.js';
import type { SetSnapshot } from '../snapshot.js';
import { applyUpdatePolicy, differs, pinSpec, withAutomated, withoutAutomation, withTicket } from './writes.js';

/** All that decides how a ticketed Application should read. */
interface SpecInput {
  snapshot: SetSnapshot;
  live: Application;
  ticket: Ticket;
  /** As generated now. Absent for a leaver. */
  generated: GeneratedApplication | undefined;
  /** The spec that a plan in use has for the ticket. */
  planned: ApplicationSpec | undefined;
  held: boolean;
}

function plannedSpec({ plans }: PipelineView, name: string, ticket: Ticket): ApplicationSpec | undefined {
  for (const plan of plans.values()) {
    const target = plan.applications.get(name)?.target;
    if (target?.digest === ticket.digest) return target.spec;
  }
  return undefined;
}

function specInputOf(pipeline: PipelineView, live: Application, ticket: Ticket, now: number): SpecInput {
  const { snapshot, desired } = pipeline;
  const wanted = desired.applications.get(live.metadata.name);
  const generated = wanted && { metadata: wanted.metadata, spec: wanted.spec };
  const planned = plannedSpec(pipeline, live.metadata.name, ticket);
  return { snapshot, live, ticket, generated, planned, held: holdOn(live, now) !== undefined };
}

/** The spec that a ticket stands for. A newcomer's first target is in no plan, but its spec is still generated. */
function ticketedSpec({ live, ticket, generated, planned }: SpecInput): ApplicationSpec {
  if (planned) return planned;
  const spec = generated?.spec ?? live.spec;
  const comparable = (of: ApplicationSpec): unknown => normaliseSpec(withoutAutomation(pinSpec(of, ticket.revisions)));
  return sameJson(comparable(spec), comparable(live.spec)) ? spec : live.spec;
}

const isPassed = (ticket: Ticket | undefined): boolean => ticket?.outcome?.state === 'Healthy';

/** Pinned, and automated only once it has passed and while it is not held. */
function withTicketSpec(input: SpecInput): Application {
  const { snapshot, live, ticket, generated, held } = input;
  if (live.metadata.deletionTimestamp) return live;
  // Such a ticket was never carried out, so its Application keeps the spec and the pins that it had.
  if (ticket.outcome?.reason === 'EmptyRender')
    return { ...applyUpdatePolicy(snapshot, live, undefined), spec: withoutAutomation(live.spec) };
  const wanted = pinSpec(ticketedSpec(input), ticket.revisions);
  const base = applyUpdatePolicy(snapshot, live, generated && { metadata: generated.metadata, spec: wanted });
  const spec = pinSpec(base.spec, ticket.revisions);
  if (!isPassed(ticket) || held) return { ...base, spec: withoutAutomation(spec) };
  // A set may leave `automated` to people, but what a ticket turned off, its pass turns on again.
  const ours = !generated || !isPassed(ticketOf(live)) || base.spec === live.spec;
  return { ...base, spec: ours ? withAutomated(spec, wanted.syncPolicy?.automated) : spec };
}

/** The write that stores a ticket, with the spec that goes with it. */
export function ticketWrite(pipeline: PipelineView, live: Application, ticket: Ticket, now: number): Application {
  return withTicket(withTicketSpec(specInputOf(pipeline, live, ticket, now)), ticket);
}

function correctionOf(input: SpecInput): Application | undefined {
  const wanted = withTicketSpec(input);
  return differs(input.live, wanted) ? wanted : undefined;
}

/** The comparison is most of what an assessment costs, so each Application remembers its last. */
const correctionFor = oncePer<Application, typeof correctionOf>(() => whenChanged(correctionOf));

/** The write that undoes a change by hand, or brings new labels, new pins or the UID of a restored set. */
export function repairWrite(
  pipeline: PipelineView,
  live: Application,
  ticket: Ticket,
  now: number,
): Application | undefined {
  const idle = ticket.outcome !== undefined && !live.operation;
  const revisions = idle ? livePins(pipeline.desired, live.metadata.name, ticket) : ticket.revisions;
  const { uid = '' } = pipeline.snapshot.set.metadata;
  if (revisions !== ticket.revisions || ticket.set !== uid)
    return ticketWrite(pipeline, live, { ...ticket, set: uid, revisions }, now);
  return correctionFor(live)(specInputOf(pipeline, live, ticket, now));
}
