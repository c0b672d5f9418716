// Changes that server-side apply alone refuses or gets wrong.
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { CONFIG_MAPS, CRDS, SECRETS } from '../../src/api/resources.js';
import { editPaths, valueAt } from '../../src/lib/field-paths.js';
import { run } from '../../src/sandbox/run.js';
import {
  configMap,
  deployment,
  DEPLOYMENTS,
  object,
  SERVICES,
  test,
  widgetKind,
  type EngineFixture,
} from '../support/engine.js';
import { ensurePrograms } from '../support/launchers/programs.js';

const SYNCED = { phase: 'Succeeded', sync: { status: 'Synced' } };
const POD = ['spec', 'template', 'spec'];
const HEALING = { syncPolicy: { automated: { selfHeal: true } } };

const web = (spec: object = {}, pod: object = {}, container: object = {}) => {
  const base = deployment('web', 'web:v1', undefined, container);
  const edits = (path: string[], fields: object) =>
    Object.entries(fields).map(([key, value]) => ({ path: [...path, key], value }));
  return editPaths(base, [...edits(['spec'], spec), ...edits(POD, pod)]);
};
const service = (name: string, spec: object, notes?) => object('v1', 'Service', name, { spec }, notes);

/** Syncs each release in turn. An engine that remembers nothing must then find no drift. */
async function release(t: EngineFixture, ...releases: (object[] | (() => Promise<unknown>))[]) {
  await t.startEngine();
  await t.create();
  for (const step of releases) {
    if (typeof step === 'function') await step();
    else await t.push(step).then(async () => expect(await t.sync()).toMatchObject(SYNCED));
  }
  await t.stopEngines();
  await t.startEngine();
  expect((await t.refresh()).status!.sync!.status).toBe('Synced');
}

const podOf = async (t: EngineFixture) => valueAt(await t.live(DEPLOYMENTS, 'web'), POD);

