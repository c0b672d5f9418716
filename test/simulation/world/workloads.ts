import type { Manifest, Resource } from '../../../src/api/object.js';
import { DEPLOYMENTS, JOBS } from '../cluster/kinds.js';
import { SECOND } from '../scheduler.js';
import { inApps } from './manifests.js';
import type { World } from './world.js';

const STUCK = [
  { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded', message: 'pods do not start' },
];

export const imageOf = (object: Manifest): string => object.spec!['template'].spec.containers[0].image;

/** Its present template is available. */
export function isUp(deployment: Manifest | undefined) {
  const { observedGeneration, availableReplicas } = (deployment?.status ?? {}) as Record<string, number>;
  return (
    availableReplicas === 1 &&
    observedGeneration === deployment!.metadata.generation &&
    !deployment!.metadata.deletionTimestamp
  );
}

export const hasPods = (deployment: Manifest | undefined) => deployment?.status?.['availableReplicas'] === 1;

export const hasSucceeded = (job: Manifest | undefined) => job?.status?.['succeeded'] === 1;

function report({ destination }: World, resource: Resource, { metadata }: Manifest, status: object) {
  const live = destination.get(resource, metadata);
  if (live?.metadata.uid !== metadata.uid || live!.metadata.generation !== metadata.generation) return;
  destination.update(resource, { ...live!, status }, { subresource: 'status' });
}

function reportPods(world: World, deployment: Manifest, state: 'starting' | 'up' | 'stuck' | 'scaling') {
  const pods = state === 'scaling' ? 2 : 1;
  report(world, DEPLOYMENTS, deployment, {
    observedGeneration: deployment.metadata.generation,
    replicas: pods,
    updatedReplicas: pods,
    availableReplicas: Number(state === 'up' || state === 'scaling'),
    conditions: state === 'stuck' ? STUCK : undefined,
  });
}

/** Puts a healthy Deployment into another state for a while. */
export function unsettle(world: World, app: string, state: 'stuck' | 'starting' | 'scaling', lasts: number) {
  const deployment = world.destination.get(DEPLOYMENTS, inApps(app));
  if (!isUp(deployment)) return;
  reportPods(world, deployment!, state);
  world.scheduler.after(lasts, () => reportPods(world, deployment!, 'up'));
}

/** The controllers of Deployments and Jobs. The flaw in an image decides how it fares; until they act, old status stands. */
export function startWorkloads(world: World) {
  const { destination, scheduler, noise } = world;
  destination.observers.push(({ resource, before, after }) => {
    if (!after || after.metadata.generation === before?.metadata.generation || after.metadata.deletionTimestamp) return;
    if (resource !== DEPLOYMENTS && resource !== JOBS) return;
    const flaw = imageOf(after).split('.')[2]?.toLowerCase();
    const takes = noise.span(5, 3 * SECOND);
    if (resource === DEPLOYMENTS) {
      if (noise.chance(0.25)) scheduler.after(takes / 2, () => reportPods(world, after, 'starting'));
      scheduler.after(takes, () => reportPods(world, after, flaw === 'pods' ? 'stuck' : 'up'));
    } else if (flaw !== 'hang') {
      const fails = after.metadata.name.endsWith(`-${flaw}`);
      const conditions = [{ type: fails ? 'Failed' : 'Complete', status: 'True' }];
      scheduler.after(takes, () => report(world, JOBS, after, { conditions, succeeded: Number(!fails) }));
    }
  });
}
