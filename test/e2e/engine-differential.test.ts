import { beforeAll, describe, expect, test } from 'vitest';
import { APPLICATIONS, ARGO_APPLICATIONS } from '../../src/api/resources.js';
import { openArgoFixture } from '../support/argocd.js';
import { argoCdObstacle } from '../support/launchers/argocd.js';

const obstacle = await argoCdObstacle();

const config = (name: string, annotations = '', data = 'a: b') =>
  `---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}, annotations: {${annotations}}}\ndata: {${data}}\n`;

const job = (name: string, annotations: string) => `---
apiVersion: batch/v1
kind: Job
metadata: {name: ${name}, annotations: {${annotations}}}
spec: {template: {metadata: {labels: {role: hook}}, spec: {restartPolicy: Never, containers: [{name: main, image: example.test/job}]}}}
`;

const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: &labels {app: web}}
  template:
    metadata: {labels: {<<: *labels, tier: front}}
    spec:
      automountServiceAccountToken: no
      volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0400}}]
      containers: [{name: web, image: example.test/web, env: [{name: DAY, value: 2030-01-31}]}]
`;

const hook = (type: string) => `argocd.argoproj.io/hook: ${type}`;
const wave = (number: number) => `argocd.argoproj.io/sync-wave: "${number}"`;

const FILES = {
  'plain/hooks.yaml': [
    job('smoke', hook('PostSync')),
    job('migrate', `${hook('PreSync')}, ${wave(1)}`),
    job('backup', `${hook('PreSync')}, ${wave(-1)}, argocd.argoproj.io/hook-delete-policy: HookSucceeded`),
    job('warm', `${hook('Sync')}, ${wave(1)}`),
    job('rescue', hook('SyncFail')),
    config('never', hook('Skip')),
  ].join(''),
  'plain/web.yaml': `${deployment}${config('late', wave(2))}${config('early', wave(-1))}`,
  'plain/nested/list.json': JSON.stringify({
    apiVersion: 'v1',
    kind: 'List',
    items: [
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' }, stringData: { key: 'not secret' } },
      {
        apiVersion: 'networking.k8s.io/v1',
        kind: 'NetworkPolicy',
        metadata: { name: 'web' },
        spec: { podSelector: {}, ingress: [{ from: [{ podSelector: { matchLabels: { app: 'edge' } } }] }] },
      },
    ],
  }),
  'plain/nested/draft.yaml': config('excluded'),
  'plain/dropped.yaml': config('dropped', wave(3)),

  'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
  'chart/values.yaml': 'a: chart\nb: chart\nc: chart\nd: chart\n',
  'chart/templates/all.yaml': [
    config(
      'values',
      '',
      'all: {{ toJson .Values | quote }}, release: {{ .Release.Name }}, kube: "{{ .Capabilities.KubeVersion.Minor }}"',
    ),
    job('second', 'helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "2"'),
    job('first', 'helm.sh/hook: pre-install, helm.sh/hook-weight: "-2"'),
    job('last', 'helm.sh/hook: post-upgrade'),
    job('tested', 'helm.sh/hook: test'),
  ].join(''),
  'chart/templates/dropped.yaml': config('dropped', wave(3)),
  'values/prod.yaml': 'b: file\nc: file\nd: file\n',

  'base/kustomization.yaml': 'resources: [web.yaml]\nconfigMapGenerator: [{name: settings, files: [dropped.yaml]}]\n',
  'base/web.yaml': deployment.replace(': no', ': false'),
  'base/dropped.yaml': 'one',
  'overlay/kustomization.yaml': 'resources: [../base]\n',
  'overlay/.argocd-source.yaml': 'kustomize: {nameSuffix: -blue}\n',
};

const CHANGES = { 'plain/dropped.yaml': null, 'chart/templates/dropped.yaml': null, 'base/dropped.yaml': 'two' };

const SOURCES = {
  'a directory with waves and hooks': [{ path: 'plain', directory: { recurse: true, exclude: '*/draft.yaml' } }],
  "a chart with Helm's hooks, and values from another source": [
    {
      path: 'chart',
      helm: {
        valueFiles: ['$values/values/prod.yaml'],
        valuesObject: { c: 'inline', d: 'inline' },
        parameters: [
          { name: 'd', value: 'x,y $ARGOCD_APP_SOURCE_PATH' },
          { name: 'e', value: '1', forceString: true },
        ],
      },
    },
    { ref: 'values' },
  ],
  'an overlay with edits and an override file': [
    {
      path: 'overlay',
      kustomize: {
        namePrefix: 'eu-',
        images: ['example.test/web=example.test/shop:2'],
        replicas: [{ name: 'web', count: 2 }],
        commonLabels: { team: 'shop' },
        commonAnnotations: { owner: 'shop' },
        patches: [
          { target: { kind: 'Deployment' }, patch: '[{"op": "add", "path": "/spec/minReadySeconds", "value": 0}]' },
        ],
      },
    },
  ],
};

const KINDS = ['configmaps', 'secrets', 'networkpolicies', 'deployments', 'jobs'];
/** What the server, or an engine's own bookkeeping, adds. The tracking ID is not among them: it has to agree. */
const BOOKKEEPING =
  /^(uid|resourceVersion|creationTimestamp|generation|status|.*controller-uid|.*job-name|.*last-applied-configuration|fleetstep\.dev\/.*)$/;

/** Argo CD sometimes ends a sync with its finalizer still on a hook. This gives the objects as they are without it. */
function withoutArgoFinalizer(object) {
  const { finalizers, ...metadata } = object.metadata;
  if (finalizers?.join() !== 'argocd.argoproj.io/hook-finalizer') return [object];
  return metadata.deletionTimestamp ? [] : [{ ...object, metadata }];
}

describe.skipIf(obstacle).concurrent('Argo CD and Fleetstep sync the same objects in the same order', () => {
  let t, commits;
  beforeAll(async () => {
    t = await openArgoFixture();
    commits = [await t.repo.commit(FILES, 'First'), await t.repo.commit(CHANGES, 'Second')];
    await t.startController();
    return t.stop;
  });

  /** Syncs each commit in turn, and returns the objects and the order of their creation, with the name blanked. */
  async function deploy(resource, name: string, sources) {
    const namespace = await t.createNamespace(name);
    const address = { namespace: t.namespace, name };
    await t.api.create(resource, {
      apiVersion: `${resource.group}/v1alpha1`,
      kind: 'Application',
      metadata: address,
      spec: {
        project: 'default',
        destination: { server: 'https://kubernetes.default.svc', namespace },
        sources: sources.map((source) => ({ repoURL: t.repo.url, targetRevision: 'main', ...source })),
      },
    });
    const states = [];
    for (const commit of commits) {
      const operation = { sync: { prune: true, revisions: sources.map(() => commit) } };
      await t.api.patch(resource, address, { merge: { operation, status: { operationState: null } } });
      await t.eventually(async () => (await t.api.get(resource, address)).operation === undefined, {
        timeout: 150_000,
      });
      const { operationState } = (await t.api.get(resource, address)).status;
      expect(operationState.phase, operationState.message).toBe('Succeeded');
      const items = await t.eventually(async () => {
        const found = JSON.parse(await t.kubectl(['get', KINDS.join(), '-n', namespace, '-o', 'json'])).items;
        const listed = resource === ARGO_APPLICATIONS ? found.flatMap(withoutArgoFinalizer) : found;
        expect(listed.filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);
        return listed;
      });
      const tidy = (key, value) =>
        BOOKKEEPING.test(key) || (key === 'labels' && Object.keys(value).length === 0) ? undefined : value;
      states.push(JSON.parse(JSON.stringify(items).replaceAll(name, 'NAME'), tidy));
    }
    const created = (await t.auditedWrites())
      .filter(
        ({ objectRef, responseStatus, requestURI }) =>
          objectRef.namespace === namespace && responseStatus.code === 201 && !requestURI.includes('dryRun'),
      )
      .filter(({ objectRef }) => KINDS.includes(objectRef.resource))
      .map(({ objectRef }) => `${objectRef.resource}/${objectRef.name}`);
    return { states, created };
  }

  test.for(Object.entries(SOURCES).map((entry, index) => [...entry, index]))(
    '%s',
    { timeout: 400_000 },
    async ([, sources, index]) => {
      const [argo, own] = await Promise.all([
        deploy(ARGO_APPLICATIONS, `argo${index}`, sources),
        deploy(APPLICATIONS, `own${index}`, sources),
      ]);
      expect(argo.created.length).toBeGreaterThan(2);
      expect(argo.states[1]).not.toEqual(argo.states[0]);
      expect(own).toEqual(argo);
    },
  );
});
