import { expect, test } from 'vitest';
import { readingOf, succeededHooks } from '../../src/sync/health/finished-hooks.js';

const JOB = { group: 'batch', version: 'v1', kind: 'Job', namespace: 'shop', name: 'smoke' };
const POD = { ...JOB, group: '', kind: 'Pod' };
const WORKFLOW = { ...JOB, group: 'argoproj.io', version: 'v1alpha1', kind: 'Workflow' };
const DELETED = { deletionTimestamp: '2000-01-01T00:00:00Z' };
const UNJUDGED = { annotations: { 'argocd.argoproj.io/ignore-healthcheck': 'true' } };

const job = (type?, metadata = {}) => ({ metadata, status: { conditions: type ? [{ type, status: 'True' }] : [] } });
const pod = (phase, restartPolicy = 'Never') => ({ metadata: {}, spec: { restartPolicy }, status: { phase } });

test.each([
  ['a complete Job', 'finished', JOB, job('Complete')],
  ['a complete Job that is being deleted', 'finished', JOB, job('Complete', DELETED)],
  ['a Job that has gone', 'finished', JOB, undefined],
  ['a Job whose health is ignored', 'finished', JOB, job(undefined, UNJUDGED)],
  ['a running Job', 'unfinished', JOB, job()],
  ['a running Job that is being deleted', 'failed', JOB, job(undefined, DELETED)],
  ['a failed Job', 'failed', JOB, job('Failed')],
  ['a Pod that succeeded', 'finished', POD, pod('Succeeded')],
  ['a running Pod', 'unfinished', POD, pod('Running')],
  ['a Pod that has no end', 'finished', POD, pod('Running', 'Always')],
  ['a Workflow that succeeded', 'finished', WORKFLOW, { metadata: {}, status: { phase: 'Succeeded' } }],
  ['a Workflow that has not begun', 'unfinished', WORKFLOW, { metadata: {} }],
  ['a failed Workflow', 'failed', WORKFLOW, { metadata: {}, status: { phase: 'Failed' } }],
  ['a failed Pod', 'failed', POD, pod('Failed')],
])('%s is read as %s', (_, kind, ref, hook) => {
  expect(readingOf(hook, ref).kind).toBe(kind);
});

test('only what ran as a hook under a fixed name is read', () => {
  const ran = { hookType: 'PostSync', hookPhase: 'Succeeded' };
  const resources = [
    { ...JOB, ...ran },
    { ...POD, ...ran },
    { ...WORKFLOW, ...ran },
    { ...JOB, ...ran, name: 'smoke-42eb0fc-postsync-1798857601' },
    { ...JOB, name: 'ordinary', hookPhase: 'Succeeded' },
    { ...POD, ...ran, kind: 'ConfigMap' },
  ];
  expect(succeededHooks({ status: { operationState: { syncResult: { resources } } } })).toEqual([
    { ref: JOB, plural: 'jobs' },
    { ref: POD, plural: 'pods' },
    { ref: WORKFLOW, plural: 'workflows' },
  ]);
});
