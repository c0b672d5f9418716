import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../../src/sandbox/run.js';
import { parseYamlDocuments } from '../../src/yaml/read.js';
import {
  chart,
  configMap,
  failureOf,
  observed,
  openFiles,
  PROGRAMS,
  REPO as repoURL,
  repositorySecret,
  serve,
} from './support.js';

const FILES = {
  'base/kustomization.yaml': 'resources: [web.yaml]',
  'base/web.yaml': `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: a, image: "nginx:1"}, {name: b, image: "registry.test:5000/side:1"}, {name: c, image: redis}]
`,
  'app/kustomization.yaml': `resources: [../base]
namePrefix: old-
commonLabels: {team: a}
labels: [{pairs: {tier: a}}]
commonAnnotations: {owner: a}
images: [{name: nginx, newName: mirror/nginx, newTag: "2"}]
replicas: [{name: web, count: 2}]
patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'}]
`,
  'extra/kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]',
  'extra/a.yaml': configMap('extra'),
};
const DIGEST = `sha256:${'a'.repeat(64)}`;
const PATCH = '[{"op":"replace","path":"/spec/paused","value":false}]';
const source = (kustomize?) => ({ repoURL, path: 'app', kustomize });
const buildOptions = (flags) => ({ configMaps: { 'argocd-cm': { 'kustomize.buildOptions': flags } } });

test.each([
  [
    { namePrefix: 'new-', nameSuffix: '-x', namespace: 'shop' },
    ['set nameprefix new-', 'set namesuffix -- -x', 'set namespace shop'],
  ],
  [
    { images: ['nginx:3', `redis@${DIGEST}`, 'registry.test:5000/side=other:5000/side'] },
    [`set image nginx:3 redis@${DIGEST} registry.test:5000/side=other:5000/side`],
  ],
  [{ images: ['nginx=*:4', `redis=valkey:7@${DIGEST}`] }, [`set image nginx=*:4 redis=valkey:7@${DIGEST}`]],
  [{ replicas: [{ name: 'web', count: '5' }] }, ['set replicas web=5']],
  [{ commonLabels: { team: '$ARGOCD_APP_NAME' }, forceCommonLabels: true }, ['add label --force team:app']],
  [{ commonLabels: { zone: 'b' }, labelWithoutSelector: true }, ['add label --without-selector zone:b']],
  [
    { commonLabels: { zone: 'b' }, labelWithoutSelector: true, labelIncludeTemplates: true },
    ['add label --without-selector --include-templates zone:b'],
  ],
  [
    { commonAnnotations: { owner: '$ARGOCD_APP_NAME' }, forceCommonAnnotations: true },
    ['add annotation --force owner:$ARGOCD_APP_NAME'],
  ],
  [{ commonAnnotations: { by: '$ARGOCD_APP_NAME' }, commonAnnotationsEnvsubst: true }, ['add annotation by:app']],
  [{ patches: [{ patch: PATCH, target: { kind: 'Deployment' } }] }, [`add patch --kind Deployment --patch ${PATCH}`]],
  [{ components: ['../extra', '../absent'], ignoreMissingComponents: true }, ['add component ../extra']],
])('%j gives what kustomize edit gives', async (options, edits) => {
  const { render, directory } = openFiles(FILES);
  const ours = await render(source(options));
  const cwd = join(directory, 'app');
  for (const edit of edits) await run(PROGRAMS.kustomize, ['edit', ...edit.split(' ')], { cwd });
  expect(ours).toEqual(parseYamlDocuments(await run(PROGRAMS.kustomize, ['build'], { cwd })));
});

test("one application's edits do not reach the next, and each render is one process", async () => {
  const kustomize = observed(PROGRAMS.kustomize);
  const { names } = openFiles(FILES, { programs: { kustomize: kustomize.path } });
  expect([await names(source({ namePrefix: 'new-' })), await names(source())]).toEqual([['new-web'], ['old-web']]);
  expect(kustomize.runs()).toEqual(['build .', 'build .']);
});

