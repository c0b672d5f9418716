import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ownRuling, worstHealth } from '../../src/sync/health/health.js';
import { KIND_RULES } from '../../src/sync/health/kinds.js';
import { podSelectorOf, podTrouble } from '../../src/sync/health/pods.js';
import { having, healthOf, is, object, seen } from './health-objects.js';

const waiting = (reason, more = {}) => ({ name: 'web', image: 'web:2', state: { waiting: { reason } }, ...more });
const rolled = { ...seen, replicas: 2, updatedReplicas: 2, availableReplicas: 2, readyReplicas: 2 };
const ON_DELETE = { updateStrategy: { type: 'OnDelete' } };
const two = { replicas: 2 };
const address = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } };
const [earlier, later] = ['2026-01-01T03:00:00Z', '2026-01-02T03:00:00Z'];

const CASES = {
  'apps/Deployment': [
    ['Healthy', rolled, two],
    ['Healthy', seen, { replicas: 0 }],
    ['Suspended', {}, { paused: true }],
    ['Progressing', { ...rolled, observedGeneration: 1 }, two],
    [
      'Progressing',
      { observedGeneration: 1, ...having(is('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' })) },
    ],
    ['Degraded', { ...seen, ...having(is('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' })) }],
    ['Progressing', rolled, { replicas: 3 }],
    ['Progressing', { ...rolled, replicas: 3 }, two],
    ['Progressing', { ...rolled, availableReplicas: 1 }, two],
  ],
  'apps/StatefulSet': [
    ['Healthy', rolled, two],
    ['Progressing', {}, { replicas: 0 }],
    ['Progressing', { ...rolled, readyReplicas: 1 }, two],
    ['Progressing', { ...rolled, updateRevision: 'b', currentRevision: 'a' }, two],
    ['Healthy', { ...rolled, updateRevision: 'b' }, { ...two, updateStrategy: { type: 'OnDelete' } }],
    [
      'Healthy',
      { ...rolled, updatedReplicas: 1, updateRevision: 'b' },
      { ...two, updateStrategy: { rollingUpdate: { partition: 1 } } },
    ],
    ['Progressing', { ...rolled, updatedReplicas: 1 }, { ...two, updateStrategy: { rollingUpdate: {} } }],
  ],
  'apps/DaemonSet': [
    ['Healthy', seen],
    ['Progressing', {}],
    ['Progressing', { ...seen, desiredNumberScheduled: 1, numberAvailable: 1 }],
    ['Progressing', { ...seen, desiredNumberScheduled: 1, updatedNumberScheduled: 1 }],
    ['Progressing', { ...seen, desiredNumberScheduled: 1 }, ON_DELETE],
    ['Healthy', { ...seen, desiredNumberScheduled: 1, numberAvailable: 1 }, ON_DELETE],
  ],
  'apps/ReplicaSet': [
    ['Healthy', rolled, two],
    ['Progressing', seen],
    ['Degraded', { ...seen, ...having(is('ReplicaFailure')) }],
  ],
  'batch/Job': [
    ['Progressing', {}],
    ['Healthy', having(is('Complete'))],
    ['Degraded', having(is('Failed'))],
    ['Suspended', having(is('Suspended'))],
    ['Suspended', {}, { suspend: true }],
    ['Progressing', having(is('Suspended', 'False'))],
  ],
  'batch/CronJob': [
    ['Healthy', {}],
    ['Healthy', { lastScheduleTime: later }],
    ['Degraded', { lastScheduleTime: later, lastSuccessfulTime: earlier }],
    ['Healthy', { lastScheduleTime: later, lastSuccessfulTime: earlier, active: [{}] }],
    ['Healthy', { lastScheduleTime: later, lastSuccessfulTime: earlier }, { suspend: true }],
  ],
  '/Pod': [
    ['Degraded', { phase: 'Pending', containerStatuses: [waiting('ErrImagePull')] }],
    ['Progressing', { phase: 'Pending', containerStatuses: [waiting('ErrImagePull')] }, { restartPolicy: 'Never' }],
    ['Progressing', { phase: 'Pending', containerStatuses: [waiting('ContainerCreating')] }],
    ['Healthy', { phase: 'Succeeded' }],
    ['Degraded', { phase: 'Failed' }],
    ['Healthy', { phase: 'Running', ...having(is('Ready')) }],
    ['Progressing', { phase: 'Running', ...having(is('Ready')) }, { restartPolicy: 'Never' }],
    ['Degraded', { phase: 'Running', containerStatuses: [{ lastState: { terminated: {} } }] }],
    ['Progressing', { phase: 'Running' }],
    ['Progressing', { phase: 'Running', observedGeneration: 1, ...having(is('Ready')) }],
    ['Unknown', {}],
  ],
  '/Service': [
    ['Healthy', {}],
    ['Progressing', {}, { type: 'LoadBalancer' }],
    ['Healthy', address, { type: 'LoadBalancer' }],
  ],
  'networking.k8s.io/Ingress': [
    ['Progressing', {}],
    ['Healthy', address],
  ],
  '/PersistentVolumeClaim': [
    ['Healthy', { phase: 'Bound' }],
    ['Progressing', { phase: 'Pending' }],
    ['Degraded', { phase: 'Lost' }],
    ['Unknown', { phase: 'constructor' }],
  ],
  'autoscaling/HorizontalPodAutoscaler': [
    ['Progressing', {}],
    ['Healthy', having(is('AbleToScale'))],
    [
      'Progressing',
      having(
        is('ScalingActive', 'False', {
          reason: 'FailedGetResourceMetric',
          message: 'no metrics returned from resource metrics API',
        }),
      ),
    ],
    ['Degraded', having(is('AbleToScale'), is('ScalingActive', 'False', { reason: 'FailedGetResourceMetric' }))],
  ],
  'apiregistration.k8s.io/APIService': [
    ['Healthy', having(is('Available'))],
    ['Progressing', having(is('Available', 'False'))],
  ],
  'apiextensions.k8s.io/CustomResourceDefinition': [
    ['Progressing', {}],
    ['Healthy', having(is('Established'))],
    ['Degraded', having(is('NamesAccepted', 'False'))],
  ],
  'policy/PodDisruptionBudget': [
    ['Progressing', {}],
    ['Healthy', { ...seen, ...having(is('DisruptionAllowed', 'False', { reason: 'InsufficientPods' })) }],
    ['Degraded', { ...seen, ...having(is('DisruptionAllowed', 'False', { reason: 'SyncFailed' })) }],
  ],
  'gateway.networking.k8s.io/HTTPRoute': [
    ['Healthy', { parents: [having(is('Accepted', 'True', seen))] }, { parentRefs: [{}] }],
    ['Progressing', { parents: [having(is('Accepted', 'True', { observedGeneration: 1 }))] }, { parentRefs: [{}] }],
    ['Degraded', { parents: [having(is('Accepted'), is('ResolvedRefs', 'False'))] }],
  ],
  'argoproj.io/Rollout': [
    ['Progressing', { observedGeneration: '1', phase: 'Healthy' }],
    ['Suspended', { observedGeneration: '2', phase: 'Paused' }],
  ],
  'argoproj.io/Workflow': [
    ['Progressing', {}],
    ['Healthy', { phase: 'Succeeded' }],
    ['Degraded', { phase: 'Error' }],
    ['Unknown', { phase: 'Odd' }],
  ],
  '/Namespace': [[undefined, { phase: 'Active' }]],
  '/ConfigMap': [[undefined, {}]],
};

