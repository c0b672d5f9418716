import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { SHARED_WITH } from '../../src/api/annotations.js';
import { APPLICATION_SETS, APPLICATIONS, CONFIG_MAPS } from '../../src/api/resources.js';
import { TRACKING_ID } from '../../src/sync/tracking.js';
import { openFixture, type Fixture } from '../support/fixture.js';
import { configMap, secret } from '../support/host-context.js';
import { serve } from '../support/loopback-server.js';
import { applySet, argoSecret, deployed, IN_CLUSTER, project, webConfig } from '../support/tenant.js';

const LOGIN = { username: 'fleet', password: 'of-the-admin' };
let t: Fixture;
let controller;
let [red, blue] = ['', ''];

beforeAll(async () => {
  t = await openFixture({ git: { auth: LOGIN } });
  [red, blue] = [await t.createNamespace('team-red'), await t.createNamespace('team-blue')];
  await t.repo.commit(webConfig('v1'));
  await t.apply(
    project('team', { sourceNamespaces: [`${t.namespace}-*`], sourceRepos: [t.repo.url, `${t.git.url}/team-*`] }),
    project('blue', { sourceNamespaces: [blue] }),
    argoSecret('repo-creds', 'everyones', { url: t.git.url, ...LOGIN }),
    secret('argocd-secret', { 'webhook.github.secret': 'key', plugin: 'plugin-token' }),
  );
  controller = await t.startController({ args: [`--tenant-namespaces=${t.namespace}-team-*`, '--poll-interval=1h'] });
});

afterAll(() => t?.stop());

const requestsFor = (name: string) => t.git.requests.filter((request) => request.includes(`/${name}.git`));

async function repository(name: string, files = webConfig('private')) {
  const repo = await t.git.createRepository(name);
  await repo.commit(files);
  return { repoURL: repo.url, path: 'web', targetRevision: 'main' };
}

async function application(name: string, spec: object, rest = {}) {
  const metadata = { name, namespace: red };
  const destination = { server: IN_CLUSTER, namespace: red };
  const object = { apiVersion: 'fleetstep.dev/v1alpha1', kind: 'Application', metadata, operation: { sync: {} } };
  await t.api.create(APPLICATIONS, { ...object, spec: { project: 'team', destination, ...spec }, ...rest });
  return t.eventually(async () => {
    const { operation, status } = await t.api.get(APPLICATIONS, metadata);
    expect(operation).toBeUndefined();
    expect(status.operationState.finishedAt).toBeDefined();
    return status.operationState;
  });
}

test('G5: sets of one name in three namespaces each roll their own, and a webhook refreshes them all', async () => {
  const outsider = await applySet(t, await t.createNamespace('outsider'));
  const namespaces = [t.namespace, red, blue];
  for (const set of await Promise.all(namespaces.map((namespace) => applySet(t, namespace)))) await set.ready();
  const marks = namespaces.map(async (namespace) => (await deployed(t, namespace)).metadata.annotations[TRACKING_ID]);
  expect(await Promise.all(marks)).toEqual([
    `web:/ConfigMap:${t.namespace}/web`,
    `${red}_web:/ConfigMap:${red}/web`,
    `${blue}_web:/ConfigMap:${blue}/web`,
  ]);

  await t.repo.commit(webConfig('v2'));
  const body = JSON.stringify({ ref: 'refs/heads/main', repository: { html_url: t.repo.url, default_branch: 'main' } });
  const signature = `sha256=${createHmac('sha256', 'key').update(body).digest('hex')}`;
  const headers = { 'x-github-event': 'push', 'x-hub-signature-256': signature };
  await fetch(`${controller.url}/api/webhook`, { method: 'POST', headers, body });
  for (const namespace of namespaces)
    await t.eventually(async () => (await deployed(t, namespace)).data.version === 'v2');

  await t.repo.commit(webConfig('v3'));
  const diff = await t.fleetstep([
    'diff',
    'web',
    '-n',
    red,
    '--revision=main',
    `--controller-namespace=${t.namespace}`,
  ]);
  expect(diff.stdout.match(/^[-+] .*/gm), diff.stderr).toEqual(['-  version: v2', '+  version: v3']);

  const { status, metadata } = await outsider.read();
  expect([status, metadata.annotations]).toEqual([undefined, undefined]);
});

