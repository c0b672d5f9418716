import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { HOLD, OPERATION_ID } from '../../src/api/annotations.js';
import { toServer } from '../../src/api/argo-set.js';
import { ChunkStore } from '../../src/kube/chunks.js';
import { systemClock } from '../../src/kube/clock.js';
import { detailOf } from '../../src/ui/detail.js';
import { Feed } from '../../src/ui/feed.js';
import { seeApplication } from '../../src/ui/seen-application.js';
import { ListedObjects, shopRollout, shopSet, ticketed } from '../support/dashboard.js';
import { eventually } from '../support/eventually.js';

async function follow(api: ListedObjects) {
  const feed = new Feed({ api, clock: systemClock, log: pino({ level: 'silent' }), namespace: 'fleet' });
  onTestFinished(() => feed.stop());
  await feed.start();
  const updates = [];
  feed.subscribe((update) => updates.push(update));
  const rows = (table = 'applications') => Object.fromEntries(updates.flatMap((update) => update[table]));
  return { updates, rows };
}

test('a change to one application of 10,000 sends that one alone', async () => {
  const api = new ListedObjects([shopSet(), ...Array.from({ length: 10_000 }, (_, i) => ticketed(`site-${i}`))]);
  const { updates } = await follow(api);
  expect(updates[0].applications).toHaveLength(10_000);

  api.put(ticketed('site-7', { outcome: { state: 'Failed', at: 'now', reason: 'SyncFailed' } }));
  api.put(ticketed('site-8'), 'DELETED');
  await eventually(() => updates.length > 1);
  expect(updates[1]).toMatchObject({
    sets: [],
    applications: [
      ['fleet/site-7', { state: 'Failed', reason: 'SyncFailed', set: 'shop', step: 'prod' }],
      ['fleet/site-8', null],
    ],
  });
});

test("applications that the set's status has no room for are shown by their tickets and the plan", async () => {
  const planned = (name: string, digest: string) => ({
    metadata: { name },
    step: 'prod',
    target: { spec: {}, digest, revisions: [digest === 'new' ? '2.0' : '1.0'] },
  });
  const changed = ['listed', 'due', 'unborn', 'pending', 'syncing', 'foreign', 'crashing', 'held'].map((name) =>
    planned(name, 'new'),
  );
  const plan = {
    format: 1,
    template: '',
    complete: true,
    pins: [],
    applications: [planned('same', 'old'), ...changed],
    leavers: [{ name: 'left', after: 1 }],
  };
  const set = shopSet({
    applications: 9,
    steps: [{ name: 'prod', rollout: 2 }],
    applicationStatus: [{ application: 'listed', step: 'prod', status: 'Failed', message: 'no', targetRevisions: [] }],
  });
  const started = { rollout: 2, digest: 'new', revisions: ['2.0'], outcome: undefined };
  const held = ticketed('held');
  held.metadata.annotations[HOLD] = 'debugging';
  const { rows } = await follow(
    new ListedObjects([
      set,
      shopRollout(2, await new ChunkStore(undefined).put(set, plan)),
      ...['listed', 'same', 'due'].map((name) => ticketed(name)),
      ticketed('pending', started),
      ticketed('syncing', started, {
        operationState: {
          phase: 'Running',
          message: 'waiting for Job migrate',
          operation: { info: [{ name: OPERATION_ID, value: 'op' }] },
        },
      }),
      ticketed('foreign', started, { operationState: { phase: 'Running', operation: {} } }),
      ticketed('crashing', {}, { health: { status: 'Degraded', message: 'it crashes' } }),
      ticketed('left'),
      held,
    ]),
  );
  await eventually(() =>
    expect(rows()).toMatchObject({
      'fleet/listed': { state: 'Failed', message: 'no' },
      'fleet/same': { state: 'Healthy', awaited: undefined },
      'fleet/due': { state: 'Waiting', revisions: ['1.0'], awaited: ['2.0'] },
      'fleet/unborn': { state: 'Waiting', set: 'shop', step: 'prod', version: undefined },
      'fleet/pending': { state: 'Pending', revisions: [], awaited: ['2.0'] },
      'fleet/foreign': { state: 'Pending' },
      'fleet/crashing': { state: 'Waiting', problem: 'it crashes' },
      'fleet/left': { state: 'Waiting', leaving: true },
      'fleet/syncing': { state: 'Progressing', message: 'waiting for Job migrate' },
      'fleet/held': { state: 'Skipped', message: 'held: debugging' },
    }),
  );
});