test.each([
  [{ commonLabels: { team: 'b' } }, 'set forceCommonLabels'],
  [{ commonAnnotations: { owner: 'b' } }, 'set forceCommonAnnotations'],
  [{ images: ['nginx'] }, 'not of the form'],
  [{ components: ['../absent'] }, 'absent'],
  [{ version: 'v9' }, 'kustomize.path.v9'],
])('refuses %j', async (options, cause) => {
  const { render, cacheDir } = openFiles(FILES);
  const failure = await failureOf(render(source(options)));
  expect(failure).toEqual({ transient: false, message: expect.stringContaining(cause) });
  expect(failure.message).not.toContain(cacheDir);
});

test.each([
  'resources: [../../x]',
  'Resources: [/absent]',
  'resources: [../inner]',
  'resources: [../out]',
  'resources: ["file:///absent/repo"]',
  'configMapGenerator: [{name: a, files: [token=/absent/token]}]',
  'secretGenerator: [{name: a, envs: [../../env]}]',
  'patches: [{path: /absent}]',
  'generators: [../generator.yaml]',
  'generators: ["{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [/absent]}"]',
  'helmGlobals: {chartHome: /absent}\nhelmCharts: [{name: a}]',
])('%s cannot leave the repository, even without load restrictions', async (kustomization) => {
  const files = {
    'app/kustomization.yaml': kustomization,
    'inner/kustomization.yaml': 'resources: [../../x]',
    'generator.yaml': '{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [/absent]}',
    out: { symlink: '/absent' },
  };
  const { render } = openFiles(files, buildOptions('--load-restrictor LoadRestrictionsNone --enable-helm'));
  await expect(render(source())).rejects.toThrow('outside the repository');
});

test('a base behind a symlink resolves from where it really is', async () => {
  const { names } = openFiles({
    ...FILES,
    'env/prod/kustomization.yaml': 'resources: [link]',
    'env/prod/link': { symlink: '../../app' },
  });
  expect(await names({ repoURL, path: 'env/prod' })).toEqual(['old-web']);
});

test("buildOptions inflate charts for the destination's version, but run no plugins", async () => {
  const files = { ...chart('app/charts/web'), 'app/kustomization.yaml': 'helmCharts: [{name: web, releaseName: r}]' };
  const { rendered } = openFiles(files, buildOptions('--enable-helm --enable-exec'));
  expect(
    await rendered({ metadata: { name: 'a' }, spec: { project: 'default', destination: {}, source: source() } }),
  ).toMatchObject({
    manifests: [{ metadata: { name: 'r-web' }, data: { kube: 'v1.30.2', monitoring: 'true' } }],
    warnings: [{ message: expect.stringContaining('--enable-exec') }],
  });
});

test('version picks a configured program', async () => {
  const other = observed(PROGRAMS.kustomize);
  const { names } = openFiles(FILES, { configMaps: { 'argocd-cm': { 'kustomize.path.v5': other.path } } });
  expect([await names(source({ version: 'v5' })), other.runs()]).toEqual([['old-web'], ['build .']]);
});

test("a remote base is cloned with the project's credentials, is unpinned, and is not shared between projects", async () => {
  const auth = { username: 'u', password: 'pw' };
  const remote = await serve(FILES, { auth });
  const secrets = [repositorySecret('s', { url: remote.repoURL, project: 'default', ...auth })];
  const { names, inputs } = openFiles(
    { 'app/kustomization.yaml': `resources: ["${remote.repoURL}//base?ref=main"]` },
    { secrets },
  );
  expect(await names(source())).toEqual(['web']);
  expect((await inputs(source())).unpinned).toEqual([`the remote base ${remote.repoURL}//base`]);
  const denied = await failureOf(names(source(), { project: 'other' }));
  expect(await failureOf(names(source(), { project: 'other' }))).toEqual(denied);
});

test('remote bases on one host each get the credentials of their own URL', async () => {
  const auth = { username: 'u', password: 'pw' };
  const { server, repoURL: first } = await serve(FILES, { auth });
  const second = await server.createRepository('second');
  await second.commit({ 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': configMap('a') });
  const files = { 'app/kustomization.yaml': `resources: ["${first}//base", "${second.url}"]` };
  const secrets = [first, second.url].map((url, index) => repositorySecret(`s${index}`, { url, ...auth }));
  expect((await openFiles(files, { secrets }).names(source())).sort()).toEqual(['a', 'web']);
  await expect(openFiles(files, { secrets: secrets.slice(0, 1) }).names(source())).rejects.toThrow('second.git');
});
