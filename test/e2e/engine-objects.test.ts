import { describe, expect } from 'vitest';
import { RESOURCES_FINALIZER } from '../../src/api/annotations.js';
import { APPLICATIONS, CONFIG_MAPS, CRDS, NAMESPACES } from '../../src/api/resources.js';
import {
  configMap,
  deployment,
  DEPLOYMENTS,
  job,
  JOBS,
  object,
  SERVICES,
  SYNCED_AND_HEALTHY,
  test,
  widgetKind,
  withCondition,
  type EngineFixture,
} from '../support/engine.js';

const options = (...syncOptions: string[]) => ({ syncPolicy: { syncOptions } });
const LATE = configMap('late', {}, { 'sync-wave': '1' });
const groupOf = (t: EngineFixture) => `${t.namespace}.example.test`;

describe.concurrent('pruning', () => {
  test('S9: a replaced ConfigMap goes only after the new pods are healthy', async ({ t }) => {
    await t.startEngine();
    await t.push([configMap('settings-a'), deployment('web', 'web:v1')]);
    await t.create();
    await t.sync();
    await t.push([configMap('settings-b'), deployment('web', 'web:v2-hold')]);
    await t.start();
    await t.message('Deployment web is Progressing');
    expect(await t.names(CONFIG_MAPS)).toEqual(['settings-a', 'settings-b']);
    await t.eventually(async () => {
      await t.setPods('ok');
      expect(await t.names(CONFIG_MAPS)).toEqual(['settings-b']);
    });
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
  });

  test('comes first under PruneLast=false, and PrunePropagationPolicy reaches the server', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await t.push([configMap('old')]);
    await t.create(options('PruneLast=false', 'PrunePropagationPolicy=background'));
    await t.sync();
    const { uid } = (await t.live(CONFIG_MAPS, 'old'))!.metadata;
    proxy.writes.length = 0;
    await t.push([configMap('new')]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
    const writes = proxy.writes.filter(({ path }) => path.includes('configmaps') && !path.includes('dryRun'));
    expect(writes.map(({ method }) => method)).toEqual(['DELETE', 'PATCH']);
    expect(JSON.parse(writes[0]!.body)).toMatchObject({ propagationPolicy: 'Background', preconditions: { uid } });
  });

  test('leaves what says Prune=false, what was recreated by another, and all without prune', async ({ t }) => {
    const engine = await t.startEngine();
    await t.push([
      configMap('stays'),
      configMap('kept', {}, { 'sync-options': 'Prune=false' }),
      configMap('extra', {}, { 'compare-options': 'IgnoreExtraneous' }),
      configMap('theirs'),
    ]);
    await t.create();
    await t.sync();
    await t.push([configMap('stays')]);
    const { resources } = await t.sync({ prune: false });
    expect(resources!.map(({ name, status, requiresPruning }) => [name, status, requiresPruning]).sort()).toEqual([
      ['extra', 'Synced', true],
      ['kept', 'OutOfSync', true],
      ['stays', 'Synced', undefined],
      ['theirs', 'OutOfSync', true],
    ]);
    const { uid, resourceVersion, managedFields, ...copied } = (await t.live(CONFIG_MAPS, 'theirs'))!.metadata;
    await engine.stop();
    await t.kubectl(['delete', 'configmap', 'theirs']);
    await t.api.create(CONFIG_MAPS, { apiVersion: 'v1', kind: 'ConfigMap', metadata: copied });
    await t.startEngine();
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'OutOfSync' } });
    await t.eventually(async () => expect(await t.names(CONFIG_MAPS)).toEqual(['kept', 'stays', 'theirs']));
    expect((await t.live(CONFIG_MAPS, 'theirs'))!.metadata.deletionTimestamp).toBeUndefined();
  });

  test('of a Namespace is left to a confirmation, unless the application opts out', async ({ t }) => {
    await t.startEngine();
    const [first, second] = ['first', 'second'].map((name) => object('v1', 'Namespace', `${t.namespace}-${name}`));
    const deleted = async ({ metadata }: typeof LATE) => {
      const live = await t.live(NAMESPACES, metadata.name);
      return !live || live.metadata.deletionTimestamp !== undefined;
    };
    await t.push([configMap('one'), first!, second!]);
    await t.create({}, { annotations: { 'argocd.argoproj.io/deletion-approved': '2020-01-01T00:00:00Z' } });
    await t.sync();
    await t.push([configMap('one'), second!]);
    const { phase, resources } = await t.sync();
    expect([phase, resources![0]]).toMatchObject(['Succeeded', { requiresDeletionConfirmation: true }]);
    expect(await deleted(first!)).toBe(false);
    await t.patch({ metadata: { annotations: { 'argocd.argoproj.io/deletion-approved': new Date().toISOString() } } });
    await t.eventually(() => deleted(first!));
    await t.patch({ metadata: { annotations: null } });
    await t.push([configMap('one')]);
    expect(await t.sync({ syncOptions: ['Prune=true'] })).toMatchObject({ phase: 'Succeeded' });
    expect([await deleted(first!), await deleted(second!)]).toEqual([true, true]);
  });

  test('S8: spares what another application declares, and what only copies our marks', async ({ t }) => {
    const engine = await t.startEngine();
    const shared = object('v1', 'Namespace', `${t.namespace}-shared`);
    await t.push([shared, configMap('theirs')], 'other');
    await t.create({}, { name: 'other' });
    await t.sync({}, { name: 'other' });
    await t.push([shared, configMap('parent')]);
    await t.create(options('Prune=true'), { finalizers: [RESOURCES_FINALIZER] });
    expect(await t.sync({ syncOptions: ['FailOnSharedResource=true'] })).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('belongs to application other'),
    });
    await t.sync();
    for (const name of ['app', 'other']) {
      expect(await t.until(withCondition('SharedResourceWarning'), name)).toMatchObject(SYNCED_AND_HEALTHY);
    }
    const { labels, annotations, namespace } = (await t.live(CONFIG_MAPS, 'parent'))!.metadata;
    await t.api.create(CONFIG_MAPS, {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'child', namespace, labels, annotations },
    });

    await engine.stop();
    await t.push([configMap('parent')]);
    await t.start();
    await t.startEngine();
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
    await t.kubectl(['delete', 'fapp', 'app']);
    expect(await t.names(CONFIG_MAPS)).toEqual(['child', 'theirs']);
    const { metadata } = (await t.live(NAMESPACES, shared.metadata.name))!;
    expect(metadata.deletionTimestamp).toBeUndefined();
    expect(metadata.annotations!['argocd.argoproj.io/tracking-id']).toMatch(/^other:/);
  });

  test.for(['omit', 'fail'] as const)(
    'F3: nothing is pruned or recreated while discovery is broken (%s)',
    async (how, { t }) => {
      const { crd, widget, resource } = widgetKind(groupOf(t), { namespaced: false });
      await t.installCrds(crd);
      const stray = { ...widget('stray'), metadata: { name: 'stray', namespace: 'elsewhere' } };
      const engine = await t.startEngine();
      await t.push([widget('plain'), stray, widget('old'), configMap('one')]);
      await t.create({ syncPolicy: { automated: { prune: true, selfHeal: true } } });
      await t.until(SYNCED_AND_HEALTHY);
      const uids = async () => (await t.api.list(resource)).items.map(({ metadata }) => metadata.uid);
      const before = await uids();
      await engine.stop();

      const proxy = await t.startProxy();
      const rule = proxy.breakDiscovery(groupOf(t), how);
      await t.startEngine({ kubeconfig: proxy.kubeconfig, timings: { degradedAfter: 1000 } });
      const unknown = await t.until(withCondition('ComparisonError', `kind Widget \\(${groupOf(t)}/v1\\) is unknown`));
      expect(unknown.status!.sync!.status).toBe('Unknown');
      await t.push([widget('plain'), stray, configMap('one')]);
      await t.start();
      await t.message('kind Widget .* is unknown');
      const asked = rule.hits.length;
      await t.eventually(() => rule.hits.length > asked + 1);
      expect(proxy.writes.filter(({ path }) => !path.includes('applications'))).toEqual([]);

      rule.clear();
      expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
      await t.until(SYNCED_AND_HEALTHY);
      expect(await uids()).toEqual(before.slice(1));
    },
  );
});

