import { describe, expect } from 'vitest';
import { HOLD } from '../../src/api/annotations.js';
import { APPLICATIONS, CONFIG_MAPS, NAMESPACES, PROJECTS, SECRETS } from '../../src/api/resources.js';
import {
  configMap,
  deployment,
  DEPLOYMENTS,
  job,
  JOBS,
  object,
  SYNCED_AND_HEALTHY,
  test,
  withCondition,
} from '../support/engine.js';

describe.concurrent('an operation', () => {
  test('ends with one write that holds its result, the comparison and the history', async ({ t }) => {
    const proxy = await t.startProxy();
    const revision = await t.push([configMap('one')]);
    await t.create({ source: { targetRevision: revision } });
    const id = await t.start();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await t.ended();
    await t.eventually(() => proxy.writes.some(({ body }) => body.includes('Succeeded')));

    const writes = proxy.writes.filter(
      ({ body }) => !body.includes('Reading the source') || body.includes('"inventory"'),
    );
    expect(writes.map(({ method, path }) => `${method} ${path.split('/').at(-2)}`)).toEqual([
      'PUT applications',
      'PATCH configmaps',
      'PUT applications',
    ]);
    expect(JSON.parse(writes[0]!.body).status.inventory.inline).toContain('"one"');
    const last = JSON.parse(writes[2]!.body);
    expect(last.operation).toBeUndefined();
    expect(last.status).toMatchObject({
      operationState: { phase: 'Succeeded', syncResult: { revision, source: last.spec.source } },
      sync: {
        status: 'Synced',
        revision,
        comparedTo: { source: last.spec.source, destination: last.spec.destination },
      },
      health: { status: 'Healthy' },
      history: [{ id: 0, revision, initiatedBy: { username: id } }],
    });
    expect((await t.live(CONFIG_MAPS, 'one'))!.metadata.annotations).toEqual({
      'argocd.argoproj.io/tracking-id': `app:/ConfigMap:${t.namespace}/one`,
    });
    expect(t.logs()).toContainEqual(
      expect.objectContaining({ application: 'app', operationId: id, phase: 'Succeeded' }),
    );
  });

  test('never shows the old Healthy beside its own Succeeded, however late events are', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await t.push([deployment('web')]);
    await t.create();
    await t.sync();
    await t.until(SYNCED_AND_HEALTHY);
    proxy.silence('/deployments');
    await t.push([deployment('web', 'web:v2-hold')]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', health: { status: 'Progressing' } });
  });

  test('is counted in the metrics', async ({ t }) => {
    const { registry } = await t.startEngine();
    await t.push([configMap('one'), configMap('two')]);
    await t.create();
    await t.sync();
    await t.eventually(async () =>
      expect((await registry.metrics()).split('\n')).toEqual(
        expect.arrayContaining([
          'fleetstep_engine_operations_total{phase="Succeeded"} 1',
          'fleetstep_engine_objects_total{action="applied"} 2',
          'fleetstep_engine_applications{sync="Synced",health="Healthy"} 1',
          'fleetstep_engine_watches 1',
        ]),
      ),
    );
    await t.kubectl(['delete', 'fapp', 'app']);
    await t.eventually(async () => expect(await registry.metrics()).toContain('fleetstep_engine_watches 0'));
  });

  test('writes nothing at rest, nor after a restart', async ({ t }) => {
    const engine = await t.startEngine();
    await t.push([deployment('web'), configMap('one'), object('v1', 'Secret', 'key', { stringData: { a: 'b' } })]);
    await t.create({ syncPolicy: { automated: { selfHeal: true } } });
    await t.until(SYNCED_AND_HEALTHY);
    await engine.stop();

    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig, pollInterval: 100 });
    await t.eventually(() => proxy.requests.some(({ path, watch }) => watch && path.includes('/deployments')));
    const polls = t.git.requests.length;
    await t.eventually(() => t.git.requests.length > polls + 8);
    expect(proxy.writes).toEqual([]);
  });

  test('applies nothing if one manifest fails its dry run, and names it', async ({ t }) => {
    await t.startEngine();
    await t.push([
      configMap('first'),
      deployment('web', 'web:v1', { 'sync-wave': '1' }, { imagePullPolicy: 'Sometimes' }),
    ]);
    await t.create();
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/^Deployment web fails its dry run: .*imagePullPolicy/),
    });
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
  });

  test("keeps a Secret's values out of status and logs", async ({ t }) => {
    await t.startEngine();
    await t.push([object('v1', 'Secret', 'pin', { stringData: { pin: 90817263 } })]);
    await t.create();
    expect(await t.sync()).toMatchObject({ phase: 'Failed', message: expect.stringContaining('Secret pin') });
    expect(JSON.stringify([await t.read(), t.logs()])).not.toContain('90817263');
  });

  test('S12: a render or a dry run that fails gives Unknown with the cause, until it is mended', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await t.push([configMap('one')]);
    await t.create({ syncPolicy: { automated: { prune: true } } });
    await t.until(SYNCED_AND_HEALTHY);

    await t.repo.commit({ 'app/all.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: [\n' });
    expect(await t.refresh()).toMatchObject(withCondition('ComparisonError', 'all.yaml'));
    expect((await t.read()).status).toMatchObject({ sync: { status: 'Unknown' }, health: { status: 'Healthy' } });
    expect(await t.names(CONFIG_MAPS)).toEqual(['one']);
    await t.push([configMap('one')]);
    expect((await t.refresh()).status!.conditions).toBeUndefined();

    const rule = proxy.refuse('dryRun', 500);
    await t.edit(CONFIG_MAPS, 'one', { data: { key: 'edited' } });
    const unknown = await t.until(withCondition('ComparisonError', 'dry run of ConfigMap one failed'));
    expect(unknown.status!.sync!.status).toBe('Unknown');
    rule.clear();
    expect((await t.refresh()).status!.sync!.status).not.toBe('Unknown');

    proxy.refuse('/configmaps/two', 500);
    await t.push([configMap('one'), configMap('two')]);
    expect(await t.refresh()).toMatchObject(withCondition('ComparisonError', 'Cannot compare: .*500'));
  });

  test('waits out an outage of Git and of the API, with the cause in its message', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await t.push([configMap('one')]);
    t.git.outage = true;
    const rule = proxy.refuse({ path: '/configmaps/one', write: true }, 500);
    await t.create();
    await t.start();
    await t.message(/^Waiting: .*(503|repository)/);
    t.git.outage = false;
    await t.message(/^Waiting: ConfigMap one cannot be applied/);
    rule.clear();
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
  });

  test('applies nothing, and says why, while its inventory is refused', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    const rule = proxy.refuse({ method: 'POST', path: '/controllerrevisions' }, 403);
    await t.push(Array.from({ length: 40 }, (_, index) => configMap(`${'long-'.repeat(40)}${index}`)));
    await t.create({ syncPolicy: { automated: {} } });
    await t.until(withCondition('ComparisonError', 'the inventory cannot be stored: .*403'));
    await t.start();
    expect(await t.ended()).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('inventory cannot be stored'),
    });
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
    rule.clear();
    await t.sync();
    expect((await t.until(SYNCED_AND_HEALTHY)).status!.conditions).toBeUndefined();
  });

  test('fails on a render that has turned empty, unless that is allowed', async ({ t }) => {
    await t.startEngine();
    await t.push([configMap('one')]);
    await t.create();
    await t.sync();
    await t.push([]);
    expect(await t.sync()).toMatchObject({ phase: 'Failed', message: expect.stringContaining('allowEmpty') });
    expect(await t.names(CONFIG_MAPS)).toEqual(['one']);
    await t.patch({ spec: { syncPolicy: { automated: { enabled: false, allowEmpty: true } } } });
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded' });
    await t.eventually(async () => expect(await t.names(CONFIG_MAPS)).toEqual([]));
  });

  test('as a dry run or a partial sync changes only what it says, and makes no history', async ({ t }) => {
    await t.startEngine();
    await t.push([configMap('one'), configMap('two'), job('migrate', 'job:v1', { hook: 'PreSync' })]);
    await t.create();
    expect(await t.sync({ dryRun: true })).toMatchObject({ phase: 'Succeeded', sync: { status: 'OutOfSync' } });
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
    const partial = await t.sync({ resources: [{ kind: 'ConfigMap', name: 'two' }] });
    expect(partial).toMatchObject({ phase: 'Succeeded', sync: { status: 'OutOfSync' } });
    expect(partial.history).toBeUndefined();
    expect([await t.names(CONFIG_MAPS), await t.names(JOBS)]).toEqual([['two'], []]);
  });

  test('keeps its inputs when the spec moves, and one written over it runs next', async ({ t }) => {
    await t.startEngine();
    const first = await t.push([
      deployment('web', 'web:v1-hold'),
      configMap('late', { key: 'first' }, { 'sync-wave': '1' }),
    ]);
    await t.create();
    await t.start();
    await t.message('Deployment web is Progressing');
    const second = await t.push([
      deployment('web', 'web:v1-hold'),
      configMap('late', { key: 'second' }, { 'sync-wave': '1' }),
    ]);
    await t.patch({ spec: { source: { targetRevision: second } }, operation: { sync: { revision: second } } });
    await t.setPods('ok');
    await t.until({ status: { history: [{ revision: first }, { revision: second }], sync: { status: 'Synced' } } });
  });

  test('fails with the reason of a pod that cannot pull, and a fix then passes', async ({ t }) => {
    const engine = await t.startEngine({ timings: { degradedAfter: 1000 } });
    await t.push([deployment('web', 'web:v1-unpullable'), configMap('late', {}, { 'sync-wave': '1' })]);
    await t.create();
    const reason = 'Deployment web is Degraded: container main cannot pull image web:v1-unpullable (ImagePullBackOff)';
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: reason,
      health: { status: 'Degraded', message: reason },
    });
    expect(await t.names(CONFIG_MAPS)).toEqual([]);

    await engine.stop();
    await t.startEngine();
    expect((await t.refresh()).status!.health!.status).toBe('Degraded');
    await t.push([deployment('web', 'web:v2'), configMap('late', {}, { 'sync-wave': '1' })]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', health: { status: 'Healthy' } });
  });

  test('that no rollout supervises gives up on a wave that gets nowhere', async ({ t }) => {
    await t.startEngine({ timings: { stall: 1000 } });
    await t.push([deployment('web', 'web:v1-hold'), configMap('late', {}, { 'sync-wave': '1' })]);
    await t.create();
    expect(await t.sync({}, { info: [] })).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/^No progress for 1s/),
    });
  });
});

