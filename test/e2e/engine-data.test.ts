// Promise 9: what a deletion, a prune or an upgrade leaves, and what a status does not tell.
import { X509Certificate } from 'node:crypto';
import { describe, expect } from 'vitest';
import { PULL_REQUEST, RESOURCES_FINALIZER } from '../../src/api/annotations.js';
import { APPLICATION_SETS, APPLICATIONS, CONFIG_MAPS, NAMESPACES, SECRETS } from '../../src/api/resources.js';
import {
  claim,
  CLAIMS,
  configMap,
  deployment,
  DEPLOYMENTS,
  eventsOf,
  inNamespace,
  job,
  object,
  test,
  withCondition,
  type EngineFixture,
} from '../support/engine.js';
import { project } from '../support/tenant.js';

const SYNCED = { phase: 'Succeeded', sync: { status: 'Synced' } };
const CASCADING = { finalizers: [RESOURCES_FINALIZER] };
const options = (...syncOptions: string[]) => ({ syncPolicy: { syncOptions } });

async function stands(t: EngineFixture, resource, name: string, namespace?: string) {
  const live = await t.live(resource, name, namespace);
  return live !== undefined && !live.metadata.deletionTimestamp;
}

async function deploy(t: EngineFixture, objects: object[], name = 'app', spec = {}, metadata = {}) {
  await t.push(objects, name);
  await t.create(spec, { name, ...CASCADING, ...metadata });
  expect(await t.sync({}, { name })).toMatchObject(SYNCED);
}

describe.concurrent('deleting an Application', () => {
  test('leaves its claims, and a Namespace with a claim of a StatefulSet, and an Event names them', async ({ t }) => {
    const inner = `${t.namespace}-db`;
    await t.startEngine();
    await deploy(t, [
      claim('data'),
      claim('scratch', { 'sync-options': 'Delete=true' }),
      object('v1', 'Namespace', inner),
      configMap('one'),
    ]);
    await t.api.create(CLAIMS, inNamespace(inner, claim('data-db-0')));
    await t.kubectl(['delete', 'fapp', 'app']);
    expect([await t.names(CLAIMS), await t.names(CONFIG_MAPS), await stands(t, NAMESPACES, inner)]).toEqual([
      ['data'],
      [],
      true,
    ]);
    await t.eventually(async () =>
      expect(await eventsOf(t, 'ResourcesKept')).toMatch(
        new RegExp(`(?=.*${t.namespace}/data\\b)(?=.*${inner} \\(it holds \\w+ data-db-0)`),
      ),
    );
  });

  test.for([
    ['Delete=true', options('Delete=true'), {}],
    ['a pull request', {}, { annotations: { [PULL_REQUEST]: 'true' } }],
  ] as const)("takes them along under %s, but never another application's", async ([, spec, metadata], { t }) => {
    const [own, shared] = ['own', 'shared'].map((name) => `${t.namespace}-${name}`);
    await t.startEngine();
    const namespaces = [own, shared].map((name) => object('v1', 'Namespace', name));
    await deploy(
      t,
      [claim('data'), claim('vault', { 'sync-options': 'Delete=false' }), ...namespaces],
      'app',
      spec,
      metadata,
    );
    await t.api.create(CLAIMS, inNamespace(own, claim('data-db-0')));
    await deploy(t, [inNamespace(shared, configMap('theirs'))], 'other');
    await t.kubectl(['delete', 'fapp', 'app']);
    const left = [
      await t.names(CLAIMS),
      await stands(t, NAMESPACES, own),
      await stands(t, CONFIG_MAPS, 'theirs', shared),
    ];
    expect(left).toEqual([['vault'], false, true]);
  });
});

