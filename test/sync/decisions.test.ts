import { describe, expect, test } from 'vitest';
import type { Application } from '../../src/api/application.js';
import type { Operation } from '../../src/api/application-spec.js';
import type { OperationState } from '../../src/api/application-status.js';
import type { Manifest } from '../../src/api/object.js';
import { timestamp } from '../../src/lib/time.js';
import { automate } from '../../src/sync/automation.js';
import { resourcesOf, type Finding } from '../../src/sync/comparison.js';
import { generatedName, hookTypesOf } from '../../src/sync/hooks.js';
import { refOf } from '../../src/sync/identity.js';
import { decodeInventory, encodeInventory, including } from '../../src/sync/inventory.js';
import { kindsIn, mapResources, type KindAnswer } from '../../src/sync/objects.js';
import {
  afterAttempt,
  begin,
  historyAfter,
  nextAttempt,
  requestedSources,
  retryAt,
} from '../../src/sync/operation-state.js';
import { isPermanentRejection, isTransient } from '../../src/sync/refusal.js';
import { marked, ownerOf, trackingFor } from '../../src/sync/tracking.js';
import { planSync } from '../../src/sync/waves.js';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const tracking = trackingFor('app', 'prod');
const HOOK = 'argocd.argoproj.io/hook';
const WAVE = 'argocd.argoproj.io/sync-wave';

const manifest = (kind: string, name: string, annotations = {}, rest = {}): Manifest => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, annotations },
  ...rest,
});

function place(manifests: Manifest[]) {
  const answer = (kind: string): KindAnswer =>
    kind === 'Widget'
      ? { kind: 'absent' }
      : {
          kind: 'served',
          resource: { group: '', version: 'v1', kind, plural: `${kind}s`, namespaced: kind !== 'Namespace' },
        };
  return mapResources(
    manifests,
    new Map([...kindsIn(manifests)].map(([key, { kind }]) => [key, answer(kind)])),
    tracking,
  );
}

const source = { repoURL: 'https://git.example.test/shop', path: '.' };
const application = (rest: Partial<Application> = {}, automated = {}): Application => ({
  apiVersion: 'fleetstep.dev/v1alpha1',
  kind: 'Application',
  metadata: { name: 'app', uid: 'uid' },
  spec: { project: 'default', source, destination: { name: 'in-cluster' }, syncPolicy: { automated } },
  ...rest,
});

describe('a render', () => {
  test('has its Namespace pulled forward to the hook that needs it', () => {
    const targets = place([
      manifest('Namespace', 'prod', { [WAVE]: '5' }),
      manifest('Pod', 'check', { [HOOK]: 'PreSync', [WAVE]: '-2' }),
    ]);
    const [first] = planSync(targets, {}, { revision: 'abc', startedAt: timestamp(NOW) });
    expect([first!.stage, first!.wave, first!.objects.map(({ ref }) => ref.name)]).toEqual([
      'PreSync',
      -2,
      ['prod', 'check'],
    ]);
  });

  test('never has the scope of an unknown kind guessed', () => {
    const targets = place([manifest('Widget', 'one')]);
    expect([targets.objects[0]!.resource, [...targets.unmapped], including(new Map(), targets.objects).size]).toEqual([
      undefined,
      ['/Widget'],
      0,
    ]);
  });

  test('that names one object with and without its namespace keeps the last, with a warning', () => {
    const explicit = manifest(
      'ConfigMap',
      'one',
      {},
      { metadata: { name: 'one', namespace: 'prod' }, data: { a: 'last' } },
    );
    expect(place([manifest('ConfigMap', 'one'), explicit])).toMatchObject({
      objects: [{ manifest: { data: { a: 'last' } } }],
      warnings: [{ type: 'RepeatedResourceWarning' }],
    });
  });

  test('with too many hooks, or a nameless object, is refused', () => {
    const hooks = Array.from({ length: 201 }, (_, index) => manifest('Pod', `hook-${index}`, { [HOOK]: 'Sync' }));
    expect(place([...hooks, manifest('Pod', '', {}, { metadata: { generateName: 'x-' } })]).problems).toEqual([
      'Pod x- has only generateName, which needs a hook annotation',
      'the render holds 201 hooks, and the limit is 200',
    ]);
  });

  test.for([
    [{ 'helm.sh/hook': 'crd-install' }, undefined],
    [{ 'helm.sh/hook': 'post-rollback' }, []],
    [{ 'helm.sh/hook': 'pre-install, pre-delete', [HOOK]: 'PostSync' }, ['PostSync', 'PreDelete']],
  ] as const)('reads the hook annotations %j', ([annotations, types]) => {
    expect(hookTypesOf(manifest('Pod', 'one', annotations))).toEqual(types);
  });

  test('gives a valid name to a generated hook whatever the revision is', () => {
    expect(generatedName('job-', 'sha256:0123456789', 'PreSync', timestamp(NOW))).toBe('job-sha256-presync-1893456000');
  });
});

test('an inventory survives being stored, and one of a later format is not read', () => {
  const inventory = including(new Map(), place([manifest('Namespace', 'prod'), manifest('ConfigMap', 'one')]).objects);
  const stored = JSON.parse(JSON.stringify(encodeInventory(inventory)));
  expect(decodeInventory(stored)).toEqual(inventory);
  expect(decodeInventory({ ...stored, format: 2 })).toBeUndefined();
});

