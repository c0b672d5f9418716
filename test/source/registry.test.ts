import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { run } from '../../src/sandbox/run.js';
import { unpack } from '../../src/source/registry/archive.js';
import { startGitea } from '../support/launchers/gitea.js';
import { ensurePrograms } from '../support/launchers/programs.js';
import { serve } from '../support/loopback-server.js';
import {
  application,
  archive,
  chart,
  configMap,
  failureOf,
  openFiles,
  openSources,
  PROGRAMS,
  REPO,
  repositorySecret,
  temporaryDirectory,
} from './support.js';

let gitea, host, charts, secrets;

async function publish(name, version) {
  const body = await archive({ ...chart(name, { name, version }), [`${name}/prod.yaml`]: 'x: prod' });
  const reply = await fetch(`${charts}/api/charts`, {
    method: 'POST',
    headers: { authorization: `token ${gitea.token}` },
    body,
  });
  expect(reply.status).toBe(201);
}

const login = () => ['--plain-http', '--username', gitea.username, '--password', gitea.token];

beforeAll(async () => {
  gitea = await startGitea({ ssh: true });
  await gitea.request('POST', '/orgs', { username: 'private', visibility: 'private' });
  host = new URL(gitea.url).host;
  charts = `${gitea.url}/api/packages/private/helm`;
  const fields = { username: gitea.username, password: gitea.token, project: 'default' };
  secrets = [
    repositorySecret('charts', { url: charts, name: 'ours', type: 'helm', ...fields }),
    repositorySecret('registry', { url: `${host}/private`, insecureOCIForceHttp: 'true', ...fields }, 'repo-creds'),
    repositorySecret('anonymous', { url: `${host}/private`, insecureOCIForceHttp: 'true' }, 'repo-creds'),
  ];
  for (const version of ['1.2.0', '1.10.0', '2.0.0-rc.1']) await publish('db', version);
});
afterAll(() => gitea?.stop());

test('a chart repository: ranges pin to versions, and a fetched version needs no network', async () => {
  const { sources, render, cacheDir } = openSources({ secrets });
  const source = (targetRevision) => ({
    repoURL: charts,
    chart: 'db',
    targetRevision,
    helm: { valueFiles: ['prod.yaml'] },
  });
  const snapshot = sources.snapshot();
  const at = async (range) => (await snapshot.resolve(source(range), 'default')).revision;
  expect([await at('1.x'), await at('>=1.0, !=1.10.0'), await at('1.2'), await at('>=2.0.0-0')]).toEqual([
    '1.10.0',
    '1.2.0',
    '1.2.0',
    '2.0.0-rc.1',
  ]);
  expect([
    await snapshot.holds(source('*'), '1.2.0', 'default'),
    await snapshot.holds(source('*'), '1.3.0', 'default'),
  ]).toEqual([true, false]);
  for (const missing of ['3.x', '3.0.0'])
    expect(await failureOf(at(missing))).toEqual({ transient: false, message: expect.stringContaining(missing) });
  await expect(render(source('1.2.0'), { project: 'other' })).rejects.toThrow('access denied');

  const revoked = [repositorySecret('charts', { ...secrets[0].stringData, password: 'revoked' })];
  expect(await openSources({ secrets: revoked, cacheDir }).render(source('1.2.0'))).toMatchObject([
    { data: { version: '1.2.0', values: '{"x":"prod"}' } },
  ]);
});

test('dependencies are fetched at their locked version, or reported as unpinned', async () => {
  const needs = (repository) => `dependencies: [{name: db, version: "^1.0", repository: "${repository}"}]`;
  const { render, inputs } = openFiles(
    {
      ...chart('ranged', { more: needs('@ours') }),
      ...chart('locked', { more: needs(charts) }),
      'locked/Chart.lock': `dependencies: [{name: db, version: 1.2.0, repository: "${charts}"}]`,
      ...chart('vendored', { more: needs(`${gitea.url}/absent`) }),
      'vendored/charts/db-1.1.0.tgz': await archive(chart('db', { name: 'db', version: '1.1.0' })),
    },
    { secrets },
  );
  const outcome = async (path) => [
    (await render({ repoURL: REPO, path }))[0].data.version,
    (await inputs({ repoURL: REPO, path })).unpinned,
  ];
  expect(await outcome('ranged')).toEqual(['1.10.0', ['the chart dependency db ^1.0']]);
  expect(await outcome('locked')).toEqual(['1.2.0', []]);
  expect(await outcome('vendored')).toEqual(['1.1.0', []]);
  await expect(render({ repoURL: REPO, path: 'locked' }, { project: 'other' })).rejects.toThrow('access denied');
});

test('a chart in an OCI registry, as a source, an artifact and a dependency', async () => {
  const cwd = temporaryDirectory();
  for (const version of ['1.0.0', '1.1.0+build.1']) {
    writeFileSync(join(cwd, 'web.tgz'), await archive(chart('web', { version })));
    await run(PROGRAMS.helm, ['push', 'web.tgz', `oci://${host}/private`, ...login()], { cwd, env: { HOME: cwd } });
  }
  const parent = chart('top', {
    name: 'top',
    more: `dependencies: [{name: web, version: 1.0.0, repository: "oci://${host}/private"}]`,
  });
  const { render } = openFiles(parent, { secrets });
  const version = async (source, more?) => (await render(source, more))[0].data.version;

  expect(await version({ repoURL: `${host}/private`, chart: 'web', targetRevision: '^1' })).toBe('1.1.0+build.1');
  expect(await version({ repoURL: `oci://${host}/private/web`, path: '.', targetRevision: '1.0.0' })).toBe('1.0.0');
  expect(await version({ repoURL: `oci://${host}/private/web`, chart: 'web', targetRevision: '1.0.0' })).toBe('1.0.0');
  expect(await version({ repoURL: `oci://${host}/private`, chart: 'web', targetRevision: '1.0.0' })).toBe('1.0.0');
  expect(await render({ repoURL: REPO, path: 'top' })).toHaveLength(2);
  const wholeHost = [repositorySecret('host', { ...secrets[1].stringData, url: host, type: 'helm' })];
  expect(await openFiles(parent, { secrets: wholeHost }).render({ repoURL: REPO, path: 'top' })).toHaveLength(2);
  await expect(
    version({ repoURL: `${host}/private`, chart: 'web', targetRevision: '1.0.0' }, { project: 'other' }),
  ).rejects.toThrow('access denied');
});

