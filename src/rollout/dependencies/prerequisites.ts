/** When one commit changes both, the dependency goes first. A plan says which changes those are, so no restart forgets it. */
import { dependenciesOf } from '../../api/dependencies.js';
import type { Plan, PlannedApplication, Prerequisite, StoredPlan } from '../../api/plan.js';
import { hasPassedOn, ticketOf, type Ticket } from '../../api/ticket.js';
import { targetCandidatesFor } from '../application/targets.js';
import type { Dependency, Observations, Pipeline } from '../pipeline.js';

function prerequisiteOf({ name, live, wanted: { target, leaves } = {}, set }: Dependency): Prerequisite[] {
  // One that does not exist is waited for anyway, and one without Rollouts always follows the tip.
  if (!live || !set?.rolling || leaves === 'yes') return [];
  const ticket = ticketOf(live);
  const passed = ticket?.outcome?.state === 'Healthy' ? ticket.digest : undefined;
  if (target && passed === target.digest) return [];
  return [
    { name, digest: target?.digest, after: set.newest ?? 0, ran: passed ?? releasedTo(set.pipeline, name, ticket) },
  ];
}

const releasedTo = (pipeline: Pipeline | undefined, name: string, ticket: Ticket | undefined): string | undefined =>
  pipeline && targetCandidatesFor(pipeline, name, ticket)?.released?.target.digest;

export interface PrerequisitesInput extends Pick<Observations, 'applicationNamed' | 'dependencyNamed'> {
  previous: Plan | undefined;
}

/** A target keeps what it was first planned with, so a busy dependency never starves its dependant. */
export function withPrerequisites(input: PrerequisitesInput, plan: StoredPlan): StoredPlan {
  const applications = plan.applications.map((entry): PlannedApplication => {
    const { metadata, target } = entry;
    const names = dependenciesOf(metadata);
    if (names.length === 0 || !target) return entry;
    const live = input.applicationNamed(metadata.name);
    if (hasPassedOn(live && ticketOf(live), target.digest)) return entry;
    const before = input.previous?.applications.get(metadata.name);
    const kept = before?.target?.digest === target.digest ? dependenciesOf(before.metadata) : [];
    const prerequisites = names.flatMap((name) =>
      kept.includes(name)
        ? (before?.prerequisites?.filter((one) => one.name === name) ?? [])
        : prerequisiteOf(input.dependencyNamed(name, metadata.name)),
    );
    return prerequisites.length > 0 ? { ...entry, prerequisites } : entry;
  });
  return { ...plan, applications };
}