describe.concurrent('automated sync', () => {
  test('follows a branch at each poll, and repairs drift only with selfHeal and no hold', async ({ t }) => {
    await t.startEngine({ pollInterval: 300 });
    await t.push([configMap('one'), configMap('two')]);
    await t.create({ syncPolicy: { automated: { prune: true } } });
    await t.until(SYNCED_AND_HEALTHY);
    const revision = await t.push([configMap('one', { key: 'new' })]);
    await t.until({ status: { sync: { status: 'Synced', revision }, resources: [{ name: 'one' }] } });
    expect(await t.names(CONFIG_MAPS)).toEqual(['one']);

    await t.edit(CONFIG_MAPS, 'one', { data: { key: 'edited', extra: 'theirs' } });
    await t.until({ status: { sync: { status: 'OutOfSync' } } });
    await t.patch({
      metadata: { annotations: { [HOLD]: 'debugging' } },
      spec: { syncPolicy: { automated: { selfHeal: true } } },
    });
    expect((await t.refresh()).operation).toBeUndefined();
    expect(await t.live(CONFIG_MAPS, 'one')).toMatchObject({ data: { key: 'edited' } });

    await t.patch({ metadata: { annotations: { [HOLD]: null } } });
    const healed = await t.until(SYNCED_AND_HEALTHY);
    expect(healed.status!.history).toHaveLength(2);
    expect((await t.live(CONFIG_MAPS, 'one'))!['data']).toEqual({ key: 'new', extra: 'theirs' });
    await t.kubectl(['delete', 'configmap', 'one']);
    await t.eventually(async () => expect(await t.names(CONFIG_MAPS)).toEqual(['one']));
  });

  test('does not repeat a failed sync, and takes the next commit', async ({ t }) => {
    await t.startEngine();
    await t.push([configMap('one'), job('migrate', 'job:v1-fail', { hook: 'PreSync' })]);
    await t.create({ syncPolicy: { automated: { selfHeal: true } } });
    const failed = await t.until(withCondition('SyncError', 'PreSync hook Job migrate failed'));
    expect((await t.refresh()).status!.operationState).toEqual(failed.status!.operationState);
    await t.push([configMap('one')]);
    await t.refresh();
    expect((await t.until(SYNCED_AND_HEALTHY)).status!.conditions).toBeUndefined();
  });

  test('S11: a random password survives a restart and self-heal, with a warning', async ({ t }) => {
    const engine = await t.startEngine();
    await t.repo.commit({
      'app/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0\n',
      'app/templates/secret.yaml':
        'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  user: admin\n  password: {{ randAlphaNum 20 | quote }}\n',
    });
    await t.create({ syncPolicy: { automated: { selfHeal: true } } });
    await t.until(SYNCED_AND_HEALTHY);
    const { data } = (await t.live(SECRETS, 'db'))!;
    await engine.stop();
    await t.startEngine();
    expect(await t.until(withCondition('UnstableRenderWarning', 'Secret db'))).toMatchObject(SYNCED_AND_HEALTHY);

    await t.edit(SECRETS, 'db', { stringData: { user: 'guest' } });
    await t.eventually(async () => expect((await t.live(SECRETS, 'db'))!['data']).toEqual(data));
    await t.until(SYNCED_AND_HEALTHY);
  });

  test('recognises objects by tracking ID when the inventory is gone, without a sync', async ({ t }) => {
    const marked = configMap('one', { key: 'value' }, { 'tracking-id': `app:/ConfigMap:${t.namespace}/one` });
    const before = await t.api.create(
      CONFIG_MAPS,
      { ...marked, metadata: { ...marked.metadata, namespace: t.namespace } },
      { fieldManager: 'argocd-controller' },
    );
    await t.startEngine();
    await t.push([configMap('one')]);
    await t.create({ syncPolicy: { automated: { selfHeal: true, prune: true } } });
    expect((await t.until(SYNCED_AND_HEALTHY)).status!.operationState).toBeUndefined();
    expect((await t.live(CONFIG_MAPS, 'one'))!.metadata.resourceVersion).toBe(before.metadata.resourceVersion);
    await t.push([configMap('two')]);
    await t.refresh();
    await t.eventually(async () => expect(await t.names(CONFIG_MAPS)).toEqual(['two']));
    await t.until(SYNCED_AND_HEALTHY);
  });
});

