import type { Application } from '../../src/api/application.js';
import type { ApplicationSet } from '../../src/api/application-set.js';
import type { Manifest } from '../../src/api/object.js';
import type { Rollout } from '../../src/api/rollout.js';
import type { Change } from './cluster/server.js';
import { operationIdIn, ticketOn } from './oracle/ledger.js';
import { EPOCH } from './scheduler.js';
import { releaseOf } from './world/manifests.js';
import { hasSucceeded, imageOf, isUp } from './world/workloads.js';
import type { World } from './world/world.js';

const line = (...parts: unknown[]) => parts.filter(Boolean).join(' ');

export const inBrief = (value: unknown) =>
  JSON.stringify(value).replaceAll('"', '').replaceAll(',', ', ').replaceAll(':', ': ');

function aboutApplication(application: Application, { repository }: World) {
  const { spec, operation, status: { operationState: state, sync, health } = {} } = application;
  const ticket = ticketOn(application);
  return line(
    `${releaseOf(repository, spec)}@${spec.source!.targetRevision!.slice(0, 4)}`,
    ticket &&
      `[${line(ticket.kind, `${ticket.step}#${ticket.rollout}.${ticket.attempt}`, ticket.outcome?.state, ticket.outcome?.reason, ticket.relapse && `relapsed ${ticket.relapse.reason}`)}]`,
    operation &&
      `operation by ${operationIdIn(operation) ? 'ticket' : (operation.initiatedBy?.username ?? 'automation')},`,
    state &&
      `${state.phase}${state.phase === 'Succeeded' ? '' : ` in ${state.progress?.stage} (${state.message ?? ''})`},`,
    sync && `${sync.status} ${health?.status}`,
  );
}

function aboutRollout({ spec, status }: Rollout) {
  const steps = status?.steps.map(({ name, phase, claims, yielding, relapse }) =>
    line(`${name}=${phase}`, claims && `claims ${claims}`, yielding && 'yielding', relapse && 'relapsed'),
  );
  return line(
    spec.lane && `lane ${spec.lane}`,
    spec.regroups && 'regroups',
    spec.promotions && `promoted to ${spec.promotions.map(({ step }) => step)}`,
    spec.pins?.[0]?.revision.slice(0, 4),
    spec.restores && `restores ${spec.restores}`,
    spec.abort && 'aborted',
    status?.phase,
    steps?.join(', '),
  );
}

function aboutSet({ status }: ApplicationSet) {
  const { reason, message } = status?.conditions?.find(({ type }) => type === 'Ready') ?? {};
  return line(reason, message && `(${message})`);
}

const ABOUT = {
  Application: aboutApplication,
  Rollout: aboutRollout,
  ApplicationSet: aboutSet,
  Deployment: (object: Manifest) => line(imageOf(object), isUp(object) ? 'available' : 'unavailable'),
  Job: (object: Manifest) =>
    line(imageOf(object), object.status ? (hasSucceeded(object) ? 'succeeded' : 'failed') : 'running'),
};

/** Has a run tell its story, one line for each action, fault and visible change. */
export function traceTo(lines: string[], world: World) {
  world.trace = (text) =>
    void lines.push(`${((world.scheduler.now() - EPOCH) / 1000).toFixed(3).padStart(9)}  ${text}`);
  const about = (object: Manifest | undefined) =>
    object ? line(ABOUT[object.kind]?.(object, world), object.metadata.deletionTimestamp && 'being deleted') : 'gone';
  const observer = ({ resource: { kind }, before, after }: Change) => {
    const { name } = (after ?? before)!.metadata;
    if (kind === 'Event' || name.length > 100 || about(before) === about(after)) return;
    world.trace!(`  ${line(world.origin?.late && 'late:', kind, `${name}:`, !before && 'created', about(after))}`);
  };
  for (const server of world.servers) server.observers.push(observer);
}