describe.concurrent('a change', () => {
  test('leaves out what is null', async ({ t }) => {
    const limits = { cpu: null, memory: '1Gi' };
    await release(t, [web({}, { nodeSelector: { zone: null } }, { resources: { limits } })]);
    const { nodeSelector, containers } = await podOf(t);
    expect([nodeSelector, containers[0].resources]).toEqual([undefined, { limits: { memory: '1Gi' } }]);
  });

  test('from the default strategy to Recreate removes the default, and nothing of another writer', async ({ t }) => {
    const edit = () =>
      t.edit(DEPLOYMENTS, 'web', { spec: { minReadySeconds: 1, strategy: { rollingUpdate: { maxSurge: 2 } } } });
    await release(t, [web()], edit, [web({ strategy: { type: 'Recreate' } })]);
    const { strategy, minReadySeconds } = (await t.live(DEPLOYMENTS, 'web'))!.spec;
    expect([strategy, minReadySeconds]).toEqual([{ type: 'Recreate' }, 1]);
  });

  test('may repeat a port, a pull secret and a variable, and stop doing so', async ({ t }) => {
    const ports = ['http', 'metrics'].map((name) => ({ name, containerPort: 80 }));
    const env = ['1', '$(A) 2'].map((value) => ({ name: 'A', value }));
    const imagePullSecrets = [{ name: 'pull' }, { name: 'pull' }];
    const holds = (count: number) => async () =>
      expect(await podOf(t)).toMatchObject({
        imagePullSecrets: imagePullSecrets.slice(0, count),
        containers: [{ ports: ports.slice(0, count), env: env.slice(0, count) }],
      });
    const repeating = [web({}, { imagePullSecrets }, { ports, env })];
    const plain = [web({}, { imagePullSecrets: [imagePullSecrets[0]] }, { ports: [ports[0]], env: [env[0]] })];
    await release(t, repeating, holds(2), plain, holds(1), repeating, holds(2));
  });

  test('that empties a mapping leaves it empty, and not null', async ({ t }) => {
    const { crd, widget, resource } = widgetKind(`${t.namespace}.example.test`);
    await release(t, [crd, widget('one', { tls: { on: true } })], [crd, widget('one', { tls: {} })]);
    expect((await t.live(resource, 'one'))!.spec).toEqual({ tls: {} });
  });

  test('removes a field although the server has forgotten who owns it', async ({ t }) => {
    const account = (rest: object) => [object('v1', 'ServiceAccount', 'web', { secrets: [{}], ...rest })];
    await release(t, account({ automountServiceAccountToken: false }), account({}));
    expect(await t.kubectl(['get', 'serviceaccount', 'web', '-o=yaml'])).not.toContain('automount');
  });

  test('takes serviceAccountName off the pods', async ({ t }) => {
    await release(t, [web({}, { serviceAccountName: 'default' })], [web()]);
    expect(Object.keys(await podOf(t)).filter((key) => key.startsWith('serviceAccount'))).toEqual([]);
  });

  test("removes a key that a person has changed since, and keeps a controller's key of a selector", async ({ t }) => {
    const objects = (data: object, selector: object) => [
      configMap('one', data),
      service('web', { selector, ports: [{ port: 80 }] }),
    ];
    const edit = async () => {
      await t.edit(CONFIG_MAPS, 'one', { data: { b: 'edited', c: 'added' } });
      await t.edit(SERVICES, 'web', { spec: { selector: { hash: 'abc' } } });
      await t.stopEngines();
      await t.startEngine();
    };
    await release(
      t,
      objects({ a: '1', b: '2' }, { app: 'web', tier: 'front' }),
      edit,
      objects({ a: '1' }, { app: 'shop' }),
    );
    expect((await t.live(CONFIG_MAPS, 'one'))!.data).toEqual({ a: '1', c: 'added' });
    expect((await t.live(SERVICES, 'web'))!.spec.selector).toEqual({ app: 'shop', hash: 'abc' });
  });

  test('is applied although a manager names a version of the CRD that has gone', async ({ t }) => {
    const { crd, widget, resource } = widgetKind(`${t.namespace}.example.test`);
    const [v1] = crd.spec.versions;
    await t.installCrds({ ...crd, spec: { ...crd.spec, versions: [v1, { ...v1, name: 'v0', storage: false }] } });
    const retire = async () => {
      await t.edit({ ...resource, version: 'v0' }, 'one', { spec: { theirs: 1 } });
      await t.edit(CRDS, crd.metadata.name, { spec: { versions: [v1] } });
      await t.eventually(async () => !(await t.live({ ...resource, version: 'v0' }, 'one')));
    };
    await release(t, [widget('one', { size: 1, old: 1 })], retire, [widget('one', { size: 2 })]);
    expect((await t.live(resource, 'one'))!.spec).toEqual({ size: 2, theirs: 1 });
  });

  test.for(['Force=true', 'Force=true,Replace=true'])(
    'under %s recreates, whatever the refusal says',
    async (options, { t }) => {
      const binding = (role: string) =>
        object(
          'rbac.authorization.k8s.io/v1',
          'RoleBinding',
          'web',
          { roleRef: { kind: 'Role', name: role } },
          { 'sync-options': options },
        );
      const pod = (...names: string[]) =>
        object(
          'v1',
          'Pod',
          'web',
          { spec: { containers: names.map((name) => ({ name, image: 'web:v1' })) } },
          { 'sync-options': options },
        );
      await t.eventually(() => t.kubectl(['get', 'serviceaccount', 'default']));
      await release(t, [binding('a'), pod('a')], [binding('b'), pod('a', 'b')]);
      const { uid } = JSON.parse(await t.kubectl(['get', 'pod', 'web', '-o=json'])).metadata;
      await t.push([pod('not a name')]);
      expect(await t.sync({ prune: false })).toMatchObject({ phase: 'Failed' });
      expect(JSON.parse(await t.kubectl(['get', 'pod', 'web', '-o=json']))).toMatchObject({
        metadata: { uid },
        spec: { containers: { length: 2 } },
      });
    },
  );

  test('gives a node port to a renamed Service or to a neighbour, and prunes nothing early for a bad manifest', async ({
    t,
  }) => {
    const exposed = (name: string, nodePort?: number, port = 80) =>
      service(name, { type: 'NodePort', ports: [{ port, nodePort }] });
    await release(t, [exposed('old'), exposed('other')]);
    const { nodePort } = (await t.live(SERVICES, 'old'))!.spec.ports[0];
    await t.push([exposed('new', nodePort, 70_000), exposed('other')]);
    expect(await t.sync()).toMatchObject({ phase: 'Failed' });
    expect(await t.names(SERVICES)).toEqual(['old', 'other']);
    await t.push([exposed('new', nodePort), exposed('other')]);
    expect(await t.sync()).toMatchObject(SYNCED);
    expect(await t.names(SERVICES)).toEqual(['new', 'other']);
    await t.push([service('new', { ports: [{ port: 80 }] }), exposed('other', nodePort)]);
    expect(await t.sync()).toMatchObject(SYNCED);
  });

  test('renames several Services at once, each with its node port', async ({ t }) => {
    const exposed = (name: string, nodePort?: number) =>
      service(name, { type: 'NodePort', ports: [{ port: 80, nodePort }] });
    await release(t, [exposed('a'), exposed('b')]);
    const ports = await Promise.all(
      ['a', 'b'].map(async (name) => (await t.live(SERVICES, name))!.spec.ports[0].nodePort),
    );
    await t.push([exposed('c', ports[0]), exposed('d', ports[1])]);
    expect([await t.sync(), await t.names(SERVICES)]).toMatchObject([SYNCED, ['c', 'd']]);
  });

  test.for(['PreSync', 'Sync', 'PostSync'])(
    'leaves the ordinary object that shares its name with a %s hook',
    async (hook, { t }) => {
      const both = [
        configMap('one', { as: 'object' }),
        configMap('one', { as: 'hook' }, { hook, 'hook-delete-policy': 'HookSucceeded,BeforeHookCreation' }),
      ];
      await release(t, both);
      const first = await t.live(CONFIG_MAPS, 'one');
      expect(await t.sync()).toMatchObject(SYNCED);
      expect(await t.live(CONFIG_MAPS, 'one')).toMatchObject({
        metadata: { uid: first!.metadata.uid },
        data: { as: 'object' },
      });
    },
  );

  test("by hand to a Service's port is undone by self-heal", async ({ t }) => {
    const ports = [{ name: 'http', port: 80 }];
    await t.startEngine();
    await t.push([service('web', { ports })]);
    await t.create(HEALING);
    await t.ended();
    await t.edit(SERVICES, 'web', {
      spec: {
        ports: [
          { name: 'http', port: 81 },
          { name: 'debug', port: 99 },
        ],
      },
    });
    await t.eventually(async () =>
      expect((await t.live(SERVICES, 'web'))!.spec.ports.map(({ port }) => port).sort()).toEqual([80, 99]),
    );
  });
});

