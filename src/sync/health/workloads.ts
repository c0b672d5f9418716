import type { Manifest } from '../../api/object.js';
import {
  at,
  conditionOf,
  degraded,
  explain,
  HEALTHY,
  numberAt,
  progressing,
  suspended,
  textAt,
  unobserved,
  type Health,
} from './verdict.js';

const counted = (object: Manifest, field: string): number => numberAt(object, 'status', field) ?? 0;
const replicasOf = (object: Manifest): number => numberAt(object, 'spec', 'replicas') ?? 1;

function shortOf(have: number, want: number, state: string): Health | undefined {
  return have < want ? progressing(`${have} of ${want} pods are ${state}`) : undefined;
}

export function deploymentHealth(object: Manifest): Health {
  if (at(object, 'spec', 'paused') === true) return suspended('the Deployment is paused');
  const stale = unobserved(object);
  if (stale) return stale;
  const progress = conditionOf(object, 'Progressing');
  if (progress?.reason === 'ProgressDeadlineExceeded') return degraded(explain(progress));
  const updated = counted(object, 'updatedReplicas');
  const old = counted(object, 'replicas') - updated;
  const waiting =
    shortOf(updated, replicasOf(object), 'updated') ??
    (old > 0 ? progressing(`old pods still running: ${old}`) : undefined) ??
    shortOf(counted(object, 'availableReplicas'), updated, 'available');
  // A quota or an admission policy that refuses the pods shows nowhere else.
  const refusal = conditionOf(object, 'ReplicaFailure', 'True');
  return waiting && refusal ? progressing(`${waiting.message}; ${explain(refusal)}`) : (waiting ?? HEALTHY);
}

/** Under `OnDelete` a pod keeps its template until someone deletes it, so the release cannot wait for that. */
function onDeleteHealth({ kind }: Manifest, updated: number, wanted: number): Health {
  if (updated >= wanted) return HEALTHY;
  const message = `${wanted - updated} of ${wanted} pods stay on the old template until they are deleted (OnDelete)`;
  const warning = `a ${kind} with the strategy OnDelete has every pod on the old template, so the new one is untried`;
  return { status: 'Healthy', message, ...(updated === 0 && { warning }) };
}

export function statefulSetHealth(object: Manifest): Health {
  if (counted(object, 'observedGeneration') === 0) return progressing('its controller has not yet seen it');
  const waiting = unobserved(object) ?? shortOf(counted(object, 'readyReplicas'), replicasOf(object), 'ready');
  if (waiting) return waiting;
  const strategy = at(object, 'spec', 'updateStrategy');
  if (textAt(strategy, 'type') === 'OnDelete')
    return onDeleteHealth(object, counted(object, 'updatedReplicas'), replicasOf(object));
  if (at(strategy, 'rollingUpdate')) {
    const wanted = replicasOf(object) - (numberAt(strategy, 'rollingUpdate', 'partition') ?? 0);
    return shortOf(counted(object, 'updatedReplicas'), wanted, 'updated') ?? HEALTHY;
  }
  const revision = textAt(object, 'status', 'updateRevision');
  return revision === textAt(object, 'status', 'currentRevision')
    ? HEALTHY
    : progressing(`pods are moving to revision ${revision}`);
}

export function daemonSetHealth(object: Manifest): Health {
  const stale = unobserved(object);
  if (stale) return stale;
  const [wanted, updated] = [counted(object, 'desiredNumberScheduled'), counted(object, 'updatedNumberScheduled')];
  const unavailable = shortOf(counted(object, 'numberAvailable'), wanted, 'available');
  if (textAt(object, 'spec', 'updateStrategy', 'type') === 'OnDelete')
    return unavailable ?? onDeleteHealth(object, updated, wanted);
  return shortOf(updated, wanted, 'updated') ?? unavailable ?? HEALTHY;
}

export function replicaSetHealth(object: Manifest): Health {
  const failure = conditionOf(object, 'ReplicaFailure', 'True');
  return (
    unobserved(object) ??
    (failure && degraded(explain(failure))) ??
    shortOf(counted(object, 'availableReplicas'), replicasOf(object), 'available') ??
    HEALTHY
  );
}

/** A Job that was suspended and then resumed is still running, so only Complete counts as success. */
export function jobHealth(object: Manifest): Health {
  const failure = conditionOf(object, 'Failed', 'True');
  if (failure) return degraded(explain(failure));
  if (conditionOf(object, 'Complete', 'True')) return HEALTHY;
  if (at(object, 'spec', 'suspend') === true || conditionOf(object, 'Suspended', 'True'))
    return suspended('the Job is suspended');
  if (numberAt(object, 'spec', 'parallelism') === 0) return suspended('the Job may run no pod');
  return progressing('the Job has not finished');
}

/** A run in progress or a suspension is a CronJob's normal life, and must not hold up a wave. */
export function cronJobHealth(object: Manifest): Health {
  if (at(object, 'spec', 'suspend') === true) return { status: 'Healthy', message: 'the CronJob is suspended' };
  const active = at(object, 'status', 'active');
  if (Array.isArray(active) && active.length > 0) return HEALTHY;
  const scheduled = textAt(object, 'status', 'lastScheduleTime');
  const succeeded = textAt(object, 'status', 'lastSuccessfulTime');
  if (scheduled && !succeeded) return { status: 'Healthy', message: 'no run has succeeded yet' };
  return succeeded < scheduled ? degraded(`the run of ${scheduled} did not succeed`) : HEALTHY;
}
