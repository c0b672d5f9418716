import { describe, expect } from 'vitest';
import { CONFIG_MAPS, STORAGE_CLASSES } from '../../src/api/resources.js';
import { configMap, deployment, job, JOBS, object, SYNCED_AND_HEALTHY, test, widgetKind } from '../support/engine.js';

const LATER_WAVE = configMap('later', undefined, { 'sync-wave': '1' });
const CRON_JOBS = { group: 'batch', version: 'v1', kind: 'CronJob', plural: 'cronjobs', namespaced: true };
const SELF_HEAL = { syncPolicy: { automated: { selfHeal: true } } };
const READY = { conditions: [{ type: 'Ready', status: 'True' }] };

const report = (t, resource, name, status) =>
  t.api.patch(resource, { namespace: t.namespace, name }, { merge: { status } }, { subresource: 'status' });
const withHealth = (status, text = '') => ({
  status: { health: { status, ...(text && { message: expect.stringContaining(text) }) } },
});
const argoCm = (t, data) =>
  t.apply({
    ...configMap('argocd-cm', data),
    metadata: { name: 'argocd-cm', namespace: t.namespace, labels: { 'app.kubernetes.io/part-of': 'argocd' } },
  });

describe.concurrent('a good release is not held up by', () => {
  const spec = (manifest, more) => ({ ...manifest, spec: { ...manifest.spec, ...more } });

  test.for([
    ['a workload with ignore-healthcheck', deployment('web', 'web:hold', { 'ignore-healthcheck': 'true' })],
    ['a Deployment that its manifest pauses', spec(deployment('web'), { paused: true })],
    ['a Job that its manifest suspends', job('task', 'task:ok', undefined, { suspend: true })],
  ])('%s, in a wave or before a prune', async ([, manifest], { t }) => {
    await t.push([manifest, LATER_WAVE]);
    await Promise.all([t.startEngine(), t.create()]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', health: { status: 'Healthy' } });
    await t.push([manifest]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', health: { status: 'Healthy' } });
    await t.eventually(async () => !(await t.live(CONFIG_MAPS, 'later')));
  });

  test('a claim that waits for its first pod, until that pod is scheduled', async ({ t }) => {
    const storageClassName = t.namespace;
    const claim = object('v1', 'PersistentVolumeClaim', 'data', {
      spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    await t.push([claim, LATER_WAVE]);
    await Promise.all([t.startEngine({ timings: { degradedAfter: 1200 } }), t.create()]);
    await t.start();
    await t.message('PersistentVolumeClaim data is Progressing');
    const binding = { provisioner: 'example.test/disk', volumeBindingMode: 'WaitForFirstConsumer' };
    await t.api.apply(STORAGE_CLASSES, object('storage.k8s.io/v1', 'StorageClass', storageClassName, binding));
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded', health: { status: 'Healthy' } });
    await t.kubectl(['annotate', 'pvc/data', 'volume.kubernetes.io/selected-node=one']);
    await t.until(withHealth('Progressing', 'Pending'));
  });

  test('such a claim whose class cannot be read, if its Event says that it waits', async ({ t }) => {
    const spec = {
      storageClassName: 'hidden',
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '1Gi' } },
    };
    await t.push([object('v1', 'PersistentVolumeClaim', 'data', { spec })]);
    const proxy = await t.startProxy();
    proxy.refuse(({ path }) => path.includes('storageclasses'), 403);
    await Promise.all([t.startEngine({ kubeconfig: proxy.kubeconfig, timings: { degradedAfter: 1200 } }), t.create()]);
    expect((await t.sync()).health.status).toBe('Progressing');
    const uid = await t.kubectl(['get', 'pvc/data', '--output=jsonpath={.metadata.uid}']);
    const involvedObject = { kind: 'PersistentVolumeClaim', namespace: t.namespace, name: 'data', uid };
    await t.apply(object('v1', 'Event', 'data.1', { involvedObject, reason: 'WaitForFirstConsumer' }));
    await t.until(SYNCED_AND_HEALTHY);
  });

  test('a Job that succeeded and was removed by its TTL, which self-heal does not run again', async ({ t }) => {
    await t.push([job('task', 'task:ok', undefined, { ttlSecondsAfterFinished: 0 }), LATER_WAVE]);
    const [engine] = await Promise.all([t.startEngine(), t.create(SELF_HEAL)]);
    const expired = {
      kind: 'Job',
      status: 'Synced',
      health: { status: 'Healthy', message: expect.stringContaining('TTL') },
    };
    const { status } = await t.until({
      status: { ...SYNCED_AND_HEALTHY.status, operationState: { phase: 'Succeeded' }, resources: [expired, {}] },
    });
    await t.eventually(async () => (await t.names(JOBS)).length === 0);
    await engine.stop();
    await t.startEngine();
    const after = await t.refresh();
    expect(after).toMatchObject(SYNCED_AND_HEALTHY);
    expect([after.operation, after.status.operationState]).toEqual([undefined, status.operationState]);

    // A new Job has to succeed in its own right.
    await t.push([job('task', 'task:fail', undefined, { ttlSecondsAfterFinished: 0 }), LATER_WAVE]);
    await t.refresh();
    await t.until({ status: { operationState: { phase: 'Failed', message: expect.stringContaining('Job task') } } });
  });

  test("a CronJob's run that failed before it, though a second sync of the same commit excuses none", async ({ t }) => {
    const cronJob = (image) =>
      object('batch/v1', 'CronJob', 'nightly', {
        spec: { schedule: '0 3 * * *', jobTemplate: { spec: job('', image).spec } },
      });
    const failsOn = (day) =>
      report(t, CRON_JOBS, 'nightly', {
        lastSuccessfulTime: '2026-01-01T03:01:00Z',
        lastScheduleTime: `2026-01-0${day}T03:00:00Z`,
      });
    await t.push([cronJob('task:broken')]);
    const [engine] = await Promise.all([t.startEngine(), t.create()]);
    await t.sync();
    await failsOn(2);
    await t.until(withHealth('Degraded'));
    expect(await t.sync()).toMatchObject({ health: { status: 'Degraded' } });
    await t.push([cronJob('task:fixed'), LATER_WAVE]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', health: { status: 'Healthy' } });
    await engine.stop();
    await t.startEngine();
    expect(await t.refresh()).toMatchObject(SYNCED_AND_HEALTHY);
    await failsOn(3);
    await t.until(withHealth('Degraded', '2026-01-03'));
  });

  test('pods that were crashing before it, while it may have mended their configuration', async ({ t }) => {
    const web = deployment('web', 'web:crash');
    await t.push([web, configMap('settings')]);
    await Promise.all([t.startEngine({ timings: { degradedAfter: 3000 } }), t.create()]);
    await t.sync();
    await t.until(withHealth('Degraded', 'keeps crashing'));
    await t.push([web, configMap('settings', { key: 'mended' }), LATER_WAVE]);
    await t.start();
    await t.message('Deployment web is Progressing: container main keeps crashing');
    await t.setPods('ok', { labelSelector: 'app=web' });
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded', health: { status: 'Healthy' } });
  });

  test('a failed Job that is no longer declared, and may not be pruned', async ({ t }) => {
    await t.push([job('migrate-1', 'task:fail')]);
    await Promise.all([t.startEngine(), t.create()]);
    await t.sync();
    await t.until(withHealth('Degraded'));
    await t.push([job('migrate-2', 'task:ok')]);
    await t.sync({ prune: false });
    await t.until(withHealth('Healthy'));
  });

  test('the application itself, or its own parent, among its objects', async ({ t }) => {
    const [app, other] = [await t.create(), await t.create({}, { name: 'other' })];
    const declared = ({ spec, metadata }) => {
      const { targetRevision, ...source } = spec.source;
      return object(app.apiVersion, app.kind, metadata.name, { spec: { ...spec, source } });
    };
    await t.push([declared(app), declared(other), configMap('last', undefined, { 'sync-wave': '1' })]);
    await t.push([declared(app), LATER_WAVE], 'other');
    await t.startEngine();
    await t.start();
    await t.message('Application other is Progressing');
    expect(await t.sync({}, { name: 'other' })).toMatchObject({ phase: 'Succeeded', health: { status: 'Healthy' } });
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
  });
});

describe.concurrent('an old status', () => {
  async function changed(t, rules = (_group: string) => ({}), timings = {}) {
    const group = `${t.namespace}.test`;
    const { crd, widget, resource } = widgetKind(group, { status: true });
    await Promise.all([t.installCrds(crd), argoCm(t, rules(group)), t.push([widget('one', { size: 1 })])]);
    const [engine] = await Promise.all([t.startEngine({ timings }), t.create()]);
    await t.sync();
    await report(t, resource, 'one', READY);
    await t.until(SYNCED_AND_HEALTHY);
    await t.push([widget('one', { size: 2 })]);
    return { engine, resource };
  }

  test.for([
    ['CEL', 'healthCEL', "has(obj.status) && has(obj.status.error) ? 'Degraded' : 'Healthy'"],
    ['Lua', 'health', 'return { status = obj.status and obj.status.error and "Degraded" or "Healthy" }'],
  ])('proves nothing under a rule in %s', async ([, setting, rule], { t }) => {
    const { resource } = await changed(t, (group) => ({
      [`resource.customizations.${setting}.${group}_Widget`]: rule,
    }));
    expect((await t.sync()).health).toMatchObject({
      status: 'Progressing',
      message: expect.stringContaining('since the change'),
    });
    await report(t, resource, 'one', { error: '' });
    await t.until(withHealth('Degraded'));
  });

  test('stands once its operator has been silent for long enough, and at once if nothing changed', async ({ t }) => {
    await changed(t, undefined, { degradedAfter: 2000 });
    expect((await t.sync()).health.status).toBe('Progressing');
    await t.until(SYNCED_AND_HEALTHY);
    expect((await t.sync()).health.status).toBe('Healthy');
  });

  test('proves nothing after a write that the last leader did not live to record', async ({ t }) => {
    const { engine, resource } = await changed(t);
    const { status } = await t.read();
    await engine.stop();
    await t.start();
    const { operation, spec } = await t.read();
    const progress = { ...status.operationState.progress, run: 'lost', stage: 'Check' };
    const syncResult = { revision: operation.sync.revision, source: spec.source };
    await t.patch({
      status: {
        operationState: {
          operation,
          phase: 'Running',
          startedAt: status.operationState.startedAt,
          progress,
          syncResult,
        },
      },
    });
    await t.api.patch(resource, { namespace: t.namespace, name: 'one' }, { merge: { spec: { size: 2 } } });
    await t.startEngine();
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded', health: { status: 'Progressing' } });
  });

  test("of a Flagger Canary proves nothing about its target's new template", async ({ t }) => {
    const { crd, resource } = widgetKind('flagger.app', { status: true });
    Object.assign(crd.spec, { names: { kind: 'Canary', plural: 'canaries' } });
    await t.installCrds({ ...crd, metadata: { name: 'canaries.flagger.app' } });
    const canaries = { ...resource, kind: 'Canary', plural: 'canaries' };
    const canary = object('flagger.app/v1', 'Canary', 'web', {
      spec: { targetRef: { kind: 'Deployment', name: 'web' } },
    });
    const idle = (image) => ({ ...deployment('web', image), spec: { ...deployment('web', image).spec, replicas: 0 } });
    await t.push([idle('web:v1'), canary]);
    await Promise.all([t.startEngine(), t.create()]);
    await t.sync();
    await report(t, canaries, 'web', { phase: 'Succeeded' });
    await t.until(SYNCED_AND_HEALTHY);
    await t.push([idle('web:v2'), canary]);
    await t.sync();
    await t.until(withHealth('Progressing', 'Canary web is Progressing: its controller has not reported'));
    await report(t, canaries, 'web', { phase: 'Failed' });
    await t.until(withHealth('Degraded'));
  });
});
