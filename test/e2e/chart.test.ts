import { cp, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { Manifest } from '../../src/api/object.js';
import { CRDS } from '../../src/api/resources.js';
import { FLEETSTEP_CRDS, startControlPlane, type ControlPlane } from '../../src/sandbox/control-plane.js';
import { parseFirstYamlDocument } from '../../src/yaml/read.js';
import { WORKLOAD_KINDS } from '../../src/sync/health/availability.js';
import { CHART, helm } from '../support/chart.js';
import { openFixture, type Fixture } from '../support/fixture.js';

let plane: ControlPlane;
let t: Fixture;

beforeAll(async () => {
  plane = await startControlPlane();
  t = await openFixture({ plane });
  await t.kubectl(['label', 'namespace', t.namespace, 'pod-security.kubernetes.io/enforce=restricted']);
});

afterAll(async () => {
  await t?.stop();
  await plane?.stop();
});

const get = async (what: string) => JSON.parse(await t.kubectl(['get', what, '--output=json']));

async function controllerMay(verb: string, group: string, resource: string, namespace = t.namespace) {
  const review = { group: 'authorization.k8s.io', version: 'v1', kind: 'SubjectAccessReview', namespaced: false };
  const { status } = await t.api.create<Manifest>(
    { ...review, plural: 'subjectaccessreviews' },
    {
      apiVersion: 'authorization.k8s.io/v1',
      kind: review.kind,
      metadata: { name: '' },
      spec: {
        user: `system:serviceaccount:${t.namespace}:fleetstep`,
        resourceAttributes: { verb, group, resource, namespace },
      },
    },
  );
  return (status as { allowed: boolean }).allowed;
}

describe('plugin sidecars', () => {
  const example = async () =>
    parseFirstYamlDocument(await readFile(join(CHART, '../../examples/sops/values.yaml'), 'utf8'));
  const template = (values: object) =>
    helm(t, ['template', 'fleetstep', CHART, '--show-only=templates/deployment.yaml'], values);

  it("share the controller's UID and sockets, and not its token", async () => {
    const pod = parseFirstYamlDocument(await template(await example())).spec.template.spec;
    const holders = (volume: string) =>
      pod.containers
        .filter(({ volumeMounts }) => volumeMounts.some(({ name }) => name === volume))
        .map(({ name }) => name);
    expect(pod).toMatchObject({ automountServiceAccountToken: false, securityContext: { runAsUser: 999 } });
    expect([holders('plugins'), holders('service-account')]).toEqual([['controller', 'sops'], ['controller']]);
    expect(pod.containers[0].args).toContain('--plugin-count=1');
  });

  it.each([
    [[{ volumeMounts: [] }], 'must mount the volume plugins'],
    [[{ volumeMounts: ['plugins', 'cache'].map((name) => ({ name, mountPath: `/${name}` })) }], 'mounts tmp or cache'],
    [[{}, { name: 'other', securityContext: { runAsUser: 1 } }], 'must share one'],
  ])('%j is refused', async (changes, message) => {
    const [sidecar] = (await example()).plugins.sidecars;
    const sidecars = changes.map((change) => ({ ...sidecar, ...change }));
    await expect(template({ plugins: { sidecars } })).rejects.toThrow(message);
  });
});

describe('health scripts', () => {
  const template = (values: object) =>
    helm(t, ['template', 'fleetstep', CHART, '--show-only=templates/deployment.yaml'], values);
  const healthScripts = { configMap: 'health-scripts' };

  it('are unpacked from their ConfigMap to where the controller reads them', async () => {
    const { initContainers, containers, volumes } = parseFirstYamlDocument(await template({ healthScripts })).spec
      .template.spec;
    const mount = expect.objectContaining({ name: 'health-scripts', mountPath: '/health-scripts' });
    for (const container of [initContainers[0], containers[0]]) expect(container.volumeMounts).toContainEqual(mount);
    expect(containers[0].args).toContain('--health-scripts=/health-scripts');
    expect(volumes).toContainEqual({ name: 'packed-health-scripts', configMap: { name: 'health-scripts' } });
  });

  it('are refused with Argo CD as the engine', () =>
    expect(template({ healthScripts, engine: 'argocd' })).rejects.toThrow('needs engine: builtin'));
});

describe('the life of a release, in order', () => {
  it('refuses values that it does not know', async () => {
    await expect(helm(t, ['install', 'fleetstep', CHART], { engine: 'flux' })).rejects.toThrow(/engine.*builtin/);
    await expect(helm(t, ['install', 'fleetstep', CHART], { replicaCount: 3 })).rejects.toThrow('replicaCount');
  });

  it('installs two replicas that a restricted namespace admits', async () => {
    const older = join(t.folder, 'older');
    await cp(CHART, older, { recursive: true });
    const crd = join(older, 'files/crds/rollouts.fleetstep.dev.yaml');
    await writeFile(crd, (await readFile(crd, 'utf8')).replace('- froll', '- older'));
    await helm(t, ['install', 'fleetstep', older]);

    await t.eventually(async () => expect((await get('deployment/fleetstep')).status.readyReplicas).toBe(2));
    const { selector, ports } = (await get('service/fleetstep')).spec;
    const [pod] = (await get('pods')).items;
    expect(pod.metadata.labels).toMatchObject(selector);
    expect(pod.spec.containers[0]).toMatchObject({
      ports: [{ name: ports[0].targetPort }],
      securityContext: { readOnlyRootFilesystem: true },
    });
    expect((await get('poddisruptionbudget/fleetstep')).spec).toMatchObject({
      maxUnavailable: 1,
      selector: { matchLabels: selector },
    });
    expect((await get('crd/rollouts.fleetstep.dev')).spec.names.shortNames).toEqual(['older']);
    expect(await controllerMay('create', 'apps', 'deployments', 'default')).toBe(true);
  });

  it('upgrades the CRDs to exactly those of crds/', async () => {
    await helm(t, ['upgrade', 'fleetstep', CHART], { engine: 'argocd', replicas: 1 });
    const files = await readdir(FLEETSTEP_CRDS);
    expect((await t.api.list(CRDS)).items).toHaveLength(files.length);
    for (const file of files) {
      const wanted = parseFirstYamlDocument(await readFile(join(FLEETSTEP_CRDS, file), 'utf8')) as Manifest;
      const live = await t.api.get<Manifest>(CRDS, wanted.metadata);
      expect(live!.spec).toEqual({ conversion: { strategy: 'None' }, ...(wanted.spec as object) });
    }
    expect((await get('poddisruptionbudgets')).items).toEqual([]);
  });

  it('grants no right over workloads but get with engine: argocd', async () => {
    await t.eventually(async () =>
      expect({
        argoApplications: await controllerMay('update', 'argoproj.io', 'applications'),
        argoProjects: await controllerMay('watch', 'argoproj.io', 'appprojects'),
        changeProjects: await controllerMay('update', 'argoproj.io', 'appprojects'),
        applicationsElsewhere: await controllerMay('list', 'argoproj.io', 'applications', 'default'),
        secretsElsewhere: await controllerMay('list', '', 'secrets', 'default'),
        deployments: await controllerMay('create', 'apps', 'deployments'),
        pods: await controllerMay('list', '', 'pods'),
        hooks: await controllerMay('get', 'batch', 'jobs', 'default'),
        workflows: await controllerMay('get', 'argoproj.io', 'workflows', 'default'),
        probe: await Promise.all(
          WORKLOAD_KINDS.map(({ group, plural }) => controllerMay('get', group, plural, 'default')),
        ),
      }).toEqual({
        argoApplications: true,
        argoProjects: true,
        changeProjects: false,
        applicationsElsewhere: false,
        secretsElsewhere: false,
        deployments: false,
        pods: false,
        hooks: true,
        workflows: true,
        probe: WORKLOAD_KINDS.map(() => true),
      }),
    );
  });

  it("lets the controller write Argo CD's sets only with serveArgocdSets", async () => {
    expect(await controllerMay('update', 'argoproj.io', 'applicationsets')).toBe(false);
    await expect(helm(t, ['upgrade', 'fleetstep', CHART], { serveArgocdSets: true })).rejects.toThrow(
      'needs engine: argocd',
    );
    await helm(t, ['upgrade', 'fleetstep', CHART], { engine: 'argocd', serveArgocdSets: true });
    await t.eventually(() => controllerMay('update', 'argoproj.io', 'applicationsets'));
    expect((await get('deployments/fleetstep')).spec.template.spec.containers[0].args).toContain('--serve-argocd-sets');
  });

  it('keeps the CRDs and their objects through an uninstall, and takes them up again', async () => {
    await t.apply({ apiVersion: 'fleetstep.dev/v1alpha1', kind: 'AppProject', metadata: { name: 'team' }, spec: {} });
    const { uid } = (await get('appprojects.fleetstep.dev/team')).metadata;
    await helm(t, ['uninstall', 'fleetstep']);
    expect((await get('deployments,validatingadmissionpolicies')).items).toEqual([]);
    expect((await t.api.list(CRDS)).items.map(({ metadata }) => metadata.deletionTimestamp)).toEqual(
      Array(5).fill(undefined),
    );

    await helm(t, ['install', 'fleetstep', CHART]);
    expect((await get('appprojects.fleetstep.dev/team')).metadata.uid).toBe(uid);
  });
});