test('an index may lead into a registry, which gets the login that the project has for it', async () => {
  const cwd = temporaryDirectory();
  writeFileSync(join(cwd, 'cache.tgz'), await archive(chart('cache', { name: 'cache', version: '3.0.0' })));
  await run(PROGRAMS.helm, ['push', 'cache.tgz', `oci://${host}/private`, ...login()], { cwd, env: { HOME: cwd } });
  const release = (version, reference) => ({ version, urls: [`oci://${host}/private/${reference}`] });
  const entries = {
    cache: [release('3.0.0', 'cache:3.0.0'), release('3.1.0', 'cache:3.0.0')],
    bare: [release('3.0.0', 'cache')],
  };
  const { url: repoURL } = await serve((_, response) => response.end(JSON.stringify({ entries })));
  const { render } = openSources({ secrets });
  const source = { repoURL, chart: 'cache', targetRevision: '3.0.0' };

  expect(await render(source)).toMatchObject([{ data: { version: '3.0.0' } }]);
  expect(await render({ ...source, chart: 'bare' })).toMatchObject([{ data: { version: '3.0.0' } }]);
  await expect(render({ ...source, targetRevision: '3.1.0' })).rejects.toThrow('as version 3.1.0, but it holds 3.0.0');
  await expect(render(source, { project: 'other' })).rejects.toThrow('access denied');
});

test("an OCI artifact's tag pins to a digest, which outlives the tag", async () => {
  const { paths } = await ensurePrograms(['oras']);
  const cwd = temporaryDirectory();
  const push = async (name, tags) => {
    writeFileSync(join(cwd, 'files.tgz'), await archive({ './app/a.yaml': configMap(name) }));
    const layer = 'files.tgz:application/vnd.oci.image.layer.v1.tar+gzip';
    await run(paths.oras, ['push', ...login(), `${host}/private/files:${tags}`, layer], { cwd, env: { HOME: cwd } });
  };
  const app = application({ repoURL: `oci://${host}/private/files`, path: 'app', targetRevision: 'stable' });
  const { pin, rendered } = openSources({ secrets });
  await push('old', 'stable,1.0.0');
  const pinned = await pin(app);
  await push('new', 'stable');

  expect(pinned).toEqual([expect.stringMatching(/^sha256:/)]);
  expect((await rendered(app)).manifests[0].metadata.name).toBe('new');
  expect((await openSources({ secrets }).rendered(app, pinned)).manifests[0].metadata.name).toBe('old');
  await expect(pin(application({ ...app.spec.source, targetRevision: 'absent' }))).rejects.toThrow(
    'no tag that matches "absent"',
  );
});

test('Git over ssh needs the key and a known host', async () => {
  const folder = temporaryDirectory();
  await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(folder, 'key')]);
  const publicKey = readFileSync(join(folder, 'key.pub'), 'utf8');
  await gitea.request('POST', '/user/keys', { title: 'test', key: publicKey });
  await gitea.request('POST', '/orgs/private/repos', { name: 'apps', private: true });
  await gitea.request('POST', '/repos/private/apps/contents/a.yaml', { content: btoa(configMap('a')) });
  const repoURL = `${gitea.sshUrl}/private/apps.git`;
  const { port } = new URL(repoURL);
  const scanned = await run('ssh-keyscan', ['-T', '60', '-p', port, '127.0.0.1']);
  const key = { sshPrivateKey: readFileSync(join(folder, 'key'), 'utf8').trim() };
  const names = (fields, knownHosts) =>
    openSources({
      secrets: [repositorySecret('s', { url: repoURL, ...fields })],
      configMaps: { 'argocd-ssh-known-hosts-cm': { ssh_known_hosts: knownHosts } },
    }).names({ repoURL });

  expect(await names(key, scanned)).toEqual(['a']);
  expect(await names({ ...key, insecure: 'true' }, '')).toEqual(['a']);
  for (const knownHosts of ['', `[127.0.0.1]:${port} ${publicKey}`]) {
    expect(await failureOf(names(key, knownHosts))).toEqual({
      transient: false,
      message: expect.stringContaining('argocd-ssh-known-hosts-cm'),
    });
  }
  expect(await failureOf(names({}, scanned))).toEqual({
    transient: false,
    message: expect.stringContaining('access denied'),
  });
});

test('an archive with a path that climbs out of it is refused', async () => {
  await expect(unpack(await archive({ 'web/../../x': '' }), 'web.tgz')).rejects.toThrow(
    'web.tgz holds the path web/../../x',
  );
  await expect(unpack(Buffer.alloc(2000, 'not an archive'), 'web.tgz')).rejects.toThrow('not a tar archive');
});
