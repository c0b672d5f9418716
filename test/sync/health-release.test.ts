import { describe, expect, test } from 'vitest';
import { toServer } from '../../src/api/argo-set.js';
import { HealthNotes } from '../../src/sync/health/notes.js';
import * as release from '../../src/sync/health/release.js';
import { decodeInventory, decodeNotes, encodeInventory } from '../../src/sync/inventory.js';
import { having, healthOf, is, object, saying, seen } from './health-objects.js';

const [HEALTHY, DEGRADED] = [{ status: 'Healthy' }, { status: 'Degraded' }];
const widget = (status, metadata?) => object('example.test/Widget', status, {}, metadata);
const after = (live, verdict, circumstances = {}) => release.releaseHealth(live, verdict, circumstances)?.status;

describe('whatever the rule says', () => {
  const flux = { observedGeneration: 1, ...having(is('Stalled', 'True', seen)) };

  test.each([
    [HEALTHY, seen, 'Healthy'],
    [HEALTHY, { observedGeneration: 1 }, 'Progressing'],
    [DEGRADED, { observedGeneration: 1 }, 'Progressing'],
    [undefined, { observedGeneration: 1 }, 'Progressing'],
    [{ status: 'Unknown' }, { observedGeneration: 1 }, 'Unknown'],
    [HEALTHY, flux, 'Progressing'],
    [DEGRADED, flux, 'Degraded'],
  ])('%j on the status %j is %s', (verdict, status, expected) => {
    expect(after(widget(status), verdict)).toBe(expected);
  });

  test('an object that is being deleted is Progressing, but a hook keeps its outcome', () => {
    const leaving = widget({}, { deletionTimestamp: '2026-01-01T00:00:00Z' });
    expect([after(leaving, HEALTHY), after(leaving, HEALTHY, { hook: true })]).toEqual(['Progressing', 'Healthy']);
  });

  test('a status from before our write counts for nothing, until it is written again', () => {
    const written = widget(saying('Ready=True'));
    const note = release.unreportedNote(written);
    expect([HEALTHY, DEGRADED].map((verdict) => after(written, verdict, { note }))).toEqual([
      'Progressing',
      'Progressing',
    ]);
    const later = [
      widget(written.status, { labels: { a: 'b' } }),
      widget(saying('Ready=True:Again')),
      widget(written.status, { uid: 'u2' }),
    ];
    expect(later.map((live) => release.noteHolds(note, live))).toEqual([true, false, false]);
  });
});

test.each([
  [true, widget(saying('Ready=True'))],
  [true, object('gateway.networking.k8s.io/Gateway', saying('Accepted=True'))],
  [false, widget(seen)],
  [false, widget(having(is('Ready', 'True', seen)))],
  [false, object('networking.k8s.io/Ingress', { loadBalancer: {} })],
])('only a later status can show that a change was seen: %s for %j', (expected, live) => {
  expect(release.hidesGeneration(live)).toBe(expected);
});

test('only the run of a CronJob that began before the release is excused', () => {
  const ran = (day) =>
    object('batch/CronJob', { lastSuccessfulTime: '2026-01-01', lastScheduleTime: `2026-01-0${day}` });
  const note = release.earlierRunNote(ran(2));
  expect(release.earlierRunNote(ran(1))).toBeUndefined();
  expect([release.noteHolds(note, ran(2)), release.noteHolds(note, ran(3))]).toEqual([true, false]);
  expect(after(ran(2), healthOf(ran(2)), { note })).toBe('Healthy');
});

test.each([
  [true, 'batch/Job', saying('Complete=True'), { ttlSecondsAfterFinished: 0 }],
  [true, 'argoproj.io/Workflow', { phase: 'Succeeded' }, { ttlStrategy: {} }],
  [false, 'argoproj.io/Workflow', { phase: 'Failed', ...saying('Completed=True') }, { ttlStrategy: {} }],
  [false, 'batch/Job', saying('Failed=True'), { ttlSecondsAfterFinished: 0 }],
  [false, 'batch/Job', saying('Complete=True'), {}],
  [false, 'example.test/Widget', { phase: 'Running' }, { timeToLiveSeconds: 5 }],
])('it expires after a success: %s for %s with status %j', (expected, kind, status, spec) => {
  expect(release.expiresAfterSuccess(object(kind, status, spec))).toBe(expected);
});