test('an application that is being deleted, or held for that beyond what status lists, is not shown as Healthy', async () => {
  const list = await new ChunkStore(undefined).put({}, [{ name: 'held', uid: 'held' }]);
  const going = ticketed('going', {}, { deletion: { message: 'waiting for a confirmation' } });
  going.metadata.deletionTimestamp = '2030-01-01T00:00:00Z';
  const set = shopSet({ heldDeletions: { token: 't', count: 1, applications: [], list } });
  const { rows } = await follow(new ListedObjects([set, ticketed('held'), going]));
  await eventually(() =>
    expect(rows()).toMatchObject({
      'fleet/held': { state: 'Waiting', reason: 'DeletionsHeld', leaving: true },
      'fleet/going': { state: 'Progressing', message: 'waiting for a confirmation', leaving: true },
    }),
  );
});

test('a plan that cannot be read is a warning on its set', async () => {
  const set = shopSet({ applications: 300, steps: [{ name: 'prod' }] });
  const { rows } = await follow(new ListedObjects([set, shopRollout(2, {}), ticketed('a')]));
  await eventually(() => expect(rows('sets')['fleet/shop'].warnings[0]).toContain('rollout 2 cannot be read'));
  expect(rows()['fleet/a'].state).toBe('Healthy');
});

test('a deleted set takes its rollouts and its uncreated applications off the page', async () => {
  const summary = { application: 'unborn', step: 'prod', status: 'Waiting', message: '', targetRevisions: [] };
  const set = shopSet({ applications: 1, applicationStatus: [summary] });
  const api = new ListedObjects([set, shopRollout(1, {}), ticketed('orphan')]);
  const { rows } = await follow(api);
  expect(rows()['fleet/unborn'].state).toBe('Waiting');

  api.put(set, 'DELETED');
  await eventually(() => expect(rows('sets')).toEqual({ 'fleet/shop': null }));
  expect(rows('rollouts')).toEqual({ 'fleet/shop-1': null });
  expect(rows()).toMatchObject({ 'fleet/unborn': null, 'fleet/orphan': { set: '' } });
});

test("Argo CD's Applications are shown too, and a malformed object hides no other", async () => {
  const argo = { ...ticketed('argo'), apiVersion: 'argoproj.io/v1alpha1' };
  const malformed = shopSet({ steps: 7 });
  const { rows, updates } = await follow(new ListedObjects([argo, ticketed('own'), malformed]));
  expect(Object.keys(rows()).sort()).toEqual(['fleet/argo', 'fleet/own']);
  expect(updates[0].problems).toEqual([expect.stringContaining('cannot show fleet/shop')]);
});

test("a set of Argo CD's that is served in drop-in mode shows Fleetstep's status, not what Argo CD's CRD keeps", async () => {
  const set = shopSet({
    applications: 1,
    steps: [{ name: 'prod', phase: 'Failed' }],
    applicationStatus: [{ application: 'a', step: 'prod', status: 'Failed', message: 'no', targetRevisions: [] }],
  });
  const { rows } = await follow(new ListedObjects([toServer({ ...set, apiVersion: 'argoproj.io/v1alpha1' })]));
  expect(rows('sets')['fleet/shop']).toMatchObject({ applications: 1, steps: [{ phase: 'Failed' }] });
  expect(rows()['fleet/a']).toMatchObject({ state: 'Failed', message: 'no' });
});

test("what cannot be watched is named, unless it is Argo CD's absent group", async () => {
  const api = new ListedObjects();
  api.refusals.set('argoproj.io/Application', 404).set('argoproj.io/ApplicationSet', 403);
  api.refusals.set('fleetstep.dev/Rollout', 403);
  expect((await follow(api)).updates[0].problems).toEqual(['cannot watch rollouts.fleetstep.dev: refused with 403']);

  api.refusals.set('fleetstep.dev/ApplicationSet', 404);
  await expect(follow(api)).rejects.toThrow("Fleetstep's CRDs are not installed");
});

test('neither the cache nor the page gets Helm values or a password in a URL', () => {
  const source = { repoURL: 'https://ci:hunter2@git.example.test/shop', path: 'web', helm: { values: 'key: hunter2' } };
  const status = { sync: { comparedTo: { source } }, operationState: { syncResult: { source } } };
  const application = { ...ticketed('a', {}, status), spec: { project: 'default', destination: {}, source } };
  expect(detailOf(application).sources).toEqual(['https://git.example.test/shop · web']);
  expect(JSON.stringify([detailOf(application), seeApplication(application)])).not.toContain('hunter2');
});