test.for([
  ['default', 'project "default" does not permit applications in namespace'],
  ['blue', 'project "blue" does not permit applications in namespace'],
  ['{{team}}', 'must name its project without a template'],
  ['team', 'project "team" does not permit repository'],
])('under project %s, nothing of a tenant touches a repository that is not its own', async ([project, message]) => {
  const name = `private-${project.replace(/\W+/g, 'x')}`;
  const source = await repository(name);
  const generators = [{ git: { repoURL: source.repoURL, revision: 'main', directories: [{ path: '*' }] } }];
  await (await applySet(t, red, { name: `${name}-generator`, project, generators })).refused(message);
  await (await applySet(t, red, { name: `${name}-template`, project, source })).refused(message);
  expect(await application(name, { project, source })).toMatchObject({ phase: 'Error' });
  expect(requestsFor(name)).toEqual([]);
});

test("a generator's own template cannot move an application to another's project", async () => {
  const source = await repository('of-blue');
  const template = { metadata: {}, spec: { project: 'blue', destination: {} } };
  const set = await applySet(t, red, { name: 'moved', source, generators: [{ list: { elements: [{}], template } }] });
  await set.refused('project "blue" does not permit applications in namespace');
  expect(requestsFor('of-blue')).toEqual([]);
});

test('a remote base gets the shared credentials only for a repository that the project permits', async () => {
  const kustomization = (url: string) => ({ 'web/kustomization.yaml': `resources: ['${url}']\nnamePrefix: based-` });
  const base = { ...webConfig('base'), 'web/kustomization.yaml': 'resources: [map.yaml]' };
  const syncOn = async (name: string) => {
    const { repoURL } = await repository(name, base);
    return application(name, {
      source: await repository(`team-on-${name}`, kustomization(`${repoURL}//web?ref=main`)),
    });
  };
  expect(await syncOn('foreign-base')).toMatchObject({ phase: 'Error' });
  expect(await syncOn('team-base')).toMatchObject({ phase: 'Succeeded' });
});

test("a tenant neither sees nor reaches another project's cluster", async () => {
  const { server, token, ca } = t.plane.access;
  const config = JSON.stringify({ bearerToken: token, tlsClientConfig: { caData: btoa(ca) } });
  await t.apply(argoSecret('cluster', 'blues', { name: 'blues', server, project: 'blue', config }));
  const destination = { name: 'blues', namespace: await t.createNamespace('on-blues') };
  await (await applySet(t, blue, { name: 'own', project: 'blue', destination })).ready();

  await (await applySet(t, red, { name: 'borrowed', destination })).refused('unknown cluster "blues"');
  const source = { repoURL: t.repo.url, path: 'web' };
  expect((await application('borrowing', { source, destination })).message).toContain('belongs to another project');
});

test("a forged status does not make the engine delete another application's hook", async () => {
  const marks = { [TRACKING_ID]: `${blue}_web:/ConfigMap:${blue}/hook`, 'fleetstep.dev/run': 'theirs/PreSync' };
  const metadata = { name: 'hook', namespace: blue, annotations: marks };
  await t.apply({ ...configMap('hook', {}), metadata });
  const hook = { ...metadata, group: '', version: 'v1', kind: 'ConfigMap', annotations: undefined };
  const source = { repoURL: t.repo.url, path: 'web' };
  const operationState = {
    phase: 'Terminating',
    operation: { sync: {} },
    startedAt: '2026-01-01T00:00:00Z',
    progress: {
      format: 1,
      run: 'theirs',
      stage: 'PreSync',
      wave: 0,
      destination: { server: IN_CLUSTER, namespace: red },
    },
    syncResult: { resources: [{ ...hook, hookType: 'PreSync', syncPhase: 'PreSync', hookPhase: 'Running' }] },
  };
  const { syncResult } = await application('forged', { source }, { status: { operationState } });
  expect(syncResult.resources).toMatchObject([{ hookPhase: 'Failed' }]);
  expect(await t.api.get(CONFIG_MAPS, metadata)).toBeDefined();
});