describe.concurrent('what others have filled in', () => {
  test.for([{}, { data: null }, { data: {} }, { stringData: {} }, { data: { password: '' } }])(
    'stays in a Secret with %j',
    async (body, { t }) => {
      const secret = (round: string) => [object('v1', 'Secret', 'login', body, { 'example.test/round': round })];
      await release(
        t,
        secret('1'),
        () => t.kubectl(['patch', 'secret', 'login', '-p={"stringData":{"password":"x"}}']),
        secret('2'),
      );
      expect((await t.live(SECRETS, 'login'))!.data).toEqual({ password: btoa('x') });
    },
  );

  test.for(['before', 'after'])('stays if they have used kubectl apply, %s the first sync', async (when, { t }) => {
    const secret = (round: string) => [object('v1', 'Secret', 'login', {}, { 'example.test/round': round })];
    const fill = () =>
      t.kubectl(['apply', '-f=-'], JSON.stringify(object('v1', 'Secret', 'login', { stringData: { password: 'x' } })));
    await release(t, ...(when === 'before' ? [fill, secret('1')] : [secret('1'), fill]), secret('2'));
    expect((await t.live(SECRETS, 'login'))!.data).toEqual({ password: btoa('x') });
  });

  test('stays in a caBundle and in the rules of an aggregated role, but not in a policy that allows nothing', async ({
    t,
  }) => {
    const name = t.namespace;
    const clientConfig = { url: 'https://webhook.example.test', caBundle: '' };
    const webhooks = [{ name: 'a.example.test', clientConfig, sideEffects: 'None', admissionReviewVersions: ['v1'] }];
    const aggregationRule = {
      clusterRoleSelectors: [{ matchLabels: { 'rbac.authorization.k8s.io/aggregate-to-view': 'true' } }],
    };
    const objects = (round: string) => [
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name, { webhooks }),
      object('rbac.authorization.k8s.io/v1', 'ClusterRole', name, { aggregationRule, rules: [] }),
      object('networking.k8s.io/v1', 'NetworkPolicy', name, { spec: { podSelector: {}, ingress: [] } }),
      configMap('unrelated', { round }),
    ];
    const read = async (kind: string) => JSON.parse(await t.kubectl(['get', kind, name, '-o=json']));
    const patch = (kind: string, path: string, value: unknown) =>
      t.kubectl([
        'patch',
        kind,
        name,
        '--field-manager=injector',
        '--type=json',
        `-p=${JSON.stringify([{ op: 'add', path, value }])}`,
      ]);
    let role;
    const fill = async () => {
      await patch('validatingwebhookconfiguration', '/webhooks/0/clientConfig/caBundle', 'Y2E=');
      await patch('networkpolicy', '/spec/ingress', [{}]);
      role = await t.eventually(async () => (await read('clusterrole')).rules?.length > 0 && read('clusterrole'));
    };
    await release(t, objects('1'), fill, objects('2'));
    expect((await read('validatingwebhookconfiguration')).webhooks[0].clientConfig.caBundle).toBe('Y2E=');
    expect(await read('clusterrole')).toEqual(role);
    expect((await read('networkpolicy')).spec.ingress).toBeUndefined();
  });

  const autoscaler = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 9 },
  });

  test.for([
    ['an autoscaler of the same commit', [autoscaler], [], 3],
    ['an autoscaler that is there already', [], [autoscaler], 3],
    ['nothing', [], [], 1],
  ] as const)('replicas that give way to %s', async ([, declared, present, replicas], { t }) => {
    if (present.length > 0) await t.apply(...present);
    await release(t, [web({ replicas: 3 })], [web(), ...declared], [web({ minReadySeconds: 1 }), ...declared]);
    expect((await t.live(DEPLOYMENTS, 'web'))!.spec.replicas).toBe(replicas);
  });
});