test('an object belongs to an application only by marks that describe it, in this installation', () => {
  const one = { ...manifest('ConfigMap', 'one'), metadata: { name: 'one', namespace: 'prod' } };
  const live = marked(one, refOf(one), tracking);
  expect(ownerOf(live, tracking)).toBe('app');
  expect(ownerOf({ ...live, metadata: { ...live.metadata, namespace: 'copy' } }, tracking)).toBeUndefined();
  expect(ownerOf(live, trackingFor('app', 'prod', { installationID: 'b' }))).toBe('app of another installation');
  const labelled = { ...one, metadata: { ...one.metadata, labels: { 'app.kubernetes.io/instance': 'app' } } };
  expect(ownerOf(labelled, tracking)).toBeUndefined();
  expect(ownerOf(labelled, trackingFor('app', 'prod', { 'application.resourceTrackingMethod': 'label' }))).toBe('app');
});

test('a cut list of resources shows a missing object ahead of any number of leftovers', () => {
  const finding = (name: string, state: Finding['state']): Finding => ({
    ref: refOf(manifest('Pod', name)),
    wave: 0,
    state,
  });
  const findings = [
    ...Array.from({ length: 500 }, (_, index) => finding(`a-${index}`, 'leftover')),
    finding('z', 'missing'),
  ];
  const { resources, resourceCounts } = resourcesOf({ findings, errors: [] });
  expect([resources![0]!.name, resourceCounts]).toEqual([
    'z',
    { total: 501, outOfSync: 501, unhealthy: 0, omitted: 401 },
  ]);
});

describe('an operation', () => {
  const failure = { phase: 'Failed', message: 'no' } as const;

  test('is retried after 10 s, then 20 s, and never once it is terminating or without retry', () => {
    const started = begin(application(), { sync: {}, retry: { limit: 2 } }, NOW);
    const first = afterAttempt(started, failure, NOW);
    const second = afterAttempt(nextAttempt(application(), first), failure, NOW);
    expect([retryAt(first) - NOW, retryAt(second) - NOW]).toEqual([10_000, 20_000]);
    expect(second.progress!.run).not.toBe(first.progress!.run);
    expect(afterAttempt(second, failure, NOW)).toMatchObject({ phase: 'Failed', message: 'no (retried 2 times)' });
    expect(afterAttempt({ ...started, phase: 'Terminating' }, failure, NOW).phase).toBe('Failed');
    expect(afterAttempt({ ...started, operation: { sync: {} } }, failure, NOW).phase).toBe('Failed');
  });

  test('with the wrong number of revisions is refused, rather than run unpinned', () => {
    expect(requestedSources(begin(application(), { sync: { revisions: ['a', 'b'] } }, NOW))).toEqual({
      problem: 'the operation gives 2 revisions for 1 sources',
    });
  });

  test('with large inline values keeps a shorter history', () => {
    const large = { ...source, helm: { values: 'x'.repeat(20_000) } };
    const history = [0, 1, 2].map((id) => ({ id, source: large, deployedAt: timestamp(NOW) }));
    const state: OperationState = {
      operation: {},
      phase: 'Succeeded',
      startedAt: timestamp(NOW),
      syncResult: { source: large },
    };
    expect(historyAfter(application({ status: { history } }), state)!.map(({ id }) => id)).toEqual([2, 3]);
  });
});

describe('automated sync', () => {
  const found = (state: Finding['state'], removal?: Finding['removal']) => ({
    revisions: ['a'],
    findings: [{ ref: refOf(manifest('Pod', 'one')), wave: 0, state, removal }],
    namespaceChanged: false,
  });
  const after = (sync: Operation['sync']) => {
    const at = timestamp(NOW);
    const state = { operation: { sync }, startedAt: at, finishedAt: at, syncResult: { source, revision: 'a' } };
    return application(
      { status: { operationState: { ...state, phase: 'Succeeded' } } },
      { selfHeal: true, prune: true },
    );
  };

  test('backs off between repairs, and starts counting again after a calm', () => {
    const third = after({ autoHealAttemptsCount: 3 });
    expect(automate(third, found('modified'), NOW)).toEqual({ kind: 'later', at: NOW + 18_000 });
    const count = (now: number) => automate(third, found('modified'), now);
    expect(count(NOW + 18_000)).toMatchObject({
      operation: { sync: { autoHealAttemptsCount: 4, resources: [{ name: 'one' }] } },
    });
    expect(count(NOW + 600_000)).toMatchObject({ operation: { sync: { autoHealAttemptsCount: 1 } } });
  });

  test("does not take a person's dry run for a sync of that revision", () => {
    const { operation } = automate(after({ dryRun: true }), found('modified'), NOW) as { operation: Operation };
    expect(operation.sync).toEqual({ revision: 'a', prune: true });
  });

  test('rests beside a leftover that it may not prune, and refuses to prune everything', () => {
    expect(automate(after({}), found('leftover', { kind: 'keep', why: '' }), NOW).kind).toBe('rest');
    expect(automate(after({}), found('leftover', { kind: 'remove' }), NOW).kind).toBe('refuse');
  });
});

describe("the API server's refusal", () => {
  test.for([
    [500, 'etcdserver: leader changed', true, false],
    [400, 'strict decoding error: unknown field "x"', false, true],
    [500, 'failed calling webhook "a": connection refused', true, false],
    [400, 'admission webhook "a" denied the request: no', false, false],
    [404, 'namespaces "a" not found', false, false],
    [403, 'User "a" cannot patch resource "pods"', false, true],
  ] as const)('%i "%s" passes: %s; fails a dry run: %s', ([status, message, transient, condemning]) => {
    expect([isTransient({ status, message }), isPermanentRejection({ status, message })]).toEqual([
      transient,
      condemning,
    ]);
  });
});
