import { expect, onTestFinished, test as plainTest } from 'vitest';
import { IN_CLUSTER_SERVER } from '../../src/api/application-spec.js';
import { PERMIT_ALL } from '../../src/api/project.js';
import { APPLICATIONS, ARGO_APPLICATIONS, CONFIG_MAPS } from '../../src/api/resources.js';
import { FLEETSTEP_CRDS, startControlPlane } from '../../src/sandbox/control-plane.js';
import { configMap, object, openEngineFixture, SYNCED_AND_HEALTHY, test } from '../support/engine.js';
import { openFixture } from '../support/fixture.js';
import { SCHEMALESS_ARGO_CRDS } from '../support/launchers/argocd-crds.js';

const argo = (kind: string, name: string, spec: object) => object('argoproj.io/v1alpha1', kind, name, { spec });
const childSpec = (t, path: string) => ({
  project: 'team',
  source: { repoURL: t.repo.url, path },
  destination: { server: IN_CLUSTER_SERVER, namespace: t.namespace },
  syncPolicy: { automated: {} },
});

plainTest(
  "without Argo CD, a parent's argoproj.io children are Fleetstep's, and stay so when Argo CD comes",
  async () => {
    const plane = await startControlPlane({ crds: [FLEETSTEP_CRDS], workloads: false });
    onTestFinished(plane.stop);
    const t = await openEngineFixture(await openFixture({ plane }));
    onTestFinished(t.stop);
    for (const name of ['child', 'generated']) await t.push([configMap(`of-${name}`)], name);
    const children = [
      argo('AppProject', 'team', PERMIT_ALL),
      argo('Application', 'child', childSpec(t, 'child')),
      argo('ApplicationSet', 'set', {
        generators: [{ list: { elements: [{ name: 'generated' }] } }],
        template: { metadata: { name: '{{name}}' }, spec: childSpec(t, '{{name}}') },
      }),
    ];
    await t.push(children);
    const controller = await t.startController();
    await t.create({ syncPolicy: { automated: { prune: true } } });
    for (const name of ['app', 'child', 'generated']) await t.until(SYNCED_AND_HEALTHY, name);
    expect(await t.names(CONFIG_MAPS)).toEqual(expect.arrayContaining(['of-child', 'of-generated']));
    const { uid } = (await t.read('child')).metadata;

    await t.installCrds(...SCHEMALESS_ARGO_CRDS);
    await controller.restart();
    const revision = await t.push([...children, configMap('later')]);
    await t.refresh();
    await t.until({ status: { sync: { status: 'Synced', revision } } });
    expect([(await t.read('child')).metadata.uid, await t.names(ARGO_APPLICATIONS)]).toEqual([uid, []]);
  },
);

test("beside Argo CD, a child stays Argo CD's", async ({ t }) => {
  await t.push([argo('Application', 'child', childSpec(t, 'child'))]);
  await Promise.all([t.startEngine(), t.create()]);
  expect(await t.sync()).toMatchObject({ phase: 'Succeeded' });
  expect([await t.names(APPLICATIONS), await t.names(ARGO_APPLICATIONS)]).toEqual([['app'], ['child']]);
});