describe.concurrent('a prune', () => {
  test("leaves what Helm is to keep, and even under Prune=true a Namespace with another application's objects", async ({
    t,
  }) => {
    const shared = `${t.namespace}-shared`;
    await t.startEngine();
    await deploy(
      t,
      [
        configMap('one'),
        configMap('kept', {}, { 'helm.sh/resource-policy': 'keep' }),
        object('v1', 'Namespace', shared),
      ],
      'app',
      options('Prune=true'),
    );
    await deploy(t, [inNamespace(shared, configMap('theirs'))], 'other');
    await t.push([configMap('one')]);
    expect((await t.sync()).syncResult!.resources!.filter(({ status }) => status === 'PruneSkipped')).toMatchObject([
      { name: 'kept', message: 'Kept: its Helm resource policy is keep' },
      { name: shared, message: 'Kept: it holds objects of another application' },
    ]);
    expect([await t.names(CONFIG_MAPS), await stands(t, NAMESPACES, shared)]).toEqual([['kept', 'one'], true]);
  });

  test('leaves an empty Namespace that another application is about to fill', async ({ t }) => {
    const shared = `${t.namespace}-shared`;
    await t.startEngine();
    await deploy(t, [configMap('one'), object('v1', 'Namespace', shared)], 'app', options('Prune=true'));
    await deploy(t, [inNamespace(shared, configMap('theirs'))], 'other');
    await t.kubectl(['delete', 'configmap', 'theirs', `--namespace=${shared}`]);
    await t.push([configMap('one')]);
    expect((await t.sync()).syncResult!.resources!.filter(({ status }) => status === 'PruneSkipped')).toMatchObject([
      { name: shared, message: 'Kept: another application declares objects that need it' },
    ]);
  });

  test('leaves a claim and the children that would cascade, until a person confirms', async ({ t }) => {
    const spec = {
      project: 'default',
      source: { repoURL: t.repo.url, path: 'none' },
      destination: { name: 'in-cluster' },
    };
    const child = (name: string, metadata: object) => ({
      apiVersion: 'fleetstep.dev/v1alpha1',
      kind: 'Application',
      metadata: { name, ...metadata },
      spec,
    });
    const template = { metadata: { name: 'x' }, spec };
    const set = object('fleetstep.dev/v1alpha1', 'ApplicationSet', 'fleet', { spec: { generators: [], template } });
    await t.startEngine();
    await deploy(t, [configMap('one'), claim('data'), set, child('cascading', CASCADING), child('plain', {})]);
    await t.push([configMap('one')]);
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'OutOfSync' } });
    const left = () => Promise.all([CLAIMS, APPLICATION_SETS, APPLICATIONS].map(t.names));
    await t.eventually(async () => expect(await left()).toEqual([['data'], ['fleet'], ['app', 'cascading']]));
    expect(await t.fleetstep(['sync', 'app', '--prune', '--confirm'])).toMatchObject({ code: 0 });
    await t.eventually(async () => expect(await left()).toEqual([[], [], ['app']]));
  });

  test('leaves an object that the same commit gives to an application which has not synced yet', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await deploy(t, [configMap('one'), configMap('moving'), configMap('gone')]);
    await deploy(t, [configMap('two')], 'other');
    const { uid } = (await t.live(CONFIG_MAPS, 'moving'))!.metadata;
    await t.push([configMap('two'), configMap('moving')], 'other');
    await t.push([configMap('one')]);
    // The move must outlast a reconcile whose last write is lost.
    const conflict = proxy.refuse({ path: '/applications/app', body: '"phase":"Succeeded"' }, 409, { times: 1 });
    expect([await t.sync(), conflict.hits.length]).toMatchObject([{ phase: 'Succeeded' }, 1]);
    await t.until({ status: { sync: { status: 'Synced' } } });
    expect(await t.names(CONFIG_MAPS)).toEqual(['moving', 'one', 'two']);
    await t.sync({}, { name: 'other' });
    expect((await t.live(CONFIG_MAPS, 'moving'))!.metadata.uid).toBe(uid);
    await t.until({ status: { resources: [{ name: 'one' }] } });
  });
});

