import { existsSync, readFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { run } from '../../src/sandbox/run.js';
import { parseFirstYamlDocument } from '../../src/yaml/read.js';
import { LOGINS, startClouds } from '../support/clouds.js';
import { test, type Fixture } from '../support/fixture.js';
import { step } from '../support/fleet.js';
import { filesOf } from '../support/launchers/git-repository.js';
import { startGitea } from '../support/launchers/gitea.js';
import { serve } from '../support/loopback-server.js';
import { pluginConfig, shell } from '../support/plugin-sidecar.js';
import { installAndRun, STRANGE_UID } from './pod.js';

const SAMPLE_REPO = join(import.meta.dirname, '../../../shared/sample-repo');
const HERE = 'https://kubernetes.default.svc';

const object = (kind, name, rest, labels = {}) => ({ apiVersion: 'v1', kind, metadata: { name, labels }, ...rest });
const secret = (name, type, stringData) =>
  object('Secret', name, { stringData }, { 'argocd.argoproj.io/secret-type': type });
const configMapText = (name, value) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:\n  value: ${value}\n`;

const application = (t: Fixture, name: string, source: object, server = HERE) => ({
  apiVersion: 'fleetstep.dev/v1alpha1',
  kind: 'Application',
  metadata: { name },
  spec: {
    project: 'default',
    source: { repoURL: t.repo.url, ...source },
    destination: { server, namespace: t.namespace },
    syncPolicy: { automated: {} },
  },
});

/** The `value` of each ConfigMap that has one. */
async function valuesIn(t: Fixture, namespace = t.namespace) {
  const { items } = JSON.parse(await t.kubectl(['get', 'configmaps', `--namespace=${namespace}`, '--output=json']));
  return Object.fromEntries(items.flatMap(({ metadata, data }) => (data?.value ? [[metadata.name, data.value]] : [])));
}

/** A repository in Gitea that is read over SSH, and the Secret and ConfigMap that open it. */
async function startSshRepository(t: Fixture, files: Record<string, string>) {
  const gitea = await startGitea({ ssh: true });
  onTestFinished(gitea.stop);
  const key = join(t.folder, 'key');
  await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  await gitea.request('POST', '/user/keys', { title: 'test', key: readFileSync(`${key}.pub`, 'utf8') });
  await gitea.request('POST', '/user/repos', { name: 'apps', private: true });
  for (const [path, text] of Object.entries(files))
    await gitea.request('POST', `/repos/${gitea.username}/apps/contents/${path}`, { content: btoa(text) });
  const url = `${gitea.sshUrl}/${gitea.username}/apps.git`;
  const ssh_known_hosts = await run('ssh-keyscan', ['-T', '60', '-p', new URL(url).port, '127.0.0.1']);
  await t.apply(
    secret('ssh', 'repository', { url, sshPrivateKey: readFileSync(key, 'utf8') }),
    object('ConfigMap', 'argocd-ssh-known-hosts-cm', { data: { ssh_known_hosts } }),
  );
  return url;
}

test('a Helm chart, and a Kustomize overlay over SSH, go through two steps', async ({ t }) => {
  const [dev, prod] = [await t.createNamespace('dev'), await t.createNamespace('prod')];
  await t.repo.commit({
    'web/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0',
    'web/templates/map.yaml': configMapText('chart', '{{ .Values.env }}'),
  });
  const sshUrl = await startSshRepository(t, {
    'base/kustomization.yaml': 'resources: [map.yaml]',
    'base/map.yaml': configMapText('overlay', 'base'),
    'dev/kustomization.yaml': 'resources: [../base]\nnameSuffix: -dev',
    'prod/kustomization.yaml': 'resources: [../base]\nnameSuffix: -prod',
  });
  const pod = await installAndRun(t);
  expect(await pod.exec('id', '-u')).toBe(`${STRANGE_UID}\n`);
  expect(await pod.exec('cat', '/etc/passwd')).not.toContain(String(STRANGE_UID));
  await expect(pod.exec('touch', '/var/tmp/file')).rejects.toThrow('Read-only file system');

  await t.apply({
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name: 'web' },
    spec: {
      generators: [{ list: { elements: [{ env: 'dev' }, { env: 'prod' }] } }],
      strategy: { type: 'RollingSync', rollingSync: { steps: [step('dev'), step('prod', { approval: true })] } },
      template: {
        metadata: { name: 'web-{{env}}', labels: { env: '{{env}}' } },
        spec: {
          project: 'default',
          sources: [
            { repoURL: t.repo.url, path: 'web', helm: { parameters: [{ name: 'env', value: '{{env}}' }] } },
            { repoURL: sshUrl, path: '{{env}}' },
          ],
          destination: { server: HERE, namespace: `${t.namespace}-{{env}}` },
        },
      },
    },
  });
  await t.eventually(async () =>
    expect(await t.kubectl(['get', 'rollouts.fleetstep.dev', '--output=jsonpath={..steps[0].phase}'])).toBe('Passed'),
  );
  expect([await valuesIn(t, dev), await valuesIn(t, prod)]).toEqual([{ chart: 'dev', 'overlay-dev': 'base' }, {}]);
  await pod.exec('fleetstep', 'status', 'web');
  expect(await t.fleetstep(['approve', 'web', '--step', 'prod'])).toMatchObject({ code: 0 });
  expect(await t.fleetstep(['wait', 'web'])).toMatchObject({ code: 0 });
  expect(await valuesIn(t, prod)).toEqual({ chart: 'prod', 'overlay-prod': 'base' });
});

test("Argo CD's guestbook example rolls out", async ({ t, skip }) => {
  skip(!existsSync(SAMPLE_REPO), '../shared/sample-repo is absent');
  await t.repo.commit(await filesOf(SAMPLE_REPO));
  const example = join(SAMPLE_REPO, 'applicationset/examples/list-generator/list-example.yaml');
  const set = parseFirstYamlDocument(readFileSync(example, 'utf8'));
  const { metadata, spec } = set.spec.template;
  const clusters = set.spec.generators[0].list.elements.map(({ cluster }) => cluster);
  const namespaces = await Promise.all(clusters.map(t.createNamespace));
  metadata.labels = { env: '{{.cluster}}' };
  spec.source.repoURL = t.repo.url;
  spec.destination.namespace = `${t.namespace}-{{.cluster}}`;
  set.spec.strategy = { type: 'RollingSync', rollingSync: { steps: clusters.map((cluster) => step(cluster)) } };
  await installAndRun(t);
  await t.apply({ ...set, apiVersion: 'fleetstep.dev/v1alpha1' });

  expect(await t.fleetstep(['wait', 'guestbook'])).toMatchObject({ code: 0 });
  for (const namespace of namespaces) {
    const ready = ['get', 'deployment/guestbook-ui', `--namespace=${namespace}`, '-o=jsonpath={.status.readyReplicas}'];
    expect(await t.kubectl(ready)).toBe('1');
  }
});

test('Helm 3, Jsonnet and a plugin sidecar run from the image', async ({ t }) => {
  await t.repo.commit({
    'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0',
    'chart/templates/map.yaml': configMapText('{{ .Release.Name }}', '{{ trunc 2 .Capabilities.HelmVersion.Version }}'),
    'jsonnet/map.jsonnet': `{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'jsonnet'}, data: {value: std.trim(' trimmed ')}}`,
    'plugin/map.in': configMapText('plugin', 'NAME'),
  });
  const generate = shell('sed "s/NAME/$ARGOCD_APP_NAME/" map.in');
  await t.apply(object('ConfigMap', 'sed', { data: { 'plugin.yaml': pluginConfig('sed', { generate }) } }));
  const { plugins } = parseFirstYamlDocument(
    readFileSync(join(import.meta.dirname, '../../examples/sops/values.yaml'), 'utf8'),
  );
  await installAndRun(t, {
    plugins,
    extraVolumes: [
      { name: 'sops-plugin', configMap: { name: 'sed' } },
      ...['sops-key', 'sops-tmp'].map((name) => ({ name, emptyDir: {} })),
    ],
  });
  await t.apply(
    application(t, 'helm', { path: 'chart' }),
    application(t, 'helm3', { path: 'chart', helm: { version: 'v3' } }),
    application(t, 'jsonnet', { path: 'jsonnet' }),
    application(t, 'filled', { path: 'plugin', plugin: { name: 'sed' } }),
  );
  await t.eventually(async () =>
    expect(await valuesIn(t)).toEqual({ helm: 'v4', helm3: 'v3', jsonnet: 'trimmed', plugin: 'filled' }),
  );
});

test("a Lua script from the chart's ConfigMap judges health in the image", async ({ t }) => {
  const pack = `mkdir ConfigMap && echo 'return { status = "Degraded", message = obj.data.value }' > ConfigMap/health.lua
    find . -name health.lua | tar -czf scripts.tgz -T -`;
  await run('sh', ['-c', pack], { cwd: t.folder });
  await t.kubectl(['create', 'configmap', 'health-scripts', `--from-file=${join(t.folder, 'scripts.tgz')}`]);
  await t.repo.commit({ 'web/map.yaml': configMapText('web', 'judged') });
  await installAndRun(t, { healthScripts: { configMap: 'health-scripts' } });
  await t.apply(application(t, 'web', { path: 'web' }));
  const health = () =>
    t.kubectl(['get', 'applications.fleetstep.dev/web', '--output=jsonpath={.status.health.message}']);
  await t.eventually(async () => expect(await health()).toBe('ConfigMap web is Degraded: judged'));
});

test('the image logs in to EKS, GKE and AKS', async ({ t }) => {
  const clouds = await startClouds();
  onTestFinished(clouds.stop);
  const folder = '/etc/clouds';
  // Those that need nothing of the Pod's own environment can share one Pod.
  const logins = Object.values(LOGINS).flatMap((make) =>
    make(folder, clouds.url).env ? [] : make(folder, clouds.url),
  );
  const { server, ca, token } = t.plane.access;
  for (const [index, { config, user }] of logins.entries()) {
    // A front to the real API server that admits one cloud identity.
    const { url } = await serve(({ method, url, headers, body }, response) => {
      if (clouds.identify(headers.authorization.replace('Bearer ', '')) !== user) return response.writeHead(401).end();
      request(server + url, {
        method,
        ca,
        headers: { ...headers, host: '127.0.0.1', authorization: `Bearer ${token}` },
      })
        .on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)))
        .on('error', () => response.destroy())
        .end(body);
    });
    const name = `login-${index}`;
    await t.repo.commit({ [`${name}/map.yaml`]: configMapText(name, user) });
    await t.apply(
      secret(name, 'cluster', { name, server: url, config: JSON.stringify(config) }),
      application(t, name, { path: name }, url),
    );
  }
  await t.apply(object('Secret', 'clouds', { stringData: clouds.files }));
  await installAndRun(t, {
    extraEnv: Object.entries(clouds.environment(folder)).map(([name, value]) => ({ name, value })),
    extraVolumes: [{ name: 'clouds', secret: { secretName: 'clouds' } }],
    extraVolumeMounts: [{ name: 'clouds', mountPath: folder }],
  });
  await t.eventually(async () => expect(Object.values(await valuesIn(t))).toEqual(logins.map(({ user }) => user)));
  expect([logins.length, clouds.strays]).toEqual([5, []]);
});