describe.concurrent('waiting for health', () => {
  test('S2: skipping the apply of an unchanged object does not skip the wait for it', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await t.push([deployment('web', 'web:hold')]);
    await t.create(options('ApplyOutOfSyncOnly=true'));
    await t.sync();
    proxy.writes.length = 0;
    await t.push([deployment('web', 'web:hold'), LATE]);
    await t.start();
    await t.message('Deployment web is Progressing');
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
    await t.setPods('ok');
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
    expect(proxy.writes.filter(({ path }) => path.includes('deployments'))).toEqual([]);
  });

  test('S3: an autoscaler fails its wave only if it stays Degraded', async ({ t }) => {
    const engine = await t.startEngine();
    const spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 3 };
    await t.push([object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', { spec }), LATE]);
    const report = (status: string, reason: string) => {
      const merge = JSON.stringify({
        status: { desiredReplicas: 1, conditions: [{ type: 'AbleToScale', status, reason }] },
      });
      return t.kubectl(['patch', 'hpa', 'web', '--subresource=status', '--type=merge', '-p', merge]);
    };
    await t.create();
    await t.start();
    await t.message('is Progressing');
    await report('False', 'FailedGetScale');
    await t.message('is Degraded');
    await report('True', 'SucceededGetScale');
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });

    await engine.stop();
    await report('False', 'FailedGetScale');
    await t.startEngine({ timings: { degradedAfter: 500 } });
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/^HorizontalPodAutoscaler web is Degraded/),
    });
  });

  test('S4: a custom resource holds its wave until it reports Ready for its generation', async ({ t }) => {
    const { crd, widget, resource } = widgetKind(groupOf(t), { status: true });
    const ready = (observedGeneration: number) => {
      const merge = { status: { observedGeneration, conditions: [{ type: 'Ready', status: 'True' }] } };
      return t.api.patch(resource, { namespace: t.namespace, name: 'db' }, { merge }, { subresource: 'status' });
    };
    await t.startEngine();
    await t.push([crd, widget('db', { size: 1 }), LATE]);
    await t.create();
    await t.start();
    await t.message('Widget db is Progressing');
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
    await ready(1);
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
    await t.push([crd, widget('db', { size: 2 }), LATE]);
    await t.start();
    await t.message('Widget db is Progressing');
    await ready(2);
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded', ...SYNCED_AND_HEALTHY.status });
  });

  test('a kind that nothing defines fails the sync, unless its dry run is skipped and it appears', async ({ t }) => {
    const { crd, widget } = widgetKind(groupOf(t));
    const engine = await t.startEngine({ timings: { degradedAfter: 500 } });
    await t.push([configMap('one'), widget('db')]);
    await t.create();
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('the cluster does not serve it'),
    });
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
    await engine.stop();
    await t.startEngine();
    await t.start({ syncOptions: ['SkipDryRunOnMissingResource=true'] });
    await t.message('kind Widget');
    expect(await t.names(CONFIG_MAPS)).toEqual(['one']);
    await t.apply(crd);
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded', ...SYNCED_AND_HEALTHY.status });
  });
});