test("plugins and decisions are an administrator's to share, and a tenant's own ConfigMap is never read", async () => {
  const plugin = await serve((_, response) => response.end(JSON.stringify({ output: { parameters: [{}] } })));
  const chosen = await serve((_, response) => response.end());
  const settings = (baseUrl: string, metadata: object) => ({
    ...configMap('rows', { baseUrl, token: '$plugin' }),
    metadata: { name: 'rows', ...metadata },
  });
  await t.apply(
    settings(plugin.url, { annotations: { [SHARED_WITH]: blue } }),
    settings(chosen.url, { namespace: red }),
  );
  const generators = [{ plugin: { configMapRef: { name: 'rows' } } }];
  const unshared = `ConfigMap ${t.namespace}/rows is not shared with namespace "${red}"`;
  await (await applySet(t, red, { name: 'rows', generators })).refused(unshared);
  const decided = [{ clusterDecisionResource: { configMapRef: 'rows', name: 'any' } }];
  await (await applySet(t, red, { name: 'decided', generators: decided })).refused(unshared);
  expect(plugin.seen).toEqual([]);

  const destination = { server: IN_CLUSTER, namespace: await t.createNamespace('rows') };
  await (await applySet(t, blue, { name: 'rows', generators, destination })).ready();
  expect(plugin.seen[0].headers.authorization).toBe('Bearer plugin-token');
  expect(chosen.seen).toEqual([]);
});

test("what a step would receive reads no repository that a tenant writes into an Application's history", async () => {
  const namespace = await t.createNamespace('team-green');
  const [own, foreign] = [await t.git.createRepository('team-green'), await repository('not-for-green')];
  await own.commit(webConfig('v1'));
  const set = await applySet(t, namespace, { source: { repoURL: own.url, path: 'web', targetRevision: 'main' } });
  await set.ready();
  const run = (...args: string[]) => t.fleetstep([...args, '-n', namespace]);
  const history = [{ id: 9, deployedAt: '2030-01-01T00:00:00Z', source: foreign, revision: 'a'.repeat(40) }];
  await t.api.patch(APPLICATIONS, { namespace, name: 'web' }, { merge: { status: { history } } });
  const steps = [{ op: 'add', path: '/spec/strategy/rollingSync/steps/0/approval', value: true }];
  await own.commit(webConfig('v2'));
  await t.api.patch(APPLICATION_SETS, { namespace, name: 'web' }, { json: steps });
  await t.eventually(async () =>
    expect((await run('changes', 'web', '--step', '1')).stdout).toMatch(/not compared: .*not-for-green/),
  );
  expect(requestsFor('not-for-green')).toEqual([]);
});

test("a tenant calls only listed hosts, with its own marked Secrets and none of the controller's tokens", async () => {
  const host = await serve((_, response) => response.end('[]'));
  const pulls = (name: string, fields: object) =>
    applySet(t, red, {
      name,
      generators: [{ pullRequest: { github: { api: host.url, owner: 'o', repo: name, ...fields } } }],
    });
  const anonymous = await pulls('anonymous', {});
  await anonymous.refused('--allowed-urls');
  expect(host.seen).toEqual([]);

  await t.apply(
    argoSecret('scm-creds', 'admins', { token: 'of-the-admin' }),
    argoSecret('scm-creds', 'marked', { token: 'of-red' }, { namespace: red }),
    secret('unmarked', { token: 'of-a-database' }, { namespace: red }),
  );
  const args = [`--tenant-namespaces=${red}`, `--allowed-urls=${host.url}`];
  await controller.restart({ args, env: { GITHUB_TOKEN: 'of-the-controller' } });
  const withToken = (secretName: string) => pulls(secretName, { tokenRef: { secretName, key: 'token' } });
  await (await withToken('admins')).refused(`Secret ${red}/admins does not exist`);
  await (await withToken('unmarked')).refused('needs the label');
  await (await pulls('app', { appSecretName: 'everyones' })).refused('is not shared');
  await (await withToken('marked')).ready();
  await anonymous.ready();
  const sent = host.seen.map(({ url, headers }) => `${/repos\/o\/(\w+)/.exec(url)[1]} ${headers.authorization}`);
  expect([...new Set(sent)].sort()).toEqual(['anonymous undefined', 'marked Bearer of-red']);
});