describe.concurrent('adoption', () => {
  const kubectl =
    (...args: string[]) =>
    (t: EngineFixture, manifests: object[]) =>
      t.kubectl([...args, '--filename=-'], manifests.map((one) => JSON.stringify(one)).join('\n'));
  async function helm(t: EngineFixture, manifests: object[]) {
    const chart = await mkdtemp(join(t.folder, 'chart-'));
    await mkdir(join(chart, 'templates'));
    await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
    await writeFile(join(chart, 'templates/web.yaml'), manifests.map((one) => JSON.stringify(one)).join('\n---\n'));
    const { paths } = await ensurePrograms(['helm']);
    await run(paths.helm, ['install', 'web', chart, '--kubeconfig', t.kubeconfig, '--namespace', t.namespace]);
  }
  const INSTALLERS = [
    ['Helm', helm],
    ['kubectl create', kubectl('create')],
    ['kubectl apply --server-side', kubectl('apply', '--server-side')],
  ] as const;
  const PREDECESSORS = [
    ['kubectl apply', kubectl('apply')],
    ["Argo CD's field manager, client-side", kubectl('apply', '--field-manager=argocd-controller')],
    ["Argo CD's field manager, server-side", kubectl('apply', '--server-side', '--field-manager=argocd-controller')],
  ] as const;
  const listening = (...ports: number[]) => web({}, {}, { ports: ports.map((containerPort) => ({ containerPort })) });

  test.for([...INSTALLERS, ...PREDECESSORS])(
    'S6: after %s the pods stay, and a port that leaves Git goes',
    async ([, deploy], { t }) => {
      await deploy(t, [listening(80, 81)]);
      await t.kubectl(['rollout', 'restart', 'deployment/web']);
      const { metadata, spec } = (await t.live(DEPLOYMENTS, 'web'))!;
      const untouched = async () =>
        expect(await t.live(DEPLOYMENTS, 'web')).toMatchObject({ metadata: { uid: metadata.uid }, spec });
      await release(t, [listening(80, 81)], untouched, [listening(80)]);
      expect((await podOf(t)).containers[0].ports).toEqual([{ containerPort: 80, protocol: 'TCP' }]);
    },
  );

  test.for([...INSTALLERS, PREDECESSORS[0]])(
    'after %s, a manifest of only replicas is a patch',
    async ([, deploy], { t }) => {
      await deploy(t, [listening(80)]);
      const { spec } = (await t.live(DEPLOYMENTS, 'web'))!;
      const partial = (replicas: number) => [object('apps/v1', 'Deployment', 'web', { spec: { replicas } })];
      await release(t, partial(3), partial(2));
      expect((await t.live(DEPLOYMENTS, 'web'))!.spec).toEqual({ ...spec, replicas: 2 });
    },
  );

  test.for([...INSTALLERS.map((one) => [...one, { b: '2' }]), ...PREDECESSORS.map((one) => [...one, {}])])(
    'after %s, a manifest of one key keeps the others only if no apply declared them',
    async ([, deploy, others], { t }) => {
      await deploy(t, [
        object('v1', 'Secret', 'one', { stringData: { a: '1', b: '2' } }),
        configMap('one', { a: '1', b: '2' }),
      ]);
      const objects = [object('v1', 'Secret', 'one', { stringData: { a: 'new' } }), configMap('one', { a: 'new' })];
      await release(t, objects, objects);
      expect((await t.live(CONFIG_MAPS, 'one'))!.data).toEqual({ a: 'new', ...others });
      expect(Object.keys((await t.live(SECRETS, 'one'))!.data)).toEqual(['a', ...Object.keys(others)]);
    },
  );

  test.for(INSTALLERS)(
    'after %s, what a manifest only patches outlives it, and what it describes goes',
    async ([, deploy], { t }) => {
      const named = (name: string, manifest) => ({ ...manifest, metadata: { name } });
      const whole = [
        named('whole', listening(80)),
        configMap('whole', { a: '1' }),
        service('whole', { ports: [{ port: 80 }] }),
      ];
      await deploy(t, [...whole, listening(80), configMap('web', { a: '1', b: '2' })]);
      const patches = [
        object('apps/v1', 'Deployment', 'web', { spec: { replicas: 2 } }),
        configMap('web', { a: 'new' }),
      ];
      await t.startEngine();
      await t.create({}, { finalizers: ['resources-finalizer.argocd.argoproj.io'] });
      for (const objects of [[...whole, ...patches], [configMap('other')]]) {
        await t.push(objects);
        expect(await t.sync()).toMatchObject({ phase: 'Succeeded' });
      }
      const left = () => Promise.all([DEPLOYMENTS, CONFIG_MAPS, SERVICES].map(t.names));
      await t.eventually(async () => expect(await left()).toEqual([['web'], ['other', 'web'], []]));
      await t.kubectl(['delete', 'applications.fleetstep.dev', 'app']);
      expect(await left()).toEqual([['web'], ['web'], []]);
    },
  );
});