describe.concurrent('an upgrade', () => {
  test.for([{}, { 'helm.sh/hook-delete-policy': 'before-hook-creation,hook-failed' }])(
    'keeps a claim that is a pre-install hook with %j',
    async (policy, { t }) => {
      await t.startEngine();
      const hook = claim('data', { 'helm.sh/hook': 'pre-install', ...policy });
      await deploy(t, [configMap('one'), hook]);
      const { uid } = (await t.live(CLAIMS, 'data'))!.metadata;
      expect(await t.sync()).toMatchObject(SYNCED);
      await t.push([hook, job('migrate', 'job:fail', { hook: 'Sync' })]);
      expect(await t.sync({ prune: false }, { info: [] })).toMatchObject({
        phase: 'Failed',
        message: expect.stringContaining('migrate'),
      });
      expect((await t.live(CLAIMS, 'data'))!.metadata).toSatisfy((now) => now.uid === uid && !now.deletionTimestamp);
    },
  );

  test.for([{}, { syncOptions: ['ApplyOutOfSyncOnly=true'] }, { selfHeal: true }])(
    'keeps what a chart makes up, all together, and applies the rest: %j',
    async ({ syncOptions, selfHeal }, { t }) => {
      const web = JSON.stringify(deployment('web')).replace(
        '"metadata":{"labels"',
        '"metadata":{"annotations":{"roll":"{{ randAlpha 9 }}"},"labels"',
      );
      const hook = { name: 'a.example.test', sideEffects: 'None', admissionReviewVersions: ['v1'] };
      const chart = (host: string, more = '') => ({
        'app/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0\n',
        'app/templates/all.yaml': `{{ $password := randAlphaNum 16 }}{{ $ca := genCA "ca" 1 }}{{ $tls := genSignedCert "db" nil nil 1 $ca }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ $password | quote }}, url: "postgres://shop:{{ $password }}@${host}/shop"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {crt: {{ $tls.Cert | b64enc }}, key: {{ $tls.Key | b64enc }} }}
---
{apiVersion: v1, kind: Secret, metadata: {name: seed, annotations: {helm.sh/hook: pre-upgrade}}, stringData: {seed: {{ uuidv4 }} }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: ${t.namespace}}
webhooks: [{${JSON.stringify(hook).slice(1, -1)}, clientConfig: {url: "https://a.example.test", caBundle: {{ $ca.Cert | b64enc }} }}]
---
${web}
---
${more}`,
      });
      const state = async () => {
        const [db, tls, seed] = await Promise.all(
          ['db', 'tls', 'seed'].map(async (name) => (await t.live(SECRETS, name))!.data),
        );
        const ca = await t.kubectl([
          'get',
          'validatingwebhookconfiguration',
          t.namespace,
          '-o=jsonpath={.webhooks[0].clientConfig.caBundle}',
        ]);
        expect(new X509Certificate(atob(tls.crt)).verify(new X509Certificate(atob(ca)).publicKey)).toBe(true);
        const { roll } = (await t.live(DEPLOYMENTS, 'web'))!.spec.template.metadata.annotations;
        return { password: atob(db.password), url: atob(db.url), tls, seed, roll };
      };
      await t.startEngine();
      await t.repo.commit(chart('old'));
      await t.create({ syncPolicy: { syncOptions } });
      expect(await t.sync()).toMatchObject(SYNCED);
      const first = await state();

      await t.repo.commit(
        chart(
          'new',
          '{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: {password: {{ $password | quote }} }}',
        ),
      );
      expect(await t.sync()).toMatchObject(SYNCED);
      const second = await state();
      expect(second).toEqual({
        ...first,
        url: `postgres://shop:${first.password}@new/shop`,
        roll: expect.not.stringMatching(first.roll),
      });
      expect((await t.live(CONFIG_MAPS, 'copy'))!.data).toEqual({ password: first.password });

      await t.kubectl(['delete', 'secret', 'tls']);
      if (selfHeal) await t.patch({ spec: { syncPolicy: { automated: { selfHeal } } } });
      else expect(await t.sync()).toMatchObject(SYNCED);
      expect(await t.eventually(state)).toMatchObject({
        password: first.password,
        tls: { crt: expect.not.stringContaining(first.tls.crt) },
      });
    },
  );
});

describe.concurrent("another tenant's objects", () => {
  test.for(['its project', 'its ServiceAccount'])(
    'are not compared or claimed by an application that %s keeps from them',
    async (limit, { t }) => {
      const own = await t.createNamespace('own');
      const secret = (name: string, password: string) =>
        inNamespace(t.namespace, object('v1', 'Secret', name, { stringData: { password } }));
      const account = { server: '*', namespace: '*', defaultServiceAccount: 'default' };
      await t.apply(
        project(
          'team',
          limit === 'its project'
            ? { destinations: [{ server: '*', namespace: own }] }
            : { destinationServiceAccounts: [account] },
        ),
      );
      await t.startEngine();
      await deploy(t, [secret('right', 'a'), secret('wrong', 'a'), configMap('one')], 'owner');
      await t.push([secret('right', 'a'), secret('wrong', 'b'), secret('absent', 'a')]);
      await t.create({ project: 'team', destination: { namespace: own } });
      const { phase, resources, conditions = [] } = await t.sync();
      expect(phase).toBe('Failed');
      await t.until({ status: { health: { status: 'Missing' } } });
      expect(new Set(resources?.map(({ name, ...rest }) => JSON.stringify(rest))).size).toBeLessThan(2);
      expect(conditions.map(({ type }) => type)).not.toContain('SharedResourceWarning');
      expect((await t.refresh('owner')).status!.conditions).toBeUndefined();

      await t.push([secret('wrong', 'a'), configMap('one')], 'owner');
      await t.sync({}, { name: 'owner' });
      await t.eventually(async () => expect(await t.names(SECRETS)).toEqual(['wrong']));
      await t.kubectl(['delete', 'fapp', 'owner']);
      expect(await t.names(SECRETS)).toEqual([]);
    },
  );

  test('a project that is narrowed leaves the objects of its application in sight', async ({ t }) => {
    await t.apply(project('team', {}));
    await t.startEngine();
    await deploy(t, [configMap('one')], 'app', { project: 'team' });
    await t.apply(project('team', { namespaceResourceBlacklist: [{ group: '', kind: 'ConfigMap' }] }));
    await t.push([configMap('one'), configMap('two')]);
    await t.sync();
    const { status } = await t.until(withCondition('InvalidSpecError', 'does not permit ConfigMap "two"'));
    expect(status!.resources).toMatchObject([
      { name: 'two', status: 'OutOfSync' },
      { name: 'one', status: 'Synced' },
    ]);
  });
});
