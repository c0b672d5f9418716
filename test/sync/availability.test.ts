import { expect, test } from 'vitest';
import { unavailability } from '../../src/sync/health/availability.js';

const ready = (status: string) => ({ conditions: [{ type: 'Ready', status }] });

test.for([
  ['apps/v1 Deployment', {}, { replicas: 1 }, true],
  ['apps/v1 Deployment', { replicas: 50 }, { availableReplicas: 1 }, false],
  ['apps/v1 Deployment', { replicas: 0 }, {}, false],
  ['apps/v1 StatefulSet', { replicas: 3 }, undefined, true],
  ['argoproj.io/v1alpha1 Rollout', { replicas: 2 }, { availableReplicas: 0 }, true],
  ['fleetstep.dev/v1alpha1 Rollout', {}, {}, false],
  ['apps/v1 DaemonSet', {}, { desiredNumberScheduled: 2 }, true],
  ['apps/v1 DaemonSet', {}, { desiredNumberScheduled: 2, numberAvailable: 1 }, false],
  ['apps/v1 DaemonSet', {}, { desiredNumberScheduled: 0 }, false],
  ['v1 Pod', {}, ready('False'), true],
  ['v1 Pod', {}, ready('True'), false],
  ['v1 Pod', { restartPolicy: 'Never' }, ready('False'), false],
  ['batch/v1 Job', {}, {}, false],
])('%s with spec %j and status %j is without pods: %s', ([type, spec, status, expected]) => {
  const [apiVersion, kind] = type.split(' ');
  expect(unavailability({ apiVersion, kind, metadata: { name: 'web' }, spec, status }) !== undefined).toBe(expected);
});