describe.concurrent('a spec or a project', () => {
  const project = (namespace: string, spec: object) => ({
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: 'AppProject',
    metadata: { name: 'team', namespace },
    spec: { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }], ...spec },
  });

  test('that cannot be used is named in a condition, which clears when it is mended', async ({ t }) => {
    await t.startEngine();
    await t.push([configMap('one')]);
    await t.create({ destination: { server: null, name: 'nowhere' } });
    await t.until(withCondition('InvalidSpecError', 'unknown cluster "nowhere"'));
    await t.patch({ spec: { destination: { name: 'in-cluster' }, sourceHydrator: { drySource: {} } } });
    await t.until(withCondition('InvalidSpecError', 'sourceHydrator is not supported'));
    expect(await t.sync()).toMatchObject({ phase: 'Error', sync: { status: 'Unknown' } });
    await t.patch({ spec: { sourceHydrator: null, syncPolcy: {} } });
    await t.until(withCondition('InvalidSpecError', 'syncPolcy'));
    await t.patch({ spec: { syncPolcy: null, project: 'team' } });
    await t.until(withCondition('InvalidSpecError', 'project "team" does not exist'));
    await t.api.apply(PROJECTS, project(t.namespace, { signatureKeys: [{ keyID: 'AB12' }] }));
    await t.until(withCondition('InvalidSpecError', 'signatureKeys'));
    await t.api.apply(PROJECTS, project(t.namespace, {}));
    await t.patch({ spec: { syncPolicy: { syncOptions: ['CreateNamespaces=true'] } } });
    const { status } = await t.until(withCondition('UnsupportedWarning', 'CreateNamespaces=true'));
    expect(status!.conditions).toHaveLength(1);
    await t.patch({
      metadata: { annotations: { 'argocd.argoproj.io/compare-options': 'IncludeMutationWebhook=true' } },
    });
    await t.until(withCondition('UnsupportedWarning', 'IncludeMutationWebhook=true'));
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
  });

  test('that forbids one object fails the whole sync', async ({ t }) => {
    await t.api.apply(PROJECTS, project(t.namespace, {}));
    await t.startEngine();
    await t.push([configMap('one'), object('v1', 'Namespace', `${t.namespace}-extra`)]);
    await t.create({ project: 'team' });
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('clusterResourceWhitelist'),
    });
    expect([await t.names(CONFIG_MAPS), await t.live(NAMESPACES, `${t.namespace}-extra`)]).toEqual([[], undefined]);
  });

  test('with a closed window holds an operation until it opens', async ({ t }) => {
    const syncWindows = [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] }];
    await t.api.apply(PROJECTS, project(t.namespace, { syncWindows }));
    await t.startEngine();
    await t.push([configMap('one')]);
    await t.create({ project: 'team' });
    await t.start();
    await t.message('blocked by sync window');
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
    await t.api.apply(PROJECTS, project(t.namespace, {}));
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
  });

  test("with a ServiceAccount writes with that account's rights alone", async ({ t }) => {
    const destinationServiceAccounts = [{ server: '*', namespace: '*', defaultServiceAccount: 'deployer' }];
    await t.api.apply(PROJECTS, project(t.namespace, { destinationServiceAccounts }));
    await t.kubectl(['create', 'role', 'deployer', '--verb=create,patch,delete', '--resource=configmaps']);
    await t.kubectl([
      'create',
      'rolebinding',
      'deployer',
      '--role=deployer',
      `--serviceaccount=${t.namespace}:deployer`,
    ]);
    await t.startEngine();
    await t.push([configMap('one')]);
    await t.create({ project: 'team' });
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded' });
    await t.push([configMap('two'), deployment('web')]);
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining(`${t.namespace}:deployer`),
    });
    expect([await t.names(CONFIG_MAPS), await t.names(DEPLOYMENTS)]).toEqual([['one'], []]);
  });

  test("follows argocd-cm's exclusions, and waits while they cannot be read", async ({ t }) => {
    await t.apply(configMap('argocd-cm', { 'resource.exclusions': '- kind: [Secret]' }));
    await t.startEngine();
    await t.push([configMap('one'), object('v1', 'Secret', 'key')]);
    await t.create();
    await t.start();
    await t.message('resource.exclusions in argocd-cm');
    await t.apply(configMap('argocd-cm', { 'resource.exclusions': '- kinds: [Secret]' }));
    expect(await t.ended()).toMatchObject({
      phase: 'Succeeded',
      ...withCondition('ExcludedResourceWarning', 'Secret key').status,
    });
    expect([await t.names(CONFIG_MAPS), await t.names(SECRETS)]).toEqual([['argocd-cm', 'one'], []]);
  });

  test('waits for a rule in argocd-cm that cannot be used only if it has that kind', async ({ t }) => {
    const rule = (path: string) =>
      configMap('argocd-cm', { 'resource.customizations.ignoreDifferences.Secret': `jqPathExpressions: ['${path}']` });
    await t.apply(rule('.data as $all | .data'));
    await t.startEngine();
    await t.push([object('v1', 'Secret', 'key')]);
    await t.push([configMap('one')], 'other');
    await Promise.all([t.create(), t.create({}, { name: 'other' })]);
    await t.start();
    expect(await t.sync({}, { name: 'other' })).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
    await t.message('ignoreDifferences.Secret in argocd-cm');
    expect(await t.names(SECRETS)).toEqual([]);
    await t.apply(rule('.data | with_entries(select(.key[:3] == "tls"))'));
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
  });

  test('marked skip-reconcile is left alone', async ({ t }) => {
    await t.push([configMap('one')]);
    await t.push([configMap('two')], 'other');
    const automated = { syncPolicy: { automated: {} } };
    await t.create(automated, { annotations: { 'argocd.argoproj.io/skip-reconcile': 'true' } });
    await t.create(automated, { name: 'other' });
    await t.startEngine();
    await t.until(SYNCED_AND_HEALTHY, 'other');
    expect(await t.live(APPLICATIONS, 'app')).not.toHaveProperty('status');
  });
});