describe.concurrent('applying', () => {
  test('S5: a large CRD, and later a new field of it, can be used by the commit that adds it', async ({ t }) => {
    const size = { type: 'integer', description: 'x'.repeat(300_000) };
    const first = widgetKind(groupOf(t), { spec: { size } });
    const second = widgetKind(groupOf(t), { spec: { size, colour: { type: 'string' } } });
    await t.startEngine();
    await t.push([first.widget('db', { size: 1 }, { 'sync-wave': '-1' }), first.crd]);
    await t.create({}, { finalizers: [RESOURCES_FINALIZER] });
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', ...SYNCED_AND_HEALTHY.status });
    await t.push([second.widget('db', { size: 1, colour: 'red' }), second.crd]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', ...SYNCED_AND_HEALTHY.status });
    expect(await t.live(first.resource, 'db')).toMatchObject({ spec: { colour: 'red' } });
    await t.kubectl(['delete', 'fapp', 'app', '--wait=false']);
    await t.eventually(async () => !(await t.live(APPLICATIONS, 'app')));
    expect([await t.names(first.resource), (await t.live(CRDS, first.crd.metadata.name))?.kind]).toEqual([
      [],
      'CustomResourceDefinition',
    ]);
  });

  test.for(['kubectl-client-side-apply', 'helm', 'argocd-controller'])(
    'S6: what %s made is adopted without a restart, and a port that leaves Git goes',
    async (manager, { t }) => {
      const ports = [80, 81].map((port) => ({ name: `p${port}`, port }));
      const service = (count: number) => object('v1', 'Service', 'web', { spec: { ports: ports.slice(0, count) } });
      const made = [service(2), deployment('web'), configMap('one', { a: '1', b: '2' })];
      await t.kubectl(
        ['apply', `--field-manager=${manager}`, '-f', '-'],
        made.map((item) => JSON.stringify(item)).join('\n'),
      );
      const [oldService, oldDeployment] = [await t.live(SERVICES, 'web'), await t.live(DEPLOYMENTS, 'web')];
      await t.startEngine();
      await t.push([service(1), deployment('web'), configMap('one', { a: '1' })]);
      await t.create();
      expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
      expect(await t.live(SERVICES, 'web')).toMatchObject({
        metadata: { uid: oldService!.metadata.uid },
        spec: { ports: [ports[0]] },
      });
      expect((await t.live(DEPLOYMENTS, 'web'))!['spec']).toEqual(oldDeployment!['spec']);
      expect((await t.live(CONFIG_MAPS, 'one'))!['data']).toEqual({ a: '1' });
    },
  );

  test('leaves the fields of kubectl apply alone under ClientSideApplyMigration=false', async ({ t }) => {
    await t.kubectl(['apply', '-f', '-'], JSON.stringify(configMap('one', { a: '1', b: '2' })));
    await t.startEngine();
    await t.push([configMap('one', { a: '1' })]);
    await t.create(options('ClientSideApplyMigration=false', 'ServerSideApply=true'));
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
    expect((await t.live(CONFIG_MAPS, 'one'))!['data']).toEqual({ a: '1', b: '2' });
  });

  test('S7: an ignored field of a list item keeps its live value while its sibling is applied', async ({ t }) => {
    const web = (value: string) => deployment('web', 'web:v1', {}, { env: [{ name: 'MODE', value }] });
    const ignoreDifferences = [
      { group: 'apps', kind: 'Deployment', jqPathExpressions: ['.spec.template.spec.containers[].image'] },
    ];
    await t.startEngine();
    await t.push([web('a')]);
    await t.create({ ignoreDifferences, ...options('RespectIgnoreDifferences=true') });
    await t.sync();
    await t.kubectl(['set', 'image', 'deployment/web', 'main=web:patched']);
    expect((await t.refresh()).status!.sync!.status).toBe('Synced');
    await t.push([web('b')]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
    expect(await t.live(DEPLOYMENTS, 'web')).toMatchObject({
      spec: { template: { spec: { containers: [{ image: 'web:patched', env: [{ value: 'b' }] }] } } },
    });
  });

  test('CreateNamespace makes an untracked namespace and keeps its metadata as the spec says', async ({ t }) => {
    const namespace = `${t.namespace}-made`;
    await t.startEngine();
    await t.push([configMap('one'), configMap('two')]);
    await t.create({ destination: { namespace } });
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining(`"${namespace}" not found`),
    });
    const syncPolicy = {
      automated: {},
      syncOptions: ['CreateNamespace=true'],
      managedNamespaceMetadata: { labels: { team: 'a' } },
    };
    await t.patch({ spec: { syncPolicy } });
    await t.until(SYNCED_AND_HEALTHY);
    await t.patch({ spec: { syncPolicy: { managedNamespaceMetadata: { labels: { team: null, tier: 'b' } } } } });
    await t.eventually(async () => {
      const { labels, annotations } = (await t.live(NAMESPACES, namespace))!.metadata;
      expect([labels, annotations]).toEqual([{ 'kubernetes.io/metadata.name': namespace, tier: 'b' }, undefined]);
    });
  });

  test('an unknown field is refused by name, or dropped under Validate=false', async ({ t }) => {
    await t.startEngine();
    const env = ['first', 'last'].map((value) => ({ name: 'TWICE', value }));
    await t.push([deployment('web', 'web:v1', {}, { colour: 'red', size: 3, env })]);
    await t.create();
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('unknown field "spec.template.spec.containers[0].colour"'),
    });
    await t.patch({ spec: options('Validate=false') });
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
    expect(await t.live(DEPLOYMENTS, 'web')).toMatchObject({
      spec: { template: { spec: { containers: [{ env }] } } },
    });
  });

  test('under Validate=false the dry run covers a sample of new objects, and every change', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    const release = (key: string) =>
      Array.from({ length: 103 }, (_, index) => configMap(`item-${100 + index}`, { key }));
    const dryRuns = () => proxy.writes.filter(({ path }) => path.includes('dryRun')).length;
    await t.push(release('first'));
    await t.create(options('Validate=false'));
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', resourceCounts: { total: 103, outOfSync: 0 } });
    expect(dryRuns()).toBe(100);

    await t.push([...release('second').slice(0, -1), configMap('item-202', { 'not a key': '' })]);
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/^ConfigMap item-202 fails its dry run/),
    });
    expect(await t.live(CONFIG_MAPS, 'item-100')).toMatchObject({ data: { key: 'first' } });
  });

  test('Replace drops the fields of others; Force recreates what cannot change; both recreate every time', async ({
    t,
  }) => {
    const release = (tag: string, force: string) => [
      configMap('replaced', { tag }, { 'sync-options': 'Replace=true' }),
      job('forced', `job:${tag}`, { 'sync-options': force }),
      job('always', 'job:v1', { 'sync-options': 'Force=true,Replace=true' }),
    ];
    const uids = () => Promise.all(['forced', 'always'].map(async (name) => (await t.live(JOBS, name))!.metadata.uid));
    await t.startEngine();
    await t.push(release('v1', ''));
    await t.create();
    await t.sync();
    const before = await uids();
    await t.edit(CONFIG_MAPS, 'replaced', { data: { extra: 'theirs' } });
    await t.push(release('v2', ''));
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/^Job forced fails its dry run/),
    });
    expect(await uids()).toEqual(before);
    await t.push(release('v2', 'Force=true'));
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
    expect((await uids()).filter((uid) => before.includes(uid))).toEqual([]);
    expect((await t.live(CONFIG_MAPS, 'replaced'))!['data']).toEqual({ tag: 'v2' });
  });
});