describe.each(Object.entries(CASES))('%s', (kind, cases) => {
  test.each(cases.map(([expected, status, spec = {}]) => [expected, status, spec]))(
    'is %s with status %j and spec %j',
    (expected, status, spec) => {
      expect(healthOf(object(kind, status, spec))?.status).toBe(expected);
    },
  );
});

test.each([
  ['apps/DaemonSet', { desiredNumberScheduled: 2, numberAvailable: 2 }, 'updatedNumberScheduled'],
  ['apps/StatefulSet', { readyReplicas: 2 }, 'updatedReplicas'],
])('%s under OnDelete says how many pods are old, and warns if all are', (kind, status, field) => {
  const updated = (count) => healthOf(object(kind, { ...seen, ...status, [field]: count }, { ...two, ...ON_DELETE }));
  expect([0, 1, 2].map(updated)).toEqual([
    {
      status: 'Healthy',
      message: expect.stringMatching(/^2 of 2 pods stay on the old template/),
      warning: expect.any(String),
    },
    { status: 'Healthy', message: expect.stringMatching(/^1 of 2 pods stay on the old template/) },
    { status: 'Healthy' },
  ]);
});

test('ignore-restart-policy makes a running Pod healthy, unless it is a hook', () => {
  const annotations = { 'argocd.argoproj.io/ignore-restart-policy': 'true' };
  const pod = object('/Pod', { phase: 'Running', ...having(is('Ready')) }, { restartPolicy: 'Never' }, { annotations });
  expect([healthOf(pod)?.status, ownRuling(pod, true).health?.status]).toEqual(['Healthy', 'Progressing']);
});