test('notes are stored with the inventory, which reads the same without them', () => {
  const notes = new HealthNotes();
  notes.set('example.test/Widget:ns/x', release.unreportedNote(widget({ phase: 'Up' })));
  const stored = JSON.parse(JSON.stringify(encodeInventory(new Map(), notes.toStored())));
  expect([notes.changed, decodeNotes(stored), decodeInventory(stored)]).toEqual([true, notes.toStored(), new Map()]);
});

const verdict = (live) => {
  const { status, gated } = healthOf(live);
  return gated ? 'gated' : status;
};

describe.each(['argoproj.io', 'fleetstep.dev'])('a child Application of %s', (group) => {
  const source = { repoURL: 'https://git.example.test/a.git', path: 'new' };
  const spec = { project: 'default', source, destination: { name: 'in-cluster' }, syncPolicy: { automated: {} } };
  const sync = (status, path = 'new') => ({
    status,
    revision: 'r2',
    comparedTo: { source: { ...source, path }, destination: spec.destination },
  });
  const failed = (revision) => ({ operationState: { phase: 'Failed', syncResult: { revision, source } } });
  const child = (status, more?) =>
    object(`${group}/Application`, { sync: sync('Synced'), health: HEALTHY, ...status }, { ...spec, ...more });

  test.each([
    ['Healthy', {}],
    ['Healthy', failed('r1')],
    ['Healthy', { sync: sync('OutOfSync'), resources: [{ status: 'OutOfSync', requiresPruning: true }] }],
    ['Progressing', { sync: undefined }],
    ['Progressing', { sync: sync('Synced', 'old') }],
    ['Progressing', { sync: sync('OutOfSync') }],
    ['Progressing', { sync: sync('OutOfSync'), health: DEGRADED }],
    ['Progressing', { sync: sync('Unknown') }],
    ['Progressing', { health: { status: 'Missing' } }],
    ['Progressing', { operationState: { phase: 'Running' } }],
    ['Degraded', { health: DEGRADED }],
    ['Degraded', failed('r2')],
    ['gated', { sync: sync('OutOfSync') }, { syncPolicy: undefined }],
    ['gated', { health: { status: 'Progressing' }, childGate: 'ApplicationSet web waits' }],
  ])('is %s with %j', (expected, status, more?) => {
    expect(verdict(child(status, more))).toBe(expected);
  });

  test("a user's rule that copies its health does not pass it before it has synced", () => {
    const states = [{ sync: sync('Synced', 'old') }, { sync: sync('OutOfSync') }, {}];
    expect(states.map((status) => after(child(status), HEALTHY))).toEqual(['Progressing', 'Progressing', 'Healthy']);
  });
});

describe('a child set', () => {
  const state = (type, reason, more = {}) => ({
    ...seen,
    ...having(is(type, 'True', { reason, message: 'm' })),
    ...more,
  });
  const plain = (status, reason?) =>
    state('Ready', 'ApplicationsWritten', {
      applications: 2,
      healthy: 1,
      applicationStatus: [{ application: 'a', status, reason, message: 'm' }],
    });

  test.each([
    ['Healthy', state('Ready', 'RolloutComplete')],
    ['Healthy', state('Ready', 'ApplicationsWritten', { applications: 2, healthy: 2 })],
    ['Progressing', state('Ready', 'RolloutComplete', { observedGeneration: 1 })],
    ['Progressing', state('Reconciling', 'AwaitingHealth')],
    ['Progressing', state('Stalled', 'GenerationFailed')],
    ['Progressing', plain('Progressing')],
    ['gated', state('Reconciling', 'AwaitingApproval')],
    ['gated', plain('Waiting', 'AwaitingManualSync')],
    ['Degraded', state('Stalled', 'BudgetExceeded')],
    ['Degraded', plain('Failed')],
  ])('that Fleetstep runs is %s with %j, in either group', (expected, status) => {
    expect(verdict(object('fleetstep.dev/ApplicationSet', status))).toBe(expected);
    expect(verdict(toServer(object('argoproj.io/ApplicationSet', status)))).toBe(expected);
  });

  const generated = (status, health) => ({
    ...saying('ResourcesUpToDate=True'),
    resources: [{ name: 'a', status, health }],
  });
  test.each([
    ['Healthy', generated('Synced', HEALTHY)],
    ['Progressing', {}],
    ['Progressing', generated('OutOfSync', HEALTHY)],
    ['Degraded', generated('Synced', DEGRADED)],
    ['Degraded', saying('ErrorOccurred=True')],
  ])('that Argo CD runs is %s with %j', (expected, status) => {
    expect(verdict(object('argoproj.io/ApplicationSet', status))).toBe(expected);
  });
});
