import { expect } from 'vitest';
import { PERMIT_ALL } from '../../src/api/project.js';
import { Settings } from '../../src/controller/settings.js';
import { systemClock } from '../../src/kube/clock.js';
import { configMap, log, test } from '../support/kube.js';

test("settings follow the namespace's Argo Secrets, ConfigMaps and projects", async ({ t, onTestFinished }) => {
  const settings = new Settings({ api: t.api, clock: systemClock, log, namespace: t.namespace });
  onTestFinished(() => settings.stop());
  await t.addCluster('edge', { server: 'https://edge.test', token: 'x' });
  await settings.start();
  const changes = new Set();
  settings.onChange(({ kind, name }) => changes.add(`${kind} ${name}`));
  const clusters = settings.clusters();
  expect(clusters.all.map(({ name }) => name)).toEqual(['edge', 'in-cluster']);
  expect([settings.project('default'), settings.project('other')]).toEqual([PERMIT_ALL, undefined]);

  const secret = (name, labels) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name, labels } });
  await t.apply(
    secret('unrelated'),
    secret('repo', { 'argocd.argoproj.io/secret-type': 'repository' }),
    configMap(t.namespace, 'argocd-cm', { a: 'b' }),
    {
      apiVersion: 'fleetstep.dev/v1alpha1',
      kind: 'AppProject',
      metadata: { name: 'default' },
      spec: { sourceRepos: [] },
    },
  );
  await t.eventually(() =>
    expect([...changes].sort()).toEqual(['config argocd-cm', 'project default', 'repository repo']),
  );
  expect(settings.secrets()).toHaveLength(2);
  expect(settings.configMap('argocd-cm').data).toEqual({ a: 'b' });
  expect(settings.project('default')).toEqual({ sourceRepos: [] });
  expect(settings.clusters()).toBe(clusters);

  await t.kubectl(['delete', 'secret', '-l', 'argocd.argoproj.io/secret-type=cluster']);
  await t.eventually(() => expect(settings.clusters().all.map(({ name }) => name)).toEqual(['in-cluster']));
});