test("a message carries the controller's reason, cut to a bounded length", () => {
  const quota = is('ReplicaFailure', 'True', { reason: 'FailedCreate', message: 'exceeded quota'.padEnd(9000, '.') });
  const { message } = healthOf(object('apps/Deployment', { ...seen, ...having(quota) }))!;
  expect(message).toMatch(/^0 of 1 pods are updated; FailedCreate: exceeded quota/);
  expect(message).toHaveLength(512);
});

test('a status of any shape gets a verdict', () => {
  const field = fc.constantFrom(
    'conditions',
    'containerStatuses',
    'phase',
    'parents',
    'loadBalancer',
    'observedGeneration',
    'active',
    'resources',
    'sync',
    'state',
  );
  fc.assert(
    fc.property(
      fc.constantFrom(...KIND_RULES.keys(), 'example.test/Widget', 'flagger.app/Canary'),
      fc.dictionary(field, fc.jsonValue({ maxDepth: 2 })),
      (kind, status) => {
        expect(() => healthOf(object(kind, status, status))).not.toThrow();
      },
    ),
    { seed: 5, numRuns: 500 },
  );
});

test('the worst health wins, and nothing at all is Healthy', () => {
  expect([
    worstHealth([]),
    worstHealth(['Suspended', 'Healthy']),
    worstHealth(['Missing', 'Degraded', 'Progressing']),
  ]).toEqual(['Healthy', 'Suspended', 'Degraded']);
});

describe('pods in trouble', () => {
  const trouble = (container, metadata = {}) =>
    podTrouble(object('/Pod', { phase: 'Pending', initContainerStatuses: [container] }, {}, metadata));

  test('the words stay the same between an attempt and its back-off', () => {
    const terminated = { reason: 'OOMKilled', exitCode: 137 };
    const pulling = 'container web cannot pull image web:2 (ImagePullBackOff)';
    const crashing = 'container web keeps crashing (CrashLoopBackOff: OOMKilled, exit code 137)';
    expect([trouble(waiting('ErrImagePull')), trouble(waiting('ImagePullBackOff'))]).toEqual([pulling, pulling]);
    expect(trouble(waiting('CrashLoopBackOff', { lastState: { terminated } }))).toBe(crashing);
    expect(trouble({ name: 'web', restartCount: 2, state: { terminated } })).toBe(crashing);
  });

  test("a missing Secret is given in the kubelet's words", () => {
    const state = { waiting: { reason: 'CreateContainerConfigError', message: 'secret "db" not found' } };
    expect(trouble({ name: 'web', state })).toBe(
      'container web cannot start (CreateContainerConfigError: secret "db" not found)',
    );
  });

  test('a pod that is starting or leaving is no trouble', () => {
    expect(trouble(waiting('PodInitializing'))).toBeUndefined();
    expect(trouble(waiting('ErrImagePull'), { deletionTimestamp: later })).toBeUndefined();
  });

  test("a workload's selector is written as a list request takes it", () => {
    const matchExpressions = [
      { key: 'b', operator: 'NotIn', values: ['x', 'y'] },
      { key: 'c', operator: 'DoesNotExist' },
      { key: 'd', operator: 'Exists' },
    ];
    const selector = { matchLabels: { a: '1' }, matchExpressions };
    expect(podSelectorOf(object('apps/Deployment', {}, { selector }))).toBe('!c,a=1,b notin (x,y),d');
    expect(podSelectorOf(object('policy/PodDisruptionBudget', {}, { selector }))).toBeUndefined();
    expect(podSelectorOf(object('apps/Deployment', {}, { selector: {} }))).toBeUndefined();
  });
});
